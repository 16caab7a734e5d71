"""The functions and constants that a typed formula may name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy

from exactcomp.core.errors import InputError
from exactcomp.core.formulas.sympy_nodes import (
    ARITIES,
    call,
    is_partial,
    negative,
    piecewise,
    power,
    product,
    total,
    unevaluated,
)

_ZERO = sympy.S.Zero
_ONE = sympy.S.One


class NamedFunction(NamedTuple):
    """`signature` has a letter for each argument: n a number, b a bound (a number or ±oo), c a condition, p a pair
    of a value and a condition, r a rational constant and w a whole one. A ? makes the last one optional, and a + lets
    it repeat."""

    signature: str
    build: Callable[..., sympy.Basic]


def reciprocal(x: sympy.Expr) -> sympy.Expr:
    return power(x, -_ONE)


def _applying(head: Any) -> Callable[..., sympy.Basic]:
    return lambda *arguments: call(head, arguments)


def _extremum(head: Any, *bounds: sympy.Expr) -> sympy.Expr:
    if head.zero in bounds:
        if any(map(is_partial, bounds)):
            raise InputError(f"the formula has a {head.__name__} that is infinite wherever it is defined")
        return head.zero
    finite = [bound for bound in bounds if bound is not head.identity]
    return call(head, finite) if finite else head.identity


def _comparison(head: Any) -> NamedFunction:
    def compare(*sides: sympy.Expr) -> sympy.Basic:
        if any(side in (sympy.oo, -sympy.oo) for side in sides):
            if any(map(is_partial, sides)):
                return unevaluated(head, sides)
            return head(*(side if side in (sympy.oo, -sympy.oo) else _ZERO for side in sides))
        return call(head, sides)

    return NamedFunction("bb", compare)


def _log(x: sympy.Expr, base: sympy.Expr | None = None) -> sympy.Expr:
    if base is None:
        return call(sympy.log, [x])
    if x.is_Integer and base.is_Integer and min(x, base) > 1 and (found := sympy.integer_log(x, base))[1]:
        return sympy.Integer(found[0])
    return product([_log(x), reciprocal(_log(base))])


def _one_plus_exp(x: sympy.Expr) -> sympy.Expr:
    return total([_ONE, call(sympy.exp, [x])])


def _leaky_relu(x: sympy.Expr, slope: sympy.Expr) -> sympy.Expr:
    return total([call(sympy.Max, [_ZERO, x]), product([slope, call(sympy.Min, [_ZERO, x])])])


FUNCTIONS: dict[str, NamedFunction] = {
    **{head.__name__.lower(): NamedFunction("n", _applying(head)) for head, arity in ARITIES.items() if arity == 1},
    **{name.lower(): _comparison(getattr(sympy, name)) for name in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge")},
    **{
        name.lower(): NamedFunction("c+", _applying(getattr(sympy, name)))
        for name in ("And", "Or", "Xor", "Equivalent")
    },
    "not": NamedFunction("c", _applying(sympy.Not)),
    "implies": NamedFunction("cc", _applying(sympy.Implies)),
    "ite": NamedFunction("ccc", _applying(sympy.ITE)),
    "min": NamedFunction("b+", lambda *bounds: _extremum(sympy.Min, *bounds)),
    "max": NamedFunction("b+", lambda *bounds: _extremum(sympy.Max, *bounds)),
    "clip": NamedFunction("nbb", lambda x, low, high: _extremum(sympy.Min, _extremum(sympy.Max, x, low), high)),
    "relu": NamedFunction("n", lambda x: call(sympy.Max, [_ZERO, x])),
    "leaky_relu": NamedFunction("nn", _leaky_relu),
    "heaviside": NamedFunction("nn?", lambda x, at_zero=sympy.S.Half: call(sympy.Heaviside, [x, at_zero])),
    "mod": NamedFunction("nn", _applying(sympy.Mod)),
    "piecewise": NamedFunction("p+", lambda *branches: piecewise(branches)),
    "where": NamedFunction("cnn", lambda condition, x, y: piecewise([(x, condition), (y, sympy.true)])),
    "rational": NamedFunction("rr?", lambda p, q=_ONE: product([p, reciprocal(q)])),
    "integer": NamedFunction("w", lambda x: x),
    "pow": NamedFunction("nn", power),
    "square": NamedFunction("n", lambda x: power(x, sympy.Integer(2))),
    "sqrt": NamedFunction("n", lambda x: power(x, sympy.S.Half)),
    "log": NamedFunction("nn?", _log),
    "log2": NamedFunction("n", lambda x: _log(x, sympy.Integer(2))),
    "log10": NamedFunction("n", lambda x: _log(x, sympy.Integer(10))),
    "sigmoid": NamedFunction("n", lambda x: reciprocal(_one_plus_exp(negative(x)))),
    "softplus": NamedFunction("n", lambda x: _log(_one_plus_exp(x))),
}
"""By name in lower case."""

_SYNONYMS = {"maximum": "max", "minimum": "min", "clamp": "clip", "fabs": "abs", "sgn": "sign", "ceil": "ceiling"}
_SYNONYMS |= {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_SYNONYMS |= {"absolute": "abs", "power": "pow", "remainder": "mod", "fraction": "rational"}
_SYNONYMS |= {f"logical_{name}": name for name in ("and", "or", "xor", "not")}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in _SYNONYMS.items()}

FOREIGN: dict[str, NamedFunction] = {
    **dict.fromkeys(
        ["boole", "iverson", "indicator"], NamedFunction("c", lambda c: piecewise([(_ONE, c), (_ZERO, sympy.true)]))
    ),
    **dict.fromkeys(["unit_step", "unitstep"], NamedFunction("n", lambda x: call(sympy.Heaviside, [x, _ONE]))),
    **dict.fromkeys(["if", "ifelse", "if_else", "iif"], FUNCTIONS["where"]),
    **dict.fromkeys(["pmax", "fmax", "max_symbolic"], FUNCTIONS["max"]),
    **dict.fromkeys(["pmin", "fmin", "min_symbolic"], FUNCTIONS["min"]),
    **dict.fromkeys(["expit", "logistic", "logisticsigmoid", "plogis"], FUNCTIONS["sigmoid"]),
    "ramp": FUNCTIONS["relu"],
    "signum": FUNCTIONS["sign"],
    "realabs": FUNCTIONS["abs"],
}
"""The names of other systems, in lower case. Where they are not called they are variables."""

OUR_SPELLINGS = {
    **dict.fromkeys(["step", "heavisidetheta"], "heaviside(x, at_zero)"),
    **dict.fromkeys(["which", "cases", "select", "switch", "case_when"], "Piecewise((a, condition), (b, True))"),
    **dict.fromkeys(["round", "rint"], "floor(x + 1/2), which rounds halves up"),
    **dict.fromkeys(["trunc", "fix", "int", "integerpart"], "sign(x)*floor(abs(x))"),
    **dict.fromkeys(["rem", "fmod"], "sign(x)*mod(abs(x), abs(y))"),
    **dict.fromkeys(["hardtanh", "relu6", "sat"], "clip(x, low, high)"),
    "fractionalpart": "frac(x), which is x - floor(x)",
    "hypot": "sqrt(x^2 + y^2)",
    "cbrt": "sign(x)*abs(x)^(1/3)",
}
"""What to write for names whose meaning differs between systems, or that are short to spell out."""

CONSTANTS: dict[str, sympy.Basic] = {
    **dict.fromkeys(["pi", "Pi", "π"], sympy.pi),
    **dict.fromkeys(["oo", "inf", "∞"], sympy.oo),
    **dict.fromkeys(["nan", "NaN"], sympy.nan),
    **dict.fromkeys(["True", "true", "otherwise"], sympy.true),
    **dict.fromkeys(["False", "false"], sympy.false),
    "None": None,
    "E": sympy.E,
    "I": sympy.I,
    "zoo": sympy.zoo,
}
