"""Members of the approximation classes for Theorem 2.15: series of sines that read s of many variables each."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import prod

import numpy as np
import sympy
from flint import arb
from numpy.typing import NDArray

import exactcomp as ec

CLASS_NORM = (
    r"The partial sum of $n$ terms has the complexity $(s + 1) n$, an error of at most height$/\gamma(N)$ for every "
    r"$N < (s + 1)(n + 1)$, and a regularizer of at most height times frequency. That bounds the norms of the class."
)


@dataclass(frozen=True)
class SineSeries:
    """v = Σ wₖ sin(k + ωₖuₖ) on [0, 1]^d, where uₖ is a product of s variables and Σ wₖ = height."""

    kind: str
    s: int
    d: int = 4
    alpha: int = 3
    height: int = 1
    frequency: int = 1

    def tail(self, terms: int) -> Fraction:
        """The sum of the weights after so many terms."""
        return Fraction(self.height, (terms + 1) ** self.alpha if self.kind == "algebraic" else self.alpha**terms)

    @property
    def growth(self) -> ec.growth.Growth:
        cost = self.s + 1
        if self.kind == "algebraic":
            return ec.growth.algebraic(self.alpha, Fraction(1, cost**self.alpha))
        return ec.growth.exponential(sympy.log(self.alpha) / cost, Fraction(1, self.alpha))

    @property
    def seminorm(self) -> int:
        """An upper bound on |v|."""
        return self.height * (1 + self.frequency)

    @property
    def norm(self) -> int:
        """An upper bound on ‖v‖."""
        return self.height + self.seminorm

    def term(self, k: int) -> tuple[Fraction, Fraction, list[int]]:
        """wₖ, ωₖ and the variables of uₖ."""
        omega = Fraction(self.frequency * k, (k + 1) * self.s)
        return self.tail(k - 1) - self.tail(k), omega, [(k * self.s + j) % self.d for j in range(self.s)]

    def partial_sum(self, terms: int) -> ec.Composition:
        weights, omegas, reads = zip(*map(self.term, range(1, terms + 1)), strict=True)
        products = ["*".join(f"x{j}" for j in variables) for variables in reads]
        sines = [f"sin({k} + {omega}*{u})" for k, (omega, u) in enumerate(zip(omegas, products, strict=True), 1)]
        return ec.affine([weights]) @ ec.factor(sines, inputs=[f"x{j}" for j in range(self.d)])

    def error(self, network: ec.Composition, eps: Fraction) -> arb:
        """|v − network| at the worst of 500 points. Floats choose the point, and balls enclose the error there."""
        terms = 1
        while self.tail(terms) > eps / 20:
            terms += 1
        points = _points(self.d)
        rough = np.zeros(len(points))
        for k in range(1, terms + 1):
            weight, omega, variables = self.term(k)
            rough += float(weight) * np.sin(k + float(omega) * points[:, variables].prod(axis=1))
        worst = list(map(Fraction, points[np.abs(rough - network.evaluate(points).ravel()).argmax()]))
        ball = ec.claims.ball
        value = ball(ec.Bounds(-self.tail(terms), self.tail(terms)))
        for k in range(1, terms + 1):
            weight, omega, variables = self.term(k)
            value += ball(weight) * ball(k + omega * prod(worst[j] for j in variables)).sin()
        return abs(value - ball(network(*worst)))


@cache
def _points(d: int) -> NDArray[np.float64]:
    return np.random.default_rng(d).integers(0, 2**12, (500, d), endpoint=True) / 2**12
