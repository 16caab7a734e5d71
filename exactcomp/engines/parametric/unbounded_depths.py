"""A symbolic depth on an unbounded interval, if the first step is constant far out, as a hat or an interpolant is.

The values that enter the first loop are then constant outside a bounded *window* (`line.unbounded`), and so is the
function, at every depth. The window reaches one unit into each constant tail, so it has the same extrema, slopes and
pieces as the whole interval. An integral over that unit is the integrand's value on the tail. Unless that is 0, the
whole integral is infinite.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy

from exactcomp.core.errors import DivergenceError, NotExactError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.parameters import known_sign
from exactcomp.engines.line.unbounded import Tails
from exactcomp.engines.parametric.depths import DepthTask
from exactcomp.engines.parametric.task import Side
from exactcomp.engines.parametric.unbounded import UnboundedTask
from exactcomp.engines.transfer.stages import Staging


@dataclass(frozen=True)
class _WindowTask(DepthTask):
    """The one free input ranges over the `window`."""

    window: Side = (ZERO, ONE)

    @cached_property
    def box(self) -> tuple[Side, ...]:
        return (self.window,)


class UnboundedDepthTask(UnboundedTask):
    """Puts each question to a `DepthTask` on the window."""

    def attempt(self, question: str, *arguments: Any) -> Any:
        ((low, high),) = self._first_tails().window
        inside = self._on((low, high)).ask(question, *arguments)
        if question != "integrals" and (question != "norm" or arguments == ("inf",)):
            return inside
        last_units = [(low, low + 1) if direction < 0 else (high - 1, high) for direction in self.directions]
        levels = [self._on(unit).ask(question, *arguments) for unit in last_units]
        return _improper(inside, *levels) if question == "norm" else list(map(_improper, inside, *levels))

    def _on(self, window: Side) -> DepthTask:
        return _WindowTask(self.dag, self.ends, self.field, self.budget, window=window)

    def _first_tails(self) -> Tails:
        """The tails of all the values that are live before the first loop."""
        depth = DepthTask(self.dag, self.ends, self.field, self.budget).depth
        start = replace(self, dag=Staging(self.dag, depth, "loop last").dags[0])
        tails = start.tails(start.circuit)
        if not all(isinstance(tail, tuple) and len(tail) <= 1 for end in tails.ends for tail in end):
            raise NotExactError(
                "on an unbounded interval an iterate needs a first step that is constant far out, as Max(0, tent) is; "
                "give a bounded box, or choose a small depth with F.subs"
            )
        return tails


def _improper(inside: sympy.Expr, *levels: sympy.Expr) -> sympy.Expr:
    """An integral, from that over the window and the integrand's constant values beyond it."""
    signs = set(map(known_sign, levels)) - {0}
    if None in signs:
        raise NotExactError(
            "cannot show that the function is 0 far out, or has one sign there, at all depths; give a bounded box"
        )
    if len(signs) > 1:
        raise DivergenceError
    return signs.pop() * sympy.oo if signs else inside
