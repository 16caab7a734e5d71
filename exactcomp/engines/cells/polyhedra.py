"""What linear programs tell of a domain: whether it has volume, a point inside it, and its bounding box.

A domain is a box cut by linear constraints. An input is *held* if its side of the box is a single number.
"""

from math import inf

from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.domain import Domain, range_on
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.properties import Constraint
from exactcomp.engines.cells.polytope import Form, Polytope


def dense_form(constraint: Constraint, size: int) -> Form:
    """The form that the constraint keeps from being negative."""
    form = [*[ZERO] * size, constraint.constant]
    for index, weight in constraint.terms:
        form[index] = weight
    return tuple(form)


def polytope_of(domain: Domain, *, may_be_flat: bool = False) -> Polytope | None:
    """The closure of a domain without held inputs. None if it has no volume or, with `may_be_flat`, no point."""
    polytope = Polytope(domain.box)
    for constraint in checked(domain.constraints):
        if not (smaller := polytope.cut(dense_form(constraint, len(domain.box)), may_be_flat=may_be_flat)):
            return None
        polytope = smaller
    return polytope


def is_empty(domain: Domain) -> bool:
    """Whether a domain without held inputs has no point. By convexity each strict constraint can be tested alone."""
    if not (polytope := polytope_of(domain, may_be_flat=True)):
        return True
    strict = (dense_form(constraint, len(domain.box)) for constraint in domain.constraints if constraint.is_strict)
    return any(polytope.greatest(form, ZERO) <= 0 for form in strict)


def closure_of(domain: Domain) -> Polytope:
    """The closure of a domain that has volume."""
    polytope = polytope_of(domain)
    assert polytope is not None
    return polytope


def bounding_box(domain: Domain) -> Box:
    """The least box that holds a domain with volume. Its ends may be infinite."""
    return closure_of(domain).bounding_box()


def tightened(domain: Domain) -> Domain:
    """The same closed set with volume, with finite ends where it has them, and no constraint that its box implies."""
    box = list(domain.box)
    # Interval arithmetic finds most ends, as those of a simplex, and saves a linear program for each.
    for constraint in checked(domain.constraints):
        # No term of a constraint can be further below its own maximum than the constraint's maximum is above 0.
        if (room := range_on(constraint, box)[1]) < inf:
            for index, weight in constraint.terms:
                low, high = box[index]
                if low == -inf:
                    box[index] = high - room / weight, high
                elif high == inf:
                    box[index] = low, low - room / weight
    open_inputs = {index for c in domain.constraints for index, _ in c.terms if box[index][1] - box[index][0] == inf}
    if open_inputs:
        polytope = closure_of(domain)
        for index in checked(open_inputs):
            box[index] = polytope.range_of_input(index)
    return Domain(tuple(box), tuple(c for c in domain.constraints if range_on(c, box)[0] < 0))


def inner_box(domain: Domain) -> Box:
    """A bounded box with volume inside a domain that has volume."""
    polytope = closure_of(domain).near_vertex()
    centre = polytope.inner_point()
    radius = ONE
    while True:
        sides = zip(centre, polytope.box, strict=True)
        box = [(max(x - radius, low), min(x + radius, high)) for x, (low, high) in sides]
        if all(range_on(constraint, box)[0] >= 0 for constraint in checked(domain.constraints)):
            return tuple(box)
        radius = min(radius / 2, radius**2)
