"""From the record of a search over polytopes to the steps of a Lipschitz certificate.

A *claim* is a new bound on a unit's argument, with the Farkas multipliers of the cuts that prove it. The checker's
`Network`, if it `is_fine`, computes what the search computed, with less rounding. So it accepts each recorded claim,
and closes each region whose recorded bound is clearly low enough. A mistake here can only get a proof rejected.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil, log10
from operator import itemgetter

from exactcomp.certificates.network import Network
from exactcomp.certificates.region import SIDES, number_in
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.proving.circuits import Keys, row_of
from exactcomp.engines.cells.proving.tightening import Step
from exactcomp.engines.cells.records import CLAIM_SIZE, EMPTY, INDEX, LEVEL, ORIGIN, OUTCOME, STOP_OF_DETAILS, Record

DIGIT_FORMATS = [f".{digits}g" for digits in range(18)]


class RecordedTree:
    """The record of a search, with the checker's numbers for its units."""

    def __init__(self, circuit: CircuitOnBox, keys: Keys, record: Record) -> None:
        self.circuit = circuit
        self.keys = keys
        self.units = keys[circuit.input_size :]
        self.depths = circuit.depths[circuit.input_size :]
        self.knots = [unit.function.lists.knots for unit in circuit.units]
        self.nodes = record.nodes
        self.details = record.details
        self.numbers = {origin: number for number, origin in enumerate(self.nodes[:, ORIGIN].astype(int).tolist())}

    def root(self, network: Network, output: int) -> "RecordedRegion | None":
        """The domain, for the goal that begins with an output. None if the search had a constraint of its own."""
        walls = network.function.walls
        rows = [row_of(unit.arguments[0], self.keys) for unit in self.circuit.units[: self.circuit.constraint_count]]
        if not all(row in walls for row in rows):
            return None
        names = [str(walls.index(row)) for row in rows]
        return RecordedRegion(self, self.numbers.get(-1 - output), names, len(walls), exact=network)

    def steps(self, number: int, names: Sequence[str], *, is_leaf: bool) -> list[Step]:
        """The claims of a node, as one step "narrow" for each layer. `names` has the checker's index for each cut.

        A leaf drops the claims that cannot pass a knot, unless a deeper layer has one that may and could rest on them.
        """
        start = int(self.nodes[number - 1, STOP_OF_DETAILS]) if number else 0
        details = self.details[start : int(self.nodes[number, STOP_OF_DETAILS])].tolist()
        claims = []
        stop = 0
        deepest = 0
        while stop < len(details):
            start = stop + CLAIM_SIZE + 1
            unit, end, knot, level, slack, size = details[stop:start]
            unit = int(unit)
            stop += int(size)
            # Units that the goal does not read may be unknown to the checker.
            if self.units[unit] is not None:
                # The multipliers keep only as many digits as the slack of the claim needs.
                digits = DIGIT_FORMATS[min(max(ceil(-log10(slack / 6 + 1e-30)), 1), 17)]
                multipliers = {names[int(details[i])]: format(details[i + 1], digits) for i in range(start, stop, 2)}
                text = f"{level:.13g}" if knot < 0 else str(self.knots[unit][int(knot)])
                may_pass = knot >= 0 or len(self.knots[unit]) > 1
                deepest = max(deepest, self.depths[unit] * may_pass)
                claims.append(
                    (self.depths[unit], may_pass, [self.units[unit], "<=" if end else ">=", text, multipliers])
                )
        claims = [claim for claim in claims if claim[1] or claim[0] < deepest or not is_leaf]
        layers = groupby(sorted(claims, key=itemgetter(0)), itemgetter(0))
        return [["narrow", *map(itemgetter(2), layer)] for _, layer in layers]


@dataclass(eq=False)
class RecordedRegion:
    """A node of the tree, whose `number` is None if the search did not visit it.

    The checker has `cut_count` cuts here, and `names` has its index for each cut of the search. The checker's own
    region, `exact`, is computed only on demand: from the half `side` of the `parent`, and the `steps` not yet applied.
    """

    tree: RecordedTree
    number: int | None
    names: list[str]
    cut_count: int
    parent: "RecordedRegion | None" = None
    side: int = 0
    exact: Network | None = None
    steps: list[Step] = field(default_factory=list)
    exact_halves: Sequence[Network] = ()

    @property
    def split(self) -> Step:
        unit, knot = map(int, self.tree.nodes[self.number, INDEX : LEVEL + 1].tolist())
        return ["split", self.tree.units[unit], str(self.tree.knots[unit][knot])]

    @property
    def children(self) -> list[int | None]:
        assert self.number is not None
        return [self.tree.numbers.get(2 * self.number + side) for side in range(2)]

    @property
    def empty_side(self) -> int | None:
        """The side of its split that the search found to have no interior, if it went on without that cut."""
        outcomes = [child and self.tree.nodes[child, OUTCOME] for child in self.children]
        return outcomes.index(EMPTY) if EMPTY in outcomes else None

    def halves(self) -> list["RecordedRegion"]:
        names = [*self.names, str(self.cut_count)]
        children = enumerate(self.children)
        return [RecordedRegion(self.tree, child, names, self.cut_count + 1, self, side) for side, child in children]

    def in_rationals(self) -> Network:
        """The checker's region after the steps so far. Its ancestors keep theirs, as neighbours often need them too."""
        if self.exact is None:
            assert self.parent is not None
            if not self.parent.exact_halves:
                _, unit, level = self.parent.split
                self.parent.exact_halves = self.parent.in_rationals().halves(unit, number_in(level))
            self.exact = self.parent.exact_halves[self.side]
        if self.steps:
            claims = (claim for step in self.steps for claim in step[1:])
            self.exact = self.exact.assuming([(unit, SIDES[side], number_in(level)) for unit, side, level, _ in claims])
            self.steps = []
        return self.exact
