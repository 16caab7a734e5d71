"""Taking a common irrational factor out of a formula, so that what is left is rational."""

import sympy

from exactcomp.core.balls import is_shown_real, order
from exactcomp.core.constants import times
from exactcomp.core.errors import NotExactError
from exactcomp.core.formulas.sympy_nodes import is_constant, product, total
from exactcomp.core.subexpressions import postorder

_NONSMOOTH = (sympy.Min, sympy.Max, sympy.Abs, sympy.sign, sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod)


def split_scale(expressions: list[sympy.Expr]) -> tuple[sympy.Expr, list[sympy.Expr]]:
    """The one irrational number that multiplies every term of every output, if there is one, and what is left."""
    scales = set()
    rests = []
    for expression in expressions:
        terms = []
        for term in sympy.Add.make_args(expression):
            parts = sympy.Mul.make_args(term)
            irrational = [part for part in parts if not part.is_Number and is_constant(part)]
            if parts[0] != 0:
                scales.add(times(*irrational))
                if not irrational or len(scales) > 1:
                    return sympy.S.One, expressions
            terms.append(product(part for part in parts if part not in irrational))
        rests.append(total(terms))
    scale = scales.pop() if scales else sympy.S.One
    return (scale, rests) if _is_scale(scale) else (sympy.S.One, expressions)


def _is_scale(number: sympy.Expr) -> bool:
    # An unevaluated constant such as Max(1, 2) or 1 + 1 is no scale: lowering works it out.
    parts = postorder([number])
    is_rational = all(part.is_Number or part.is_Add or part.is_Mul or _is_whole_power(part) for part in parts)
    if is_rational or any(isinstance(part, _NONSMOOTH) for part in parts):
        return False
    try:
        return is_shown_real(number) and bool(order(number, 0))
    except NotExactError:
        return False


def _is_whole_power(part: sympy.Basic) -> bool:
    return bool(part.is_Pow and part.exp.is_Integer)
