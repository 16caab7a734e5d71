"""Walking SymPy expressions without recursion, and each shared part once."""

from collections.abc import Iterable

import sympy


def postorder(roots: Iterable[sympy.Basic]) -> list[sympy.Basic]:
    """Each distinct subexpression once, after its arguments."""
    order: dict[sympy.Basic, None] = {}
    seen = set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        expression, is_expanded = stack.pop()
        if is_expanded:
            order[expression] = None
        elif id(expression) not in seen:
            seen.add(id(expression))
            stack += [(expression, True), *((argument, False) for argument in reversed(expression.args))]
    return list(order)
