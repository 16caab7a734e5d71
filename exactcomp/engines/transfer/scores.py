"""The greatest value or slope on a final segment. The numbers may also be whole sequences, compared term by term."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from exactcomp.core.errors import NotExactError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.polynomials import Scalar, Univariate, derivative, multiple


class Order(NamedTuple):
    """The operations beyond those of a ring. `positive` gives 0 or 1, and the `reciprocal` of 0 is 0."""

    larger: Callable[[Scalar, Scalar], Scalar]
    positive: Callable[[Scalar], Scalar]
    reciprocal: Callable[[Scalar], Scalar]


OF_NUMBERS = Order(max, lambda x: ONE if x > 0 else ZERO, lambda x: ONE / x if x else ZERO)


def score(outputs: Sequence[Univariate], norm: str | None, order: Order) -> Scalar:
    """The greatest value on [0, 1] of the one output; or the greatest norm of the derivatives, squared for "2"."""
    if norm is None:
        return _peak(outputs[0], order)
    slopes = [derivative(polynomial) for polynomial in outputs]
    if norm == "inf" or len(slopes) == 1:
        steepest = reduce(order.larger, (_peak(multiple(sign, slope), order) for slope in slopes for sign in (1, -1)))
        return steepest * steepest if norm == "2" else steepest
    _require_degree(slopes, 1)
    # A norm is convex, so along a line it is greatest at an end.
    ends = [[sum(slope[:size], ZERO) for slope in slopes] for size in (1, 2)]
    return order.larger(*(sum((x * x if norm == "2" else order.larger(x, -x) for x in end), ZERO) for end in ends))


def _peak(polynomial: Univariate, order: Order) -> Scalar:
    _require_degree([polynomial], 2)
    c, b, a = [*polynomial, ZERO, ZERO, ZERO][:3]
    best = order.larger(c, c + b + a) if len(polynomial) > 1 else c
    if len(polynomial) > 2 and (rises := order.positive(b)) and (is_inside := rises * order.positive(-b - 2 * a)):
        best = order.larger(best, c - is_inside * b * b * order.reciprocal(4 * a))
    return best


def _require_degree(polynomials: Sequence[Univariate], degree: int) -> None:
    if any(any(polynomial[degree + 1 :]) for polynomial in polynomials):
        raise NotExactError(
            "with a parameter or a depth as a symbol, extrema are found only where the pieces are at most quadratic"
        )
