import math

from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactcomp.constructions.transport.bound import Accuracy, ErrorModel, Plan, Stability

SIZES = st.integers(0, 18).map(lambda sixths: mpq(sixths, 6))
ACCURACIES = st.builds(
    Accuracy, SIZES.map(lambda size: size / 100), SIZES, SIZES, st.none() | SIZES, st.just(mpq(0)) | SIZES
)
STABILITIES = st.builds(Stability, SIZES.map(lambda size: size - 1), st.integers(1, 3), st.just(mpq(1)))


def cell_by_cell(model, plan, smooth_field, smooth_source, cut_step):
    """The recurrence of docs/methods/constructions.md for the errors at the nodes, with t and the jumps in one step."""
    _, horizon, speed, field, initial, source, stability = model
    h = horizon / plan.steps / plan.cells

    def defect_and_cut(datum, smooth):
        rate = datum.space * speed + datum.time
        return (
            (datum.error + datum.curvature * h**2 / 24, rate * h**2 / 4)
            if smooth
            else (datum.error + rate * h / 4, mpq(0))
        )

    (defect, cut), (source_defect, gathered) = (
        defect_and_cut(field, smooth_field),
        defect_and_cut(source, smooth_source),
    )
    distance, gathered = 0, gathered + source.jumps * h
    for step in range(plan.steps):
        start = (0 if stability else distance) + (cut + field.jumps * h) * (step == cut_step)
        errors = [start + cut / 2 + speed * h * (i + mpq(1, 2)) for i in range(plan.cells)]
        for _ in range(plan.sweeps):
            moves = [h * (field.space * error + defect) for error in errors]
            errors = [start + cut / 2 + sum(moves[:i]) + moves[i] / 2 for i in range(plan.cells)]
        if stability:
            growth = math.exp(stability.log_norm * h * plan.cells)
            errors = [error + max(growth, 1) * distance for error in errors]
            distance = growth * distance + math.sqrt(stability.dimension) * (start + sum(moves))
        else:
            distance = start + sum(moves)
        gathered += sum(h * (source.space * error + source_defect) for error in errors)
    return initial.space * distance + initial.error + gathered


@given(
    st.builds(ErrorModel, st.just(mpq(0)), SIZES.filter(bool), SIZES, *[ACCURACIES] * 3, st.none() | STABILITIES),
    st.builds(Plan, st.integers(1, 4), st.integers(1, 5), st.integers(1, 7)),
)
def test_the_closed_form_solves_the_recurrence(model, plan):
    choices = [{False, datum.curvature is not None and not datum.jumps} for datum in (model.field, model.source)]
    expected = min(
        max(cell_by_cell(model, plan, field, source, step) for step in range(plan.steps))
        for field in choices[0]
        for source in choices[1]
    )
    assert expected * (1 - 1e-12) <= model.bound(plan)
    # Where the flow contracts, the worst step for u₀ is the last and that for f the first; the bound takes both.
    if not (model.stability and model.stability.log_norm < 0 and model.initial.space and model.source.space):
        assert model.bound(plan) <= expected * mpq(1001, 1000)


def test_a_bound_within_eps_keeps_the_path_inside_the_margin():
    flat = ErrorModel(mpq(1), mpq(5), mpq(1), Accuracy(space=mpq(1)), Accuracy(), stability=Stability(0, 2, mpq(1, 99)))
    path = flat._replace(eps=mpq(0), initial=Accuracy(space=mpq(1)))
    assert path.bound(flat.cheapest()) < flat.stability.margin
