"""One object for all equal tables, so that a builder sees which nodes are equal."""

from exactcomp.core.budget import checked
from exactcomp.core.table import Table

# Equal tables are recognised up to this length. Hashing a longer one takes long and cannot be interrupted.
COMPARED_KNOTS = 20_000


class CanonicalTables(dict[Table, Table]):
    """For each table the first that was seen of the same function, without idle knots."""

    def __init__(self) -> None:
        self._by_numbers: dict[object, Table] = {}

    def __missing__(self, table: Table) -> Table:
        minimal = without_idle_knots(table)
        if len(minimal.knots) <= COMPARED_KNOTS:
            minimal = self._by_numbers.setdefault(tuple(map(tuple, minimal.lists)), minimal)
        self[table] = minimal
        return minimal


def without_idle_knots(table: Table) -> Table:
    """The same function, with only the knots at which it bends or jumps."""
    knots, slopes, offsets, values = table.lists
    kept = [
        i
        for i, knot in checked(enumerate(knots), 1000)
        if slopes[i] != slopes[i + 1] or offsets[i] != offsets[i + 1] or slopes[i] * knot + offsets[i] != values[i]
    ]
    if len(kept) == len(knots):
        return table
    pieces = [*kept, len(knots)]
    return Table.from_lists(
        [knots[i] for i in kept], [slopes[i] for i in pieces], [offsets[i] for i in pieces], [values[i] for i in kept]
    )
