"""Index arithmetic on groups of array entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.budget import checkpoint
from exactcomp.core.rational_array import Indices, RationalArray
from exactcomp.engines.line.tuning import FEW_ENTRIES, FEW_RATIONALS


def ragged_range(counts: Indices) -> tuple[Indices, Indices]:
    """Each index i repeated counts[i] times, and beside it 0, 1, …, counts[i] − 1."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]


def run_starts(ordered: NDArray[Any]) -> Indices:
    """Where the runs of equal entries begin."""
    return np.concatenate([[True], ordered[1:] != ordered[:-1]]).nonzero()[0]


def ranks(entries: NDArray[Any]) -> NDArray[np.int64]:
    """Machine integers that compare with each other as the entries do.

    Rounding never reverses an order, so rationals are compared only where their floats are equal.
    """
    if entries.dtype != object:
        return entries
    exact = entries.ravel()
    near = RationalArray(exact).floats()
    if len(near) > FEW_ENTRIES:
        checkpoint()
    order = near.argsort()
    near = near[order]
    ties = (near[1:] == near[:-1]).nonzero()[0]
    differs = exact[order[ties]] != exact[order[ties + 1]]
    if differs.any():
        doubtful = np.isin(near, near[ties[differs]]).nonzero()[0]
        order[doubtful] = order[doubtful[exact[order[doubtful]].argsort(kind="stable")]]
        differs = exact[order[ties]] != exact[order[ties + 1]]
    rises = np.ones(len(order), dtype=np.int64)
    rises[ties + 1] = differs
    result = np.empty_like(rises)
    result[order] = rises.cumsum()
    return result.reshape(entries.shape)


def label_columns(entries: NDArray[Any]) -> tuple[Indices, Indices]:
    """A label from 0 for each column, the same for equal columns, and for each label a column that has it."""
    size = entries.shape[1]
    if entries.dtype == object and entries.size > FEW_RATIONALS:
        entries = ranks(entries)
    if size < FEW_ENTRIES:
        seen: dict[Any, int] = {}
        keys = entries[0].tolist() if len(entries) == 1 else zip(*entries.tolist(), strict=True)
        labels = np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)
        chosen = np.empty(len(seen), dtype=np.intp)
        chosen[labels] = np.arange(size)
        return labels, chosen
    return sorted_labels(entries)


def identities(entries: NDArray[np.object_]) -> Indices:
    """The `id` of each entry. Long numbers that are the very same object need to be worked on only once."""
    return np.fromiter(map(id, entries.flat), np.intp, entries.size).reshape(entries.shape)


def sorted_labels(entries: NDArray[Any]) -> tuple[Indices, Indices]:
    """As `label_columns` for integers. The labels follow the columns' lexicographic order, last row first."""
    order = entries[0].argsort(kind="stable") if len(entries) == 1 else np.lexsort(entries)
    if len(order) > FEW_ENTRIES:
        checkpoint()
    ordered = entries.take(order, 1)
    differs = ordered[:, 1:] != ordered[:, :-1]
    is_new = np.empty(len(order), dtype=bool)
    is_new[0] = False
    is_new[1:] = differs[0] if len(entries) == 1 else differs.any(axis=0)
    labels = np.empty(len(order), dtype=np.intp)
    labels[order] = is_new.cumsum()
    is_new[0] = True
    return labels, order[is_new]
