"""The 2-norm of a matrix of intervals."""

import numpy as np
from flint import fmpq_mat
from gmpy2 import mpq

from exactcomp.core.numbers import ZERO, from_flint, to_flint
from exactcomp.intervals.rational import INF, ROOT, Interval, Rounding, is_bounded, magnitude


def spectral_norm(entries: list[Interval], rows: int, rounding: Rounding) -> Interval:
    """Bounds on the 2-norm of every matrix within the entries, which come row by row."""
    if not all(map(is_bounded, entries)):
        return ZERO, INF
    least, most = _of_rationals([(low + high) / 2 for low, high in entries], rows, rounding)
    spread = rounding.image(ROOT, (ZERO, sum((high - low) ** 2 for low, high in entries) / 4))[1]
    if spread > most / 2**40:
        return max(least - spread, ZERO), min(
            most + spread, _of_rationals(list(map(magnitude, entries)), rows, rounding)[1]
        )
    return max(least - spread, ZERO), most + spread


def _of_rationals(entries: list[mpq], rows: int, rounding: Rounding) -> Interval:
    """Floats propose the singular vectors U; Gershgorin's discs of UᵀAAᵀU and UᵀU then bound the norm exactly."""
    scale = max(map(abs, entries))
    if not scale:
        return ZERO, ZERO
    floats = np.array([float(entry / scale) for entry in entries]).reshape(rows, -1)
    basis = _matrix(list(map(mpq, np.linalg.eigh(floats @ floats.T)[1].T.ravel().tolist())), rows)
    image = basis * _matrix(entries, rows)
    gram, overlaps = (
        [[from_flint(entry) for entry in row] for row in (part * part.transpose()).tolist()] for part in (image, basis)
    )
    shortest = min(2 * row[index] - sum(map(abs, row)) for index, row in enumerate(overlaps))
    most = max(sum(map(abs, row)) for row in gram) / shortest if shortest > 0 else INF
    return rounding.image(ROOT, (gram[-1][-1] / overlaps[-1][-1], most))


def _matrix(entries: list[mpq], rows: int) -> fmpq_mat:
    return fmpq_mat(rows, len(entries) // rows, [to_flint(x) for x in entries])
