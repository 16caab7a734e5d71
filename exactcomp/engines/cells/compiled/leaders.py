"""Disjoint sets as an array in which each member points toward its set's leader. Numba can compile this too."""

from exactcomp.engines.cells.compiled.arrays import Ints


def leader(leaders: Ints, member: int) -> int:
    while leaders[member] != member:
        leaders[member] = leaders[leaders[member]]
        member = leaders[member]
    return member
