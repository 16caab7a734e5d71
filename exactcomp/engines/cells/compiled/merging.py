"""Counts the linear regions of a large continuous circuit: the classes of adjacent cells with equal affine maps.

1. Enumerate the cells, and keep each one's activation pattern and a fingerprint of its map. Most fingerprints occur
   once, which proves that those cells are regions by themselves.
2. Hash each cut of the other cells so that both sides of a common facet get the same hash. Sorting gives the pairs.
3. Test each pair in floats with error bounds, or else in rationals, and join it in a union-find forest.

A fingerprint hashes the values of a cell's affine map at two random points, modulo a prime. Equal maps have equal
fingerprints, so no pair is missed, and a collision only adds a pair for step 3 to reject.
"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import count, pairwise

import numpy as np
from gmpy2 import invert, mpq

from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled import arrays, patterns
from exactcomp.engines.cells.compiled.arrays import Ints, Net
from exactcomp.engines.cells.compiled.driver import CompiledSearch
from exactcomp.engines.cells.compiled.patterns import (
    CUT_ABOVE,
    CUT_BELOW,
    FIRST,
    FLAG,
    PRIME,
    SECOND,
    Residues,
    find_root,
)
from exactcomp.engines.cells.compiled.tuning import BATCH_WORK, MAX_MATCHED_CUTS, WORK_A_SECOND
from exactcomp.engines.cells.enumeration import NO_GOAL, CellCounter
from exactcomp.engines.cells.facets import share_facet
from exactcomp.engines.cells.subdomain import Cut, Rebuilder, Subdomain
from exactcomp.engines.cells.subtrees import Subproblem


def count_regions(circuit: CircuitOnBox, net: Net, roots: Iterable[Subproblem], budget: Budget) -> int | None:
    """The number of linear regions in some subproblems, or None if a denominator is a multiple of `PRIME`."""
    if (residues := _residues(circuit)) is None:
        return None
    counter = _RegionCounter(circuit, net, residues, budget)
    for root in roots:
        counter.record_all(root)
    return counter.region_count()


def _residues(circuit: CircuitOnBox) -> Residues | None:
    """The circuit modulo the prime, in the layout of its `Net`, or None if a number has no residue."""
    rows = [*(unit.arguments[0] for unit in circuit.units), *circuit.outputs]
    tables = {id(unit.function): unit.function for unit in circuit.units}.values()
    pieces = (
        piece for t in tables for piece in zip(t.lists.slopes, t.lists.offsets, (*t.lists.knots, mpq(0)), strict=True)
    )
    weights = _modulo_prime(weight for row in rows for weight in row.weights)
    biases = _modulo_prime(row.constant for row in rows)
    numbers = _modulo_prime(number for piece in pieces for number in piece)
    if min(part.min(initial=0) for part in (weights, biases, numbers)) < 0:
        return None
    size = len(circuit.box)
    last_sources = np.array([max(max(row.nodes, default=0) - size, -1) for row in rows])
    rng = np.random.default_rng(0)
    keys = rng.integers(2**62, size=len(rows)) | 1
    values = rng.integers(PRIME, size=(size + len(circuit.units), 2))
    arguments = np.zeros((len(rows), 2), np.int64)
    offsets = np.zeros((5, len(circuit.units)), np.int64)
    return Residues(weights, biases, numbers.reshape(-1, 3), last_sources, keys, arguments, values, offsets)


def _modulo_prime(numbers: Iterable[mpq]) -> Ints:
    """The residues of some rationals, with −1 for one whose denominator is a multiple of the prime."""
    residues = (
        x.numerator * invert(x.denominator, PRIME) % PRIME if x.denominator % PRIME else -1
        for x in checked(numbers, 10_000)
    )
    return np.fromiter(residues, np.int64)


class _RegionCounter(CompiledSearch):
    """An enumeration of cells that keeps each activation pattern, compressed, and the fingerprint of its map."""

    def __init__(self, circuit: CircuitOnBox, net: Net, residues: Residues, budget: Budget) -> None:
        super().__init__(circuit, net)
        self.residues = residues
        self.tally = CellCounter(circuit, budget)
        self.batch_size = 1 + BATCH_WORK // (len(net.weights) + 20 * len(circuit.units))
        fits_a_byte = all(len(unit.function.lists.slopes) <= 64 for unit in circuit.units)
        self.buffer = np.empty((self.batch_size, len(circuit.units)), np.uint8 if fits_a_byte else np.int32)
        self.batches: list[bytes] = []
        self.fingerprints: list[Ints] = []

    def record_all(self, root: Subproblem) -> None:
        """Enumerate the cells of a subproblem."""
        # Only the cells that are too deep for the compiled search come out here; `_advance` keeps the others.
        for subproblem in self.cells(root, listed=True):
            assert isinstance(subproblem, Subproblem)
            self.buffer[0] = 4 * subproblem.spans[:, 0]
            for unit, knot, side in subproblem.cuts.tolist():
                if knot + (side > 0) == subproblem.spans[unit, 0]:
                    self.buffer[0, unit] |= CUT_BELOW if side > 0 else CUT_ABOVE
            self._keep(self.buffer[:1])

    def _advance(self, rows: Ints, best: float, seconds: float) -> int:
        self.bounds.work[0] = 0
        until = seconds * WORK_A_SECOND
        event, size = arrays.run_watched(self.net, self.bounds.work, patterns.record, *self._state, until, self.buffer)
        self._keep(self.buffer[:size])
        return event

    def _keep(self, batch: Ints) -> None:
        self.tally.add(len(batch))
        if len(batch):
            self.fingerprints.append(np.empty(len(batch), np.int64))
            patterns.fingerprint(self.net, self.residues, batch, self.fingerprints[-1])
            self.batches.append(zlib.compress(batch.tobytes(), 1))

    def region_count(self) -> int:
        """After `record_all`: join the neighbours with equal maps, and count the classes."""
        cells = self._with_shared_fingerprints()
        parents = np.arange(len(cells))
        undecided = []
        for pairs in self._candidates(cells):
            for start in checked(range(0, len(pairs), self.batch_size)):
                batch = pairs[start : start + self.batch_size]
                doubts = np.zeros(len(batch), np.bool_)
                self._start(Subproblem.of(Subdomain(self.circuit), NO_GOAL), arrays.LIST)
                patterns.join(*self._state, cells, batch, parents, doubts)
                undecided += batch[doubts].tolist()
        rebuilders = (self.rebuilder, Rebuilder(self.circuit))
        for first, cut_unit, flag, second in checked(undecided):
            if find_root(parents, first) != find_root(parents, second):
                own, other = map(_subdomain, rebuilders, (cells[first], cells[second]))
                if own.outputs == other.outputs and _share_facet(own, other, _cut(cells[first], cut_unit, flag)):
                    parents[find_root(parents, first)] = find_root(parents, second)
        return self.tally.total - int(np.count_nonzero(parents != np.arange(len(cells))))

    def _with_shared_fingerprints(self) -> Ints:
        """The patterns of the cells whose fingerprint occurs more than once."""
        ordered = np.sort(np.concatenate(self.fingerprints))
        shared = ordered[1:][ordered[1:] == ordered[:-1]]
        kept = [self.buffer[:0]]
        for batch, fingerprints in checked(zip(self.batches, self.fingerprints, strict=True) if len(shared) else ()):
            is_shared = shared.take(shared.searchsorted(fingerprints), mode="clip") == fingerprints
            if is_shared.any():
                kept.append(np.frombuffer(zlib.decompress(batch), self.buffer.dtype).reshape(len(is_shared), -1))
                kept[-1] = kept[-1][is_shared]
        return np.concatenate(kept)

    def _candidates(self, cells: Ints) -> Iterator[Ints]:
        """The pairs of cuts with equal hashes, by groups of units to save memory. Later, cheaper units go first."""
        if not len(cells):
            return
        batches = [cells[start : start + self.batch_size] for start in range(0, len(cells), self.batch_size)]
        cut_counts = np.array([np.bitwise_count(batch & 3).sum(axis=0, dtype=np.int64) for batch in checked(batches)])
        bands = cut_counts.sum(axis=0).cumsum() // MAX_MATCHED_CUTS
        ends = [0, *(np.flatnonzero(np.diff(bands)) + 1).tolist(), len(bands)]
        for start, stop in reversed(list(pairwise(ends))):
            hashed = []
            for number, batch in enumerate(checked(batches)):
                hashed.append(np.empty((cut_counts[number, start:stop].sum(), 4), np.int64))
                patterns.hash_cuts(self.net, self.residues, batch, start, stop, hashed[-1])
                hashed[-1][:, FIRST] += number * self.batch_size
            yield _matched(np.concatenate(hashed))


def _matched(cuts: Ints) -> Ints:
    """The pairs of cuts with equal hashes and opposite sides. The hashes are in the column `SECOND`."""
    order = cuts[:, SECOND].argsort()
    hashes = cuts[order, SECOND]
    found = [np.empty((2, 0), np.int64)]
    # Equal hashes are now in runs, so compare places 1, 2, … apart until no run is that long.
    for distance in count(1):
        checkpoint()
        places = np.flatnonzero(hashes[distance:] == hashes[:-distance])
        if not len(places):
            break
        ends = (order[places], order[places + distance])
        found.append(np.array([np.maximum(*ends), np.minimum(*ends)]))
    others, own = np.concatenate(found, axis=1)
    order = own.argsort()
    pairs = cuts[own[order]]
    beyond = cuts[others[order]]
    pairs[:, SECOND] = beyond[:, FIRST]
    # In reverse order each cell begins with its last cut, so that `join` can reuse the polytope of the earlier ones.
    return np.asarray(pairs[pairs[:, FLAG] != beyond[:, FLAG]][::-1].copy())


def _cut(pattern: Ints, unit: int, flag: int) -> Cut:
    """The cut at the lower or the upper end of a unit's piece."""
    piece = int(pattern[unit]) >> 2
    return Cut(unit, piece - 1, 1) if flag == CUT_BELOW else Cut(unit, piece, -1)


def _subdomain(rebuilder: Rebuilder, pattern: Ints) -> Subdomain:
    """The cell of a pattern, with its exact forms."""
    codes = pattern.tolist()
    cuts = [
        _cut(pattern, unit, flag) for unit, code in enumerate(codes) for flag in (CUT_BELOW, CUT_ABOVE) if code & flag
    ]
    return rebuilder.forms_only([(code >> 2, code >> 2) for code in codes], cuts)


def _share_facet(first: Subdomain, second: Subdomain, cut: Cut) -> bool:
    own, others = (list(map(node.cut_form, node.cuts)) for node in (first, second))
    return share_facet(first.circuit.box, own, others, first.cut_form(cut))
