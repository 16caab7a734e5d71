"""Which engine answers, for each kind of function."""

import pytest

import exactcomp as ec
from exactcomp.core.budget import Budget
from exactcomp.measures.dispatch import ROUTES, answer, ask, engines_for
from exactcomp.measures.task import prepare


@pytest.mark.parametrize(
    ("formula", "module", "slope"),
    [
        ("Abs(3*x - 1)", "line.chains", 3),
        ("Abs(3*x - 1) + floor(x/4 + 1/2)", "line", 3),
        ("Max(x, 2*y)", "cells", 2),
        ("Piecewise((x, x > y), (2*y - x, True))", "cells", 3),
        ("x*sign(x) + y", "cells", 2),
        # Only a search shows that these are piecewise linear on the box.
        ("relu(x)*relu(-x) + x", "line.chains", 1),
        ("relu(x)*relu(-x) + y", "cells", 1),
        ("Piecewise((x*y, x > 2), (x, True))", "cells", 1),
        ("x*Abs(x)", "line.polynomial_extrema", 2),
        ("x*y", "polytopes.quadratics", 2),
        ("x*y*y", "enclosure", 3),
        ("sin(x)", "enclosure", 1),
    ],
)
def test_the_engine_that_finds_a_lipschitz_constant(formula, module, slope):
    F = ec.factor(formula)
    with Budget() as budget:
        task = prepare({"F": F}, (-1, 1), budget)
        bounds, route = ask("lipschitz", task.program, task.box, "inf", budget)
    assert route.module == module
    assert bounds.lower <= slope <= bounds.upper
    assert bounds.is_exact or module == "enclosure"
    assert (ec.lipschitz(F, (-1, 1)).certificate is not None) == (module in ("line", "line.chains", "cells"))


def test_a_smooth_function_never_reaches_an_exact_engine():
    program = ec.factor("sin(x) + Abs(y)").program
    assert not any(route.is_linear for route in engines_for("maximum", program))
    with pytest.raises(ec.NotExactError, match="smooth factor"):
        answer("count_pieces", program, (), Budget())


@pytest.mark.parametrize("inputs", [["x"], ["x", "y"]])
def test_a_smooth_part_that_no_output_needs_does_not_count(inputs):
    kink = ec.factor("Abs(x)", inputs=inputs)
    wave = ec.factor("sin(x)", inputs=inputs)
    assert ec.count_pieces(ec.stack(kink, wave)[0], (-1, 1)) == 2
    assert ec.count_pieces(kink + wave - ec.factor("sin(x)", inputs=inputs), (-1, 1)) == 2


def test_a_held_factor_of_zero_removes_a_smooth_part():
    assert ec.count_pieces(ec.factor("a*sin(x) + Abs(x)"), [(0, 0), (-1, 1)]) == 2


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.module)
def test_each_engine_has_the_questions_of_its_route(route):
    assert all(callable(getattr(route.engine, question)) for question in route.questions)
