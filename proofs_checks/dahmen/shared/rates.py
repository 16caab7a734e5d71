"""Judging a bound with an unnamed constant, by how the constant that it needs moves along a range.

No finite range refutes such a bound. A constant that grows leaves the claim undecided, and catches a mutant.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import sympy
from sympy import Expr

import exactcomp as ec

Comparison = ec.claims.Comparison
# Whole numbers of steps, sweeps and cells move the constant by up to this factor. Over three decades of ε it admits
# an order that is worse by 1/10.
GROWTH_ALLOWED = 2
GROWTH_SCOPE = "along each range the constant that the bound needs may at most double"


def bounded_growth(quantity: str, samples: Mapping[Any, tuple[Any, Any]]) -> list[Comparison]:
    """computed ≲ rate as one quantity varies, from a pair (computed, rate) of positive numbers for each of its values.

    The values come in the order in which the bound is at stake, such as ε falling. The first comparison reports the
    constant that is needed. The second is of the two values between which that constant grows most.
    """
    ball = ec.claims.ball
    needed = {value: ball(computed) / ball(rate) for value, (computed, rate) in samples.items()}
    largest = max(needed, key=lambda value: needed[value].mid())
    early, late = max(combinations(needed, 2), key=lambda pair: (needed[pair[1]] / needed[pair[0]]).mid())
    label = f"growth of the constant from {quantity} = {early} to {late}"
    return [
        ec.claims.up_to_constant(*samples[largest], label=f"at {quantity} = {largest}"),
        ec.claims.up_to_constant(needed[late] / needed[early], 1, cap=GROWTH_ALLOWED, label=label),
    ]


def reaches(error: Any, tolerance: Any, label: str = "error") -> Comparison:
    """error ≤ tolerance for one construction, whose failure refutes no claim that some construction exists."""
    return ec.claims.up_to_constant(error, tolerance, cap=1, label=label)


def log2(number: Expr) -> Expr:
    return sympy.log(number) / sympy.log(2)
