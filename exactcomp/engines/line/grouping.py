"""Index arithmetic on groups of array entries."""

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.rational_array import Indices

# Below this many entries a dict is quicker than NumPy's sort.
FEW = 200
# Not `as_integer_ratio`, which leaks its results in gmpy2 2.3.
_integer_pair = attrgetter("numerator", "denominator")


def ragged_range(counts: Indices) -> tuple[Indices, Indices]:
    """Each index i repeated counts[i] times, and beside it 0, 1, …, counts[i] − 1."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]


def run_starts(ordered: NDArray[Any]) -> Indices:
    """Where the runs of equal entries begin."""
    return np.concatenate([[True], ordered[1:] != ordered[:-1]]).nonzero()[0]


def label_columns(entries: NDArray[Any]) -> tuple[Indices, Indices]:
    """A label from 0 for each column, the same for equal columns, and for each label a column that has it."""
    size = entries.shape[1]
    if entries.dtype == object or size < FEW:
        seen: dict[Any, int] = {}
        # Hashing a rational takes a modular inverse; its two integers are three times quicker.
        rows = [map(_integer_pair, row) for row in entries.tolist()] if entries.dtype == object else entries.tolist()
        keys = rows[0] if len(rows) == 1 else zip(*rows, strict=True)
        labels = np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)
        chosen = np.empty(len(seen), dtype=np.intp)
        chosen[labels] = np.arange(size)
        return labels, chosen
    return sorted_labels(entries)


def sorted_labels(entries: NDArray[Any]) -> tuple[Indices, Indices]:
    """As `label_columns`, with labels in the order of the columns."""
    order = entries[0].argsort(kind="stable") if len(entries) == 1 else np.lexsort(entries)
    ordered = entries.take(order, 1)
    differs = ordered[:, 1:] != ordered[:, :-1]
    is_new = np.empty(len(order), dtype=bool)
    is_new[0], is_new[1:] = False, differs[0] if len(entries) == 1 else differs.any(axis=0)
    labels = np.empty(len(order), dtype=np.intp)
    labels[order] = is_new.cumsum()
    is_new[0] = True
    return labels, order[is_new]
