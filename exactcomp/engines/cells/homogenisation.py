"""An unbounded domain as a bounded one, for compiled code, which needs a box.

One more input t ≥ 0 scales the biases: H(u, t) = t·F(u/t). The cells of H are the cones over those of F, with the same
gradients, and the directions at infinity are the face t = 0. All cones meet at the origin, where floats can decide
nothing. A search leaves it out in `cones`; an enumeration, which must meet each cell once, does so here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import flint
import numpy as np
from gmpy2 import mpq

from exactcomp.circuit import AffineForm, form_of, linear_combination, node_of, variable
from exactcomp.circuit.graph import INPUT
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO, from_flint, to_flint
from exactcomp.core.table import RELU
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.subtrees import Subproblem

# Each knot becomes a unit, so circuits with longer tables, on average, stay in rationals.
MAX_KNOTS_A_UNIT = 4
# The most units in the basis of `TruncatedCones`. Each doubles the number of subproblems.
MAX_RANK = 12


@dataclass(frozen=True, eq=False)
class ConeCircuit(CircuitOnBox):
    """The circuit of H. Its last input is t times the height of its box, and no slope is taken along it.

    After its constraints it has a ReLU for each knot of F's other units. `knots` has the unit and the knot of each.
    """

    knots: tuple[tuple[int, int], ...] = ()

    @property
    def search_count(self) -> int:
        return 2 * self.input_size

    @property
    def slope_size(self) -> int:
        return self.input_size - 1

    def point_of(self, point: Point) -> Point:
        """The point u/t of F's domain."""
        return tuple(u * self.box[-1][1] / point[-1] for u in point[:-1])


def can_homogenise(circuit: CircuitOnBox) -> bool:
    """Whether the circuit is unbounded, and its homogenisation one that compiled code can take."""
    knots = sum(len(unit.function.lists.knots) for unit in circuit.units)
    return not circuit.is_bounded and circuit.is_cpwl and knots <= MAX_KNOTS_A_UNIT * len(circuit.units)


def homogenised(circuit: CircuitOnBox, height: mpq = ONE) -> ConeCircuit:
    """H on the part of the cone over the domain where |u| ≤ 1 in each input, and t ≤ 1."""
    size = circuit.input_size
    t = variable(size).scaled(1 / height)
    values = [variable(index) for index in range(size)]
    nodes = [INPUT] * (size + 1)

    def scaled(form: AffineForm) -> AffineForm:
        return linear_combination([*((weight, values[node]) for node, weight in form.terms()), (form.constant, t)])

    def relu(argument: AffineForm) -> AffineForm:
        nodes.append(node_of("table", argument, function=RELU))
        return variable(len(nodes) - 1)

    for terms, constant, _ in circuit.domain.all_constraints:
        # An end at 0 stays an end of the box.
        if constant or len(terms) > 1:
            relu(scaled(form_of(dict(terms), constant)))
    constraint_count = len(nodes) - size - 1
    knots = []
    for index, unit in checked(enumerate(circuit.units), 16):
        if index < circuit.constraint_count:
            values.append(variable(size + 1 + constraint_count - circuit.constraint_count + index))
            continue
        argument = scaled(unit.arguments[0])
        # A continuous table is its first piece plus, for each knot, a ReLU times the change of slope there.
        levels, slopes, offsets, _ = unit.function.lists
        summands = [(slopes[0], argument), (offsets[0], t)]
        for place, level in enumerate(levels):
            knots.append((index, place))
            above = relu(linear_combination([(ONE, argument), (-level, t)]))
            summands.append((slopes[place + 1] - slopes[place], above))
        values.append(linear_combination(summand for summand in summands if summand[0]))
    box = tuple((-ONE if low else ZERO, ONE if high else ZERO) for low, high in circuit.box)
    outputs = list(map(scaled, circuit.outputs))
    return ConeCircuit(size + 1, nodes, outputs, (*box, (ZERO, height)), constraint_count, tuple(knots))


class TruncatedCones:
    """The cells of F as the cones of H without their tips at the origin.

    Choose linear forms z that are a basis for all that H reads of its inputs. They come from the forms whose signs the
    domain fixes, and from the arguments of the first layer, whose units are listed in `basis`. A last unit, the
    *guard*, is positive where Σ|z| exceeds a small level. Once the signs of all z are fixed, its argument is affine,
    and a cut on it removes the origin and keeps a part of every cone. If there is no such basis, the tips stay.
    """

    def __init__(self, original: CircuitOnBox) -> None:
        self.original = original
        self.circuit = homogenised(original)
        self.basis: list[int] = []
        self.has_guard = False
        self._add_guard()

    def _add_guard(self) -> None:
        cone = self.circuit
        size = cone.input_size
        signed = [variable(index).scaled(low + high) for index, (low, high) in enumerate(cone.box) if low + high]
        signed += [unit.arguments[0] for unit in cone.units[: cone.constraint_count]]
        first_layer = [
            index for index, unit in enumerate(cone.units) if index >= cone.constraint_count and unit.sources[-1] < size
        ]
        forms = [*signed, *(cone.units[index].arguments[0] for index in first_layer)]
        scales = [1 / sum(map(abs, form.weights)) for form in forms]
        # Later units may read the inputs too. If they add a direction, a cone may lie wholly near Σ|z| = 0.
        readers = [unit.arguments[0] for unit in cone.units if unit.sources[0] < size <= unit.sources[-1]]
        rows = [_input_row(form.scaled(scale), size) for form, scale in zip(forms, scales, strict=True)]
        chosen = _pivots(flint.fmpq_mat([*rows, *(_input_row(form, size) for form in readers)]).transpose())
        if chosen[-1] >= len(forms) or sum(place >= len(signed) for place in chosen) > MAX_RANK:
            return
        columns = _pivots(flint.fmpq_mat([rows[place] for place in chosen]))
        inverse = flint.fmpq_mat([[rows[place][column] for column in columns] for place in chosen]).inv()
        # H depends only on z, so every cone has a point u on the boundary of the box that is 0 outside these columns.
        # There 1 = max|u| ≤ max|inverse|·Σ|z|, so Σ|z| is at least twice the level.
        level = 1 / (2 * from_flint(max(map(abs, inverse.entries()))))
        terms = []
        for place in chosen:
            if place < len(signed):
                terms.append((scales[place], forms[place]))
            else:
                self.basis.append(first_layer[place - len(signed)])
                # |z| = 2·relu(z) − z.
                terms += [(2 * scales[place], variable(size + self.basis[-1])), (-scales[place], forms[place])]
        guard = node_of("table", linear_combination(terms, -level), function=RELU)
        self.circuit = replace(cone, nodes=[*cone.nodes, guard])
        self.has_guard = True

    @cached_property
    def _knots(self) -> np.ndarray:
        return np.array(self.circuit.knots, np.int32).reshape(-1, 2)

    def roots(self, subproblem: Subproblem) -> Iterator[Subproblem]:
        """Subproblems of H, some of them empty, that divide the cone over one of F."""
        first = self.circuit.constraint_count
        units, knots = self._knots.T
        spans = np.ones((len(self.circuit.units), 2), np.int32)
        spans[first : first + len(units)] = subproblem.spans[units] > knots[:, None]
        places = {knot: place for place, knot in enumerate(self.circuit.knots, first)}
        own = subproblem.cuts[self.original.constraint_count :].tolist()
        cuts = [*((unit, 0, 1) for unit in range(first)), *((places[unit, knot], 0, side) for unit, knot, side in own)]
        waiting = [subproblem._replace(spans=spans, cuts=np.array(cuts, np.int32).reshape(-1, 3))]
        while waiting:
            root = waiting.pop()
            if unstable := [unit for unit in self.basis if root.spans[unit, 0] < root.spans[unit, 1]]:
                waiting += (root.half(unstable[0], 0, side) for side in (1, -1))
            else:
                yield root.half(len(spans) - 1, 0, 1) if self.has_guard else root

    def cell_of(self, cone: Subproblem) -> Subproblem:
        """The cell of F under a cell of H."""
        first = self.circuit.constraint_count
        constraints = range(self.original.constraint_count)
        # The piece of a unit of F is the number of its ReLUs that are active.
        pieces = np.bincount(
            self._knots[:, 0], cone.spans[first : first + len(self._knots), 0], len(self.original.units)
        )
        pieces[constraints] = 1
        cuts = [(unit, 0, 1) for unit in constraints]
        for unit, _, side in cone.cuts.tolist():
            if first <= unit < first + len(self._knots):
                cuts.append((*self.circuit.knots[unit - first], side))
        spans = np.column_stack([pieces, pieces]).astype(np.int32)
        return cone._replace(spans=spans, cuts=np.array(cuts, np.int32).reshape(-1, 3))


def _input_row(form: AffineForm, size: int) -> Sequence[flint.fmpq]:
    weights = dict(form.terms())
    return [to_flint(weights.get(index, ZERO)) for index in range(size)]


def _pivots(matrix: flint.fmpq_mat) -> list[int]:
    """The first columns that span all the others."""
    reduced, rank = matrix.rref()
    return [row.index(flint.fmpq(1)) for row in reduced.tolist()[:rank]]
