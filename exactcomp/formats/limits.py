"""How large a network in a file may be. A few bytes can declare any size."""

import math
from collections.abc import Sequence

from exactcomp.core.errors import LimitError

MAX_WEIGHTS = 40_000_000
MAX_INPUTS = 10_000_000


def require_size(shape: Sequence[int], limit: int = MAX_WEIGHTS) -> None:
    if (size := math.prod(map(int, shape))) > limit:
        raise LimitError(f"written out, it has {size:,} entries or weights; the limit is {limit:,}")
