"""Walking SymPy expressions without recursion, and each shared part once."""

from collections.abc import Callable, Iterable, Sequence

import sympy


def arguments_of(expression: sympy.Basic) -> tuple[sympy.Basic, ...]:
    """Its `args`. A `CRootOf` is a leaf, as the variable of its polynomial is bound."""
    return () if type(expression) is sympy.CRootOf else expression.args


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
            stack += [(expression, True), *((argument, False) for argument in reversed(arguments_of(expression)))]
    return list(order)


def outermost_constants(
    roots: Sequence[sympy.Basic], variables: Iterable[sympy.Basic], is_wanted: Callable[[sympy.Basic], bool]
) -> list[sympy.Basic]:
    """The wanted parts that hold none of the variables, wherever they stand outside all other such parts."""
    order = postorder(roots)
    varying = set(variables)
    for part in order:
        if not varying.isdisjoint(arguments_of(part)):
            varying.add(part)
    found = []
    reached = set(roots)
    for part in filter(reached.__contains__, reversed(order)):
        if part not in varying and is_wanted(part):
            found.append(part)
        else:
            reached.update(arguments_of(part))
    return found


def written_size(roots: Sequence[sympy.Basic]) -> int:
    """The number of nodes of the expressions written out, in which a shared part counts each time."""
    sizes: dict[sympy.Basic, int] = {}
    for part in postorder(roots):
        sizes[part] = 1 + sum(sizes[argument] for argument in arguments_of(part))
    return sum(sizes[root] for root in roots)
