"""`to_sympy` gives expressions that SymPy can compute with, and that keep where the function is undefined."""

import pickle

import pytest
import sympy

import exactcomp as ec

x, y = sympy.symbols("x y")


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("0 < x < 1 and y > 0", sympy.And(sympy.Lt(0, x), x < 1, y > 0)),
        ("x > 0 or (y > 0 and x < -1)", (x > 0) | ((y > 0) & (x < -1))),
        ("xor(x > 0, y > 0 and x < 1)", sympy.Xor(x > 0, (y > 0) & (x < 1))),
        ("equivalent(x > 0, y > 0)", sympy.Equivalent(x > 0, y > 0)),
    ],
)
def test_conditions_work_with_sympys_logic(text, condition):
    F = ec.factor(f"1 + where({text}, x, y)")
    for G in (F, pickle.loads(pickle.dumps(F))):
        (piecewise,) = G.to_sympy().atoms(sympy.Piecewise)
        found = piecewise.args[0].cond
        assert found == condition
        assert sympy.to_cnf(found) == sympy.to_cnf(condition)


@pytest.mark.parametrize(("connective", "value"), [("And", 2), ("Or", 1), ("Xor", 1), ("Equivalent", 2)])
def test_opposite_conditions_stay_undefined(connective, value):
    F = ec.factor(f"where({connective}(log(x) > 0, log(x) <= 0), 1, 2)")
    for G in (F, ec.factor(F.to_sympy()), pickle.loads(pickle.dumps(F))):
        assert G(2) == value
        with pytest.raises(ec.InputError, match="no real value"):
            G(-1)
