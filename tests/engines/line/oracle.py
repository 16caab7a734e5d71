"""A slow, plain reference: functions of one input as full lists of pieces in Fractions, and random ones to try."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import ceil, floor

from hypothesis import strategies as st

import exactcomp as ec


@dataclass
class Plain:
    """A function as a callable, and a set of points between which it is affine."""

    at: object
    breaks: list

    def pieces(self):
        """(start, end, slope, offset) for each interval between breaks."""
        found = []
        for a, b in pairwise(self.breaks):
            p, q = (2 * a + b) / 3, (a + 2 * b) / 3
            slope = (self.at(q) - self.at(p)) / (q - p)
            found.append((a, b, slope, self.at(p) - slope * p))
        return found

    def maximal_pieces(self):
        joined = []
        for a, b, slope, offset in self.pieces():
            start = joined.pop()[0] if joined and joined[-1][2:] == (slope, offset) else a
            joined.append((start, b, slope, offset))
        return joined

    def then(self, outer, knots_between):
        breaks = set(self.breaks)
        for a, b, slope, offset in self.pieces():
            low, high = sorted((slope * a + offset, slope * b + offset))
            breaks.update((knot - offset) / slope for knot in knots_between(low, high) if low < knot < high)
        return Plain(_remembered(lambda x: outer(self.at(x))), sorted(breaks))

    def joined(self, other, operation):
        return Plain(_remembered(lambda x: operation(self.at(x), other.at(x))), sorted({*self.breaks, *other.breaks}))

    def inner(self, other):
        both = sorted({*self.breaks, *other.breaks})
        total = Fraction(0)
        for (a, b, s, o), (_, _, t, p) in zip(
            Plain(self.at, both).pieces(), Plain(other.at, both).pieces(), strict=True
        ):
            total += s * t * (b**3 - a**3) / 3 + (s * p + t * o) * (b**2 - a**2) / 2 + o * p * (b - a)
        return total

    def integral(self):
        return self.inner(Plain(lambda x: Fraction(1), self.breaks))

    def limits(self):
        return [slope * x + offset for a, b, slope, offset in self.pieces() for x in (a, b)]

    def lipschitz(self):
        """None across a jump."""
        limits = self.limits()
        return None if limits[1:-1:2] != limits[2::2] else max(abs(piece[2]) for piece in self.pieces())


def _remembered(function):
    values = {}
    return lambda x: values[x] if x in values else values.setdefault(x, function(x))


def interpolated(xs, ys):
    def at(x):
        for (a, b), (c, d) in zip(pairwise(xs), pairwise(ys), strict=True):
            if a <= x <= b:
                return c + (d - c) * (x - a) / (b - a)
        return ys[0] if x < xs[0] else ys[-1]

    return at


# Few distinct numbers make ties, flat pieces and kinks on end points common.
SMALL = st.builds(Fraction, st.integers(-4, 4), st.sampled_from([1, 2, 3, 4]))
# These straddle the point at which machine integers overflow.
HUGE = st.one_of(
    SMALL,
    st.builds(
        lambda a, bits, d: a + Fraction(1, 2**bits + d),
        SMALL,
        st.sampled_from([15, 20, 30, 31, 61, 62, 63]),
        st.integers(-1, 1),
    ),
    st.builds(
        lambda a, bits, d: a * (2**bits + d), SMALL, st.sampled_from([30, 31, 59, 60, 61, 62]), st.integers(-1, 1)
    ),
)

_CONTINUOUS = {
    "Max(x, 0)": (lambda x: max(x, Fraction(0)), lambda *_: [0]),
    "Abs(x)": (abs, lambda *_: [0]),
    "Min(2*x, 2 - 2*x)": (lambda x: min(2 * x, 2 - 2 * x), lambda *_: [Fraction(1, 2)]),
}
_JUMPING = {
    "sign(x)": (lambda x: Fraction((x > 0) - (x < 0)), lambda *_: [0]),
    "Piecewise((x, x < 1), (5, Eq(x, 1)), (2 - x, True))": (
        lambda x: x if x < 1 else Fraction(5) if x == 1 else 2 - x,
        lambda *_: [1],
    ),
    "floor(Min(Max(x, -3), 3))": (lambda x: Fraction(floor(min(max(x, -3), 3))), lambda *_: range(-3, 4)),
    "Min(Max(x, -2), 2) - ceiling(Min(Max(x, -2), 2))": (
        lambda x: Fraction(min(max(x, -2), 2)) - ceil(min(max(x, -2), 2)),
        lambda *_: range(-2, 3),
    ),
}
_FACTORS = {text: ec.factor(text) for text in [*_CONTINUOUS, *_JUMPING]}


@st.composite
def random_dags(draw, numbers=SMALL, jumps=True, steps=8):
    """A box, and a list of (composition, Plain), each built from earlier ones."""
    box = tuple(sorted(draw(st.lists(numbers, min_size=2, max_size=2, unique=True))))
    made = [(ec.affine([[1]]), Plain(lambda x: x, list(box)))]
    named = _CONTINUOUS | _JUMPING if jumps else _CONTINUOUS

    def pick():
        return made[-draw(st.one_of(st.just(1), st.integers(1, len(made))))]

    for _ in range(draw(st.integers(2, steps))):
        kind = draw(st.sampled_from(["table", "table", "named", "named", "sum", "sum", "max", *["gate"] * jumps]))
        (F, f), (G, g) = pick(), pick()
        if kind == "table":
            xs = sorted(draw(st.lists(numbers, min_size=2, max_size=5, unique=True)))
            ys = [draw(numbers) for _ in xs]
            made.append((ec.interpolant(xs, ys) @ F, f.then(interpolated(xs, ys), lambda *_, xs=xs: xs)))
        elif kind == "named":
            text = draw(st.sampled_from(list(named)))
            made.append((_FACTORS[text] @ F, f.then(*named[text])))
        elif kind == "sum":
            a, b, c = draw(numbers), draw(numbers), draw(numbers)
            made.append((a * F + b * G + c, f.joined(g, lambda u, v, a=a, b=b, c=c: a * u + b * v + c)))
        elif kind == "max":
            gap = f.joined(g, lambda u, v: u - v).then(abs, lambda *_: [0])
            made.append((ec.factor("Max(u, v)") @ ec.stack(F, G), Plain(f.joined(g, max).at, gap.breaks)))
        else:
            sign = _FACTORS["sign(x)"] @ F
            made.append(
                (
                    sign * G if draw(st.booleans()) else G * sign,
                    f.then(*_JUMPING["sign(x)"]).joined(g, lambda u, v: u * v),
                )
            )
    return box, made
