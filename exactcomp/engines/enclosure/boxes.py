"""Halving boxes, and choosing points in them."""

from collections.abc import Iterable
from random import Random

from gmpy2 import mpq

from exactcomp.core.box import Box, Point


def halves(box: Box, axis: int) -> tuple[Box, Box]:
    low, high = box[axis]
    middle = (low + high) / 2
    return (*box[:axis], (low, middle), *box[axis + 1 :]), (*box[:axis], (middle, high), *box[axis + 1 :])


def widest(box: Box, whole: Box, axes: Iterable[int]) -> int | None:
    """Of the given axes the one that has been halved least; None if the box is flat in all of them."""
    return max(
        (axis for axis in axes if box[axis][0] < box[axis][1]),
        key=lambda axis: (box[axis][1] - box[axis][0]) / (whole[axis][1] - whole[axis][0]),
        default=None,
    )


def inner_point(box: Box) -> Point:
    """A point near the centre but off the diagonals and the binary fractions, where kinks tend to lie."""
    return tuple(low + (high - low) * mpq(49 + 2 * (axis % 5), 107) for axis, (low, high) in enumerate(box))


def scattered_point(box: Box, rng: Random) -> Point:
    """A random inner point, with about half of its coordinates close to an end, where extremes tend to lie."""
    last = 2**31 - 2
    steps = (rng.choice([1, last]) if rng.random() < 0.5 else rng.randint(1, last) for _ in box)
    return tuple(low + (high - low) * mpq(step, last + 1) for step, (low, high) in zip(steps, box, strict=True))
