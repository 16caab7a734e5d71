from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactcomp.constructions.transport.bound import Accuracy, ErrorModel, Plan

SIZES = st.integers(0, 18).map(lambda sixths: mpq(sixths, 6))
ACCURACIES = st.builds(
    Accuracy, SIZES.map(lambda size: size / 100), SIZES, SIZES, st.none() | SIZES, st.just(mpq(0)) | SIZES
)


def cell_by_cell(model, plan, smooth_field, smooth_source):
    """The recurrence for the errors at the nodes, as docs/transport.md states it."""
    horizon, speed, field, initial, source = model
    h = horizon / plan.steps / plan.cells

    def defect_and_cut(datum, smooth):
        rate = datum.space * speed + datum.time
        return (
            (datum.error + datum.bend * h**2 / 24, rate * h**2 / 4) if smooth else (datum.error + rate * h / 4, mpq(0))
        )

    (defect, cut), (source_defect, gathered) = (
        defect_and_cut(field, smooth_field),
        defect_and_cut(source, smooth_source),
    )
    distance, gathered = cut + field.jumps * h, gathered + source.jumps * h
    for _ in range(plan.steps):
        errors = [distance + cut / 2 + speed * h * (i + mpq(1, 2)) for i in range(plan.cells)]
        for _ in range(plan.sweeps):
            moves = [h * (field.space * error + defect) for error in errors]
            errors = [distance + cut / 2 + sum(moves[:i]) + moves[i] / 2 for i in range(plan.cells)]
        distance += sum(moves)
        gathered += sum(h * (source.space * error + source_defect) for error in errors)
    return initial.space * distance + initial.error + gathered


@given(
    st.builds(ErrorModel, SIZES.filter(bool), SIZES, ACCURACIES, ACCURACIES, ACCURACIES),
    st.builds(Plan, st.integers(1, 4), st.integers(1, 5), st.integers(1, 7)),
)
def test_the_closed_form_solves_the_recurrence(model, plan):
    choices = [{False, datum.bend is not None and not datum.jumps} for datum in (model.field, model.source)]
    expected = min(cell_by_cell(model, plan, field, source) for field in choices[0] for source in choices[1])
    assert expected <= model.bound(plan) <= expected * mpq(1001, 1000)
