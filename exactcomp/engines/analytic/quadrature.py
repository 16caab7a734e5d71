"""Rigorous quadrature by FLINT (Johansson, "Numerical integration in arbitrary-precision ball arithmetic", 2018).

It uses Gauss–Legendre rules where the integrand is shown analytic on a complex neighbourhood, and bisects elsewhere,
down to intervals so short that the range of the integrand bounds the integral well enough.
"""

from collections.abc import Sequence
from typing import Any

import sympy
from flint import acb, arb
from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit, Node, program_of
from exactcomp.core.balls import ball_ends, enclose, working_precision
from exactcomp.core.bounds import Bounds, ball_bounds
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.numbers import ONE, ZERO, to_flint
from exactcomp.core.program import Pair, outputs_in
from exactcomp.core.smooth import SmoothFunction
from exactcomp.engines.analytic.separation import Segment
from exactcomp.engines.enclosure.evaluation import Evaluation, Evaluator
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.intervals.rational import is_bounded, rounding
from exactcomp.intervals.tables import limit, line_inside

# Errors of many subintervals add up, so each aims this many bits beyond the tolerance; rounding gets as many again.
GUARD_BITS = 20
# Where terms cancel, each attempt doubles the accuracy. An integral that is 0 never meets a relative tolerance.
ATTEMPTS = 3
# Evaluations for one segment and each bit of accuracy. A kink takes about 50, so this allows some tens of them.
EVALUATIONS_PER_BIT = 2000
_SAMPLES = [mpq(numerator, 11) for numerator in (1, 4, 6, 10)]


def integral_bounds(
    outer: Circuit, pairs: Sequence[Pair], segments: Sequence[tuple[mpq, Segment]], known: sympy.Expr, budget: Budget
) -> Bounds:
    """Bounds on `known` plus the integral over some segments, each with its mass, of a sum of products of outputs."""
    integrand = _Integrand(outer, pairs)
    bits = int(1 / budget.tolerance).bit_length() + GUARD_BITS
    best = arb.nan()
    for _ in range(ATTEMPTS):
        with working_precision(bits + GUARD_BITS):
            total = enclose(known)
            for mass, segment in checked(segments):
                total += arb(to_flint(mass)) * _mean(integrand, segment, bits)
            # Another attempt is made only if this one gained at least GUARD_BITS.
            is_better = total.is_finite() and not total.rad() * 2**GUARD_BITS > best.rad()
            best = total if total.rad() < best.rad() or not best.is_finite() else best
            if not is_better or 2 * total.rad() <= abs(total) * to_flint(budget.tolerance):
                break
        bits *= 2
    return ball_bounds(best)


def _mean(integrand: "_Integrand", segment: Segment, bits: int) -> arb:
    raised: list[BaseException] = []

    def function(t: acb, must_be_analytic: bool) -> acb:
        # An exception cannot pass through FLINT. Zeros make it finish at once, and the exception is raised then.
        try:
            return acb(0) if raised else integrand(segment, bits, t, must_be_analytic)
        except BaseException as error:
            raised.append(error)
            return acb(0)

    sizes = [abs(function(acb(to_flint(t)), False)) for t in _SAMPLES]
    size = max((size.upper() for size in sizes if size.is_finite()), default=arb(1))
    accuracy = arb(2) ** -bits
    options: dict[str, Any] = {
        "eval_limit": EVALUATIONS_PER_BIT * bits,
        "depth_limit": 4 * bits,
    }
    mean: arb = acb.integral(function, 0, 1, rel_tol=accuracy, abs_tol=accuracy * size, use_heap=True, **options).real
    if raised:
        raise raised[0]
    return mean


class _Integrand:
    """A sum of products of the outer circuit's outputs, in the form that FLINT asks for.

    FLINT passes a complex ball t, and says whether the value must prove the integrand analytic there. A ball that is
    not finite says that it may not be. Where no proof is asked for, real interval arithmetic bounds it across kinks and
    jumps.
    """

    def __init__(self, outer: Circuit, pairs: Sequence[Pair]) -> None:
        used, pairs = outputs_in(pairs)
        self.outer = outer.subcircuit(range(outer.input_size), [outer.outputs[output] for output in used])
        self.pairs = [[output for output in pair if output is not None] for pair in pairs]
        smooth, outputs = build_circuit(program_of(self.outer))
        terms = [smooth.product(*(outputs[k] for k in pair)) if pair[1:] else outputs[pair[0]] for pair in self.pairs]
        self.total = smooth.sum([(term, ONE) for term in terms])
        self.in_intervals = Evaluator(smooth, [self.total])

    def __call__(self, segment: Segment, bits: int, t: acb, must_be_analytic: bool) -> acb:
        checkpoint()
        value = self._analytic_value(segment, t)
        if value.is_finite() or must_be_analytic:
            return value
        first, last = (min(max(end, ZERO), ONE) for end in ball_ends(t.real))
        box = [tuple(sorted([start + change * first, start + change * last])) for start, change in segment]
        run = self.in_intervals.resume(Evaluation(dict(enumerate(box)), rounding(bits + GUARD_BITS), everywhere=True))
        if (interval := run.values[self.total]) is None or not is_bounded(interval):
            return value
        return acb(arb(to_flint(interval[0])).union(arb(to_flint(interval[1]))))

    def _analytic_value(self, segment: Segment, t: acb) -> acb:
        """A ball that is finite only if the integrand is analytic on the ball t."""
        values = [t * to_flint(change) + to_flint(start) for start, change in segment]

        def value_of(form: AffineForm) -> acb:
            return sum((values[node] * to_flint(weight) for node, weight in form.terms()), acb(to_flint(form.constant)))

        for node in self.outer.nodes[self.outer.input_size :]:
            values.append(_operation(node, list(map(value_of, node.arguments))))
        outputs = list(map(value_of, self.outer.outputs))
        return sum((outputs[pair[0]] * (outputs[pair[1]] if pair[1:] else 1) for pair in self.pairs), acb(0))


def _operation(node: Node, arguments: list[acb]) -> acb:
    z = arguments[0]
    if node.kind == "gate" and z.is_zero():
        return z
    if not all(argument.is_finite() for argument in arguments):
        return acb(arb.nan())
    if node.kind == "smooth":
        return _smooth(node.function, z)
    if node.kind != "table":
        return z * arguments[1] if len(arguments) == 2 else z
    low, high = ball_ends(z.real)
    if low == high:
        return acb(to_flint(limit(node.function, low, 0))) if z.is_exact() and z.imag.is_zero() else acb(arb.nan())
    # Between two knots a table is a line, which extends to the complex plane.
    line = line_inside(node.function, (low - (high - low) / 8, high + (high - low) / 8))
    return acb(arb.nan()) if line is None else z * to_flint(line[0]) + to_flint(line[1])


def _smooth(function: SmoothFunction, z: acb) -> acb:
    """The function's continuation. Poles give infinite balls by themselves, and branch cuts are avoided here."""
    name, exponent = function
    if name == "sigmoid":
        return 1 / (1 + (-z).exp())
    if name == "power" and exponent.denominator == 1:
        return z ** int(exponent)
    is_off_axis = not z.imag.contains(0)
    if name in ("power", "log"):
        is_analytic = z.real > 0 or is_off_axis
    elif name in ("asin", "acos"):
        is_analytic = abs(z.real) < 1 or is_off_axis
    else:
        is_analytic = name != "atan" or abs(z.imag) < 1 or not z.real.contains(0)
    if not is_analytic:
        return acb(arb.nan())
    value: acb = z ** acb(to_flint(exponent)) if name == "power" else getattr(z, name)()
    return value
