"""Gradients, added to a tape as more nodes. They hold almost everywhere, and know nothing of jumps."""

from collections import defaultdict
from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Table
from exactcomp.engines.enclosure.tape import Tape
from exactcomp.intervals.tables import slopes_of

FEW_INPUTS = 4
_HALF = mpq(1, 2)
_DERIVED = {"sin": ("cos", ONE), "cos": ("sin", -ONE), "sinh": ("cosh", ONE), "cosh": ("sinh", ONE)}


def jacobian(tape: Tape, results: Sequence[int]) -> list[list[int]]:
    """For each result the nodes of its derivative by each input.

    From the inside out the enclosures are tighter, but the tape grows with the number of inputs.
    """
    needed = tape.needed_by(results)
    inputs = [number for number in needed if number < tape.input_size]
    if len(inputs) > FEW_INPUTS * len(results):
        return [_from_outside(tape, result) for result in results]
    columns = {index: _from_inside(tape, needed, index) for index in inputs}
    return [[columns.get(i, {}).get(result, tape.zero) for i in range(tape.input_size)] for result in results]


def _from_inside(tape: Tape, needed: list[int], index: int) -> dict[int, int]:
    """The derivative by one input of each node for which it is not 0."""
    slopes = {index: tape.one}
    for number in checked(needed, 16):
        kind, sources, data = tape.nodes[number]
        if slopes.keys().isdisjoint(sources):
            continue
        if kind == "sum":
            terms = [(slopes[source], w) for source, w in zip(sources, data[0], strict=True) if source in slopes]
        else:
            # Gates, since the branches of a Piecewise that are not taken may be undefined.
            parts = [(partial, slopes[source]) for source, partial in _partials(tape, number) if source in slopes]
            terms = [(tape.product(*part, gate=kind == "gate"), ONE) for part in parts]
        if (slope := tape.sum(terms)) != tape.zero:
            slopes[number] = slope
    return slopes


def _from_outside(tape: Tape, result: int) -> list[int]:
    terms: defaultdict[int, list[tuple[int, mpq]]] = defaultdict(list, {result: [(tape.one, ONE)]})
    varying = set(range(tape.input_size))
    for number in (needed := tape.needed_by([result])):
        if not varying.isdisjoint(tape.nodes[number].sources):
            varying.add(number)
    for number in checked(reversed(needed), 16):
        kind, sources, data = tape.nodes[number]
        if kind == "input" or number not in varying or number not in terms:
            continue
        outer = tape.sum(terms.pop(number))
        if kind == "sum":
            for source, weight in zip(sources, data[0], strict=True):
                terms[source].append((outer, weight))
            continue
        for source, inner in _partials(tape, number):
            # A gate, since the branches of a Piecewise that are not taken may be undefined.
            terms[source].append((tape.product(outer, inner, gate=True), ONE))
    return [tape.sum(terms[index]) for index in range(tape.input_size)]


def _partials(tape: Tape, number: int) -> list[tuple[int, int]]:
    kind, sources, data = tape.nodes[number]
    if kind in ("product", "gate"):
        return [(sources[0], sources[1]), (sources[1], sources[0])]
    if kind == "smooth":
        return [(sources[0], _derivative(tape, data, sources[0], number))]
    if isinstance(data, Table) and data.slopes.entries.any():
        return [(sources[0], tape.table(slopes_of(data), sources[0], "slope"))]
    return []


def _derivative(tape: Tape, function: SmoothFunction, x: int, y: int) -> int:
    """The derivative at x, where the value is y. Each formula reads x or y once, which keeps its enclosure tight."""

    def quadratic(base: int, weight: mpq, constant: mpq) -> int:
        return tape.sum([(tape.product(base, base), weight)], constant)

    name, exponent = function
    match name:
        case "exp":
            return y
        case "log":
            return tape.power(x, -ONE)
        case "power":
            return tape.sum([(tape.power(x, exponent - 1), exponent)])
        case "tan":
            return quadratic(y, ONE, ONE)
        case "tanh":
            return quadratic(y, -ONE, ONE)
        case "sigmoid":
            return quadratic(tape.sum([(y, ONE)], -_HALF), -ONE, _HALF**2)
        case "atan":
            return tape.power(quadratic(x, ONE, ONE), -ONE)
        case "asin" | "acos":
            return tape.sum([(tape.power(quadratic(x, -ONE, ONE), -_HALF), ONE if name == "asin" else -ONE)])
        case "erf":
            quarter_pi = tape.smooth(SmoothFunction("atan"), tape.one)
            bell = tape.smooth(SmoothFunction("exp"), quadratic(x, -ONE, mpq(0)))
            return tape.product(tape.power(quarter_pi, -_HALF), bell)
    derived, sign = _DERIVED[name]
    return tape.sum([(tape.smooth(SmoothFunction(derived), x), sign)])
