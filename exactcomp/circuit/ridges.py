"""Recognising a ridge function: one that reads its inputs through a single linear form."""

from gmpy2 import mpq

from exactcomp.circuit.forms import AffineForm, form_of, sparse_sum
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Affine, Product, Program, result_count


def ridge_direction(program: Program, *, every_kink: bool = False) -> AffineForm | None:
    """That form, with the leading weight 1, or None. With `every_kink`, units whose weight is 0 count too."""
    needed = program.needed_values(zero_weights=every_kink)
    # Of each value, the terms that reach it from the inputs through affine maps alone, if there are any.
    linear: dict[int, dict[int, mpq]] = {index: {index: ONE} for index in range(program.input_size)}
    directions: set[AffineForm] = set()

    def agrees(value: int) -> bool:
        if value in linear:
            directions.add(form_of(linear[value]).normalised()[0])
        return len(directions) <= 1

    end = program.input_size
    for step in checked(program.steps, 16):
        first = end
        end += result_count(step)
        places = [value - first for value in range(first, end) if value in needed]
        if not isinstance(step, Affine):
            sides = [step.sources, step.others] if isinstance(step, Product) else [step.sources]
            if not all(agrees(side[place]) for side in sides for place in places):
                return None
        elif not linear.keys().isdisjoint(step.sources):
            for place in checked(places, 16):
                columns, weights, _ = step.map.rows[place]
                terms = zip(weights, map(step.sources.__getitem__, columns), strict=True)
                if total := sparse_sum((weight, linear[value].items()) for weight, value in terms if value in linear):
                    linear[first + place] = total
    return directions.pop() if all(map(agrees, program.outputs)) and directions else None
