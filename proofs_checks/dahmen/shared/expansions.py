"""Fields Σ yⱼωⱼa°ⱼ(t, x) that are affine in y, with the constants of (3.9) and (3.10)."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import CLAMP, WINDOW, Field, Pair, clamp, field, vector, wave

Terms = Sequence[Pair]


@dataclass(frozen=True)
class AffineField:
    """The field with the given pairs (ωⱼ, a°ⱼ), as text."""

    terms: Terms

    @property
    def weights(self) -> list[Expr]:
        return [Rational(weight) for weight, _ in self.terms]

    @property
    def profiles(self) -> list[Field]:
        return [field(profile) for _, profile in self.terms]

    @property
    def text(self) -> str:
        columns = [
            [f"y{j}*({weight})*({part})" for part in profile.split(";")]
            for j, (weight, profile) in enumerate(self.terms, 1)
        ]
        return ";".join(map(" + ".join, zip(*columns, strict=True)))

    @property
    def field(self) -> Field:
        return field(self.text)

    @property
    def total_weight(self) -> Expr:
        """|ω|₁."""
        return sum(self.weights)

    @property
    def profile_bound(self) -> Expr:
        """A°."""
        return max(profile.supremum for profile in self.profiles)

    @property
    def profile_lipschitz(self) -> Expr:
        """Λ."""
        return max(profile.space_lipschitz for profile in self.profiles)

    @property
    def speed(self) -> Expr:
        """A = |ω|₁A°, which must be at least 1 by (3.16)."""
        speed = self.total_weight * self.profile_bound
        ec.assume(speed >= 1, label="A ≥ 1, by (3.16)")
        return speed

    @property
    def lipschitz(self) -> Expr:
        """L = A + Λ|ω|₁."""
        return self.speed + self.profile_lipschitz * self.total_weight

    @property
    def step(self) -> Expr:
        """The macro step of section 6.4, where L stands for ‖a‖ in (6.6)."""
        return 1 / (2 * self.lipschitz)

    @property
    def box(self) -> list[tuple[int, int]]:
        """The box of (x…, y…) on which constants are measured."""
        return [*[WINDOW] * self.profiles[0].dimension, *[(-1, 1)] * len(self.terms)]

    def factors(self, y_scale: Expr, scales: Sequence[Expr]) -> tuple[ec.Composition, ec.Composition]:
        """g¹ = (y_scale·y, scaleⱼ·a°ⱼ) and the bilinear g² of the field at t = 0. In (3.14) the scales are 1 and ω."""
        m = self.profiles[0].dimension
        t, *inputs = self.field.function.symbols
        y = inputs[m:]
        profiles = [vector(profile.function.to_sympy()) for profile in self.profiles]
        values = [scale * part.subs(t, 0) for scale, parts in zip(scales, profiles, strict=True) for part in parts]
        first = ec.factor([*(y_scale * parameter for parameter in y), *values], inputs=inputs)
        r = sympy.symbols(f"r:{len(values)}")
        gains = [weight / (scale * y_scale) for weight, scale in zip(self.weights, scales, strict=True)]
        sums = [sum(gain * y[j] * r[m * j + axis] for j, gain in enumerate(gains)) for axis in range(m)]
        return first, ec.factor(sums, inputs=[*y, *r])

    def implanted(self, delta: Expr, added_slope: Expr) -> Field:
        """The field whose profiles are networks within δ of the a°ⱼ, and steeper by `added_slope` near x = 0.

        With no added slope they are off by the constant δ.
        """
        error = f"({delta})*{clamp(f'({added_slope / delta})*x1')}" if added_slope else f"({delta})"
        moved = [";".join(f"{part} + {error}" for part in profile.split(";")) for _, profile in self.terms]
        return AffineField([(weight, profile) for (weight, _), profile in zip(self.terms, moved, strict=True)]).field


UNIT_DRIFT = [("1", "1")]
GENTLE = [("1", clamp("x1/4"))]
TWO_TERMS = [("1/2", CLAMP), ("1/2", wave("x1"))]
CROSSED = [("1", "1; 0"), ("1", "0; 1")]

# Weights far from 1, small and large Λ, several parameters, time dependence and two dimensions.
EXPANSIONS: list[Terms] = [
    UNIT_DRIFT,
    GENTLE,
    [("1", CLAMP)],
    [("1", clamp("15*x1"))],
    [("64", f"{clamp('64*x1')}/64")],
    [("1/8", f"8*{CLAMP}")],
    TWO_TERMS,
    [("2", CLAMP), ("1", "1"), ("1/4", f"2*{wave('4*t')} - 1")],
    CROSSED,
    [("1", f"{clamp('x2')}; {clamp('x1')}"), ("1/2", f"1; -{clamp('2*x2')}")],
]
