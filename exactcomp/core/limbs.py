"""The exact product of a matrix of floats and a vector of long integers.

Both are cut into limbs of 16 bits. Products of limbs and their sums are integers below 2⁵³, so ordinary products of
float matrices give them without any rounding (the error-free splitting of Ozaki, Ogita, Oishi and Rump).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.table import Floats

Integers = NDArray[np.object_]
LIMB_BITS = 16
BASE = 2**LIMB_BITS
MAX_COLUMNS = 2 ** (53 - 2 * LIMB_BITS)
# The limbs that a carry of 64 bits may add to a sum.
CARRY_LIMBS = 4
# The rows are taken in blocks of about this many products of limbs.
BLOCK_WORK = 500_000


def exact_product(matrix: Any, vector: Integers) -> tuple[Integers, int]:
    """The numerators of matrix·vector, and their common denominator.

    The matrix is a NumPy array or SciPy's CSR array. It has at most `MAX_COLUMNS`, and entries of size below `BASE`.
    """
    # After a ReLU, about half of the vector is 0.
    nonzero = np.flatnonzero(vector)
    matrix = matrix[:, nonzero]
    count = matrix.shape[0]
    if not matrix.size:
        return np.zeros(count, object), 1
    limbs = _limbs_of(vector[nonzero])
    height = 1 + BLOCK_WORK * count // (matrix.size * limbs.shape[1])
    blocks = [_block_product(matrix[start : start + height], limbs) for start in range(0, count, height)]
    bits = max(own for _, own in blocks)
    return np.concatenate([part if own == bits else part << (bits - own) for part, own in blocks]), 1 << bits


def _limbs_of(vector: Integers) -> Floats:
    """A row for each integer, in two's complement with the lowest limb first. Only the last limb has a sign."""
    length = max(map(int.bit_length, vector)) // LIMB_BITS + 1
    data = b"".join([number.to_bytes(2 * length, "little", signed=True) for number in checked(vector, 4096)])
    limbs = np.frombuffer(data, "<u2").reshape(-1, length).astype(np.float64)
    limbs[:, -1] = np.frombuffer(data, "<i2")[length - 1 :: length]
    return limbs


def _block_product(matrix: Any, limbs: Floats) -> tuple[Integers, int]:
    """The product times a power of two, and the exponent of that power."""
    products = list(_products_by_limb(matrix, limbs))
    length = limbs.shape[1]
    sums = np.zeros((length + len(products) + CARRY_LIMBS, matrix.shape[0]), np.int64)
    for place, product in enumerate(reversed(products)):
        if product is not None:
            sums[place : place + length] += product.T.astype(np.int64)
    for place in checked(range(len(sums) - 1), 256):
        sums[place + 1] += sums[place] >> LIMB_BITS
    rows = np.ascontiguousarray(sums.T, "<u2").view(f"V{2 * len(sums)}").ravel().tolist()
    numbers = [int.from_bytes(row, "little", signed=True) for row in rows]
    return np.array(numbers, object), LIMB_BITS * (len(products) - 1)


def _products_by_limb(matrix: Any, limbs: Floats) -> Iterator[Floats | None]:
    """The product with the matrix's whole part, and then with each limb of its fraction. None stands for zeros."""
    part = matrix.copy()
    is_dense = isinstance(part, np.ndarray)
    rest = np.copy(part if is_dense else part.data)
    while True:
        checkpoint()
        digits = np.trunc(rest, out=part if is_dense else part.data)
        yield part @ limbs if (digits != 0).any() else None
        rest -= digits
        if not (remaining := np.count_nonzero(rest != 0)):
            return
        rest *= BASE
        if not is_dense and 2 * remaining < len(rest):  # only the smallest entries have limbs this far down
            part.data = rest
            part.eliminate_zeros()
            rest = part.data.copy()
