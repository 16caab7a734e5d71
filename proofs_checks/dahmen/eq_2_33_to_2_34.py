"""(2.33) and (2.34): Theorem 2.15 for algebraic and exponential growth."""

from collections.abc import Iterator

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth
from proofs_checks.dahmen.theorem_2_15 import printed_rate

POSITIVE = ec.claims.POSITIVE


@ec.claim(
    "dahmen.eq-2.33",
    r"The inverse of $C r^\alpha$ is $C^{-1/\alpha} s^{1/\alpha}$, and that of $C e^{\alpha r}$ is "
    r"$\frac{1}{\alpha} \ln (s / C)$",
    alpha=POSITIVE,
    C=POSITIVE,
    s=POSITIVE,
    instances=[{"alpha": 2, "C": 4, "s": 9}],
    mutant={"sign": 1},
)
def inverses(alpha: sympy.Expr, C: sympy.Expr, s: sympy.Expr, sign: int = -1) -> Iterator[ec.claims.Comparison]:
    alpha, C, s = map(sympy.S, (alpha, C, s))
    yield ec.equals(ec.growth.algebraic(alpha, C)(C ** (sign / alpha) * s ** (1 / alpha)), s, label="algebraic")
    yield ec.equals(ec.growth.exponential(alpha, C)(sympy.log(s / C) / alpha), s, label="exponential")


@ec.claim(
    "dahmen.eq-2.34.exponent",
    r"For algebraic growth, (2.30) without its logarithm grows like $\varepsilon^{-(s(\alpha + 1) + 1)/\alpha}$",
    alpha=POSITIVE,
    s=POSITIVE,
    depends_on=["dahmen.eq-2.33"],
    mutant={"summand": 0},
)
def exponent(alpha: sympy.Expr, s: sympy.Expr, summand: int = 1) -> ec.claims.Comparison:
    eps = sympy.Symbol("epsilon", positive=True)
    rate = eps**-s * ec.growth.algebraic(alpha).inverse(2 / eps) ** (s + 1)
    computed = -eps * sympy.expand_log(sympy.log(rate)).diff(eps)
    return ec.equals(sympy.expand(computed), (s * (alpha + 1) + summand) / alpha)


@ec.claim(
    "dahmen.eq-2.34",
    r"(2.30) is $\lesssim \|v\|^s (|v|^s / \varepsilon)^{(s(\alpha + 1) + 1)/\alpha} |\log_2 (|v| / \varepsilon)|$ for "
    r"algebraic growth, and $\lesssim (\|v\| / \varepsilon)^s |\ln (|v| / \varepsilon)|^{1+s} "
    r"|\ln \ln (|v| / \varepsilon)|$ for exponential growth",
    kind=["algebraic", "exponential"],
    s=[1, 2],
    alpha=[1, 3],
    seminorm=[1, 5],
    scope=f"ε from 10⁻⁴ to 10⁻¹⁰⁰, s ≤ 2, α = 1 and 3, and seminorms 1 and 5; {GROWTH_SCOPE}",
    hypotheses="the seminorm is at least 1, as every regularizer (2.17) is",
    depends_on=["dahmen.theorem-2.15", "dahmen.eq-2.33", "dahmen.eq-2.34.exponent"],
    mutant={"summand": 0},
)
def special_rates(kind: str, s: int, alpha: int, seminorm: int, summand: int = 1) -> list[ec.claims.Comparison]:
    growth = getattr(ec.growth, kind)(alpha)
    norm = sympy.S(seminorm + 1)
    samples = {}
    for digits in (4, 20, 100):
        eps = sympy.Rational(1, 10**digits)
        logarithm = sympy.log(seminorm / eps)
        if kind == "algebraic":
            power = sympy.Rational(s * (alpha + 1) + summand, alpha)
            claimed = norm**s * (seminorm**s / eps) ** power * logarithm / sympy.log(2)
        else:
            claimed = (norm / eps) ** s * logarithm ** (summand + s) * sympy.log(logarithm)
        samples[f"1e-{digits}"] = printed_rate(growth, norm, sympy.S(seminorm), eps, s), claimed
    return bounded_growth("ε", samples)
