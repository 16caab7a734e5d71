"""Dahmen's regularizers of a representation, and the table of its factors."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import sympy

from exactcomp.core.balls import approximation, by_value, compare, sign
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, TOLERANCE, Budget, Exhausted
from exactcomp.core.composition import Composition
from exactcomp.core.constants import absolute
from exactcomp.core.display import renderer
from exactcomp.core.domain import Domain
from exactcomp.core.errors import require_among
from exactcomp.core.factors import Factor
from exactcomp.core.layering import chain_of
from exactcomp.core.numbers import ONE, Number, scaled
from exactcomp.intervals.rational import Interval, as_sympy, product, rounding
from exactcomp.measures.chain import Chain, greatest
from exactcomp.measures.complexity import complexity, sparsity
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import ANY_SIZE, prepare

KINDS = ("full", "printed", "weak")
Sides = tuple[tuple[sympy.Expr, sympy.Expr], ...]


class FactorRow(NamedTuple):
    """One factor g of `F.layered()`, measured in the max-norm on its `box`.

    `range` is the least box that holds g's values there, and is the next factor's `box`; ends that are not rational
    are rounded outward. `tail` is the Lipschitz constant on it of all the factors after g, and 1 for the last.
    """

    inputs: int
    outputs: int
    sparsity: int
    cost: int
    box: Sides
    range: Sides
    sup_norm: Bounds
    lipschitz: Bounds
    tail: Bounds


@dataclass(frozen=True, repr=False)
class FactorTable:
    """The `rows`, innermost first; the `lipschitz` constant of the whole; and the `product` of the factors' ones."""

    rows: tuple[FactorRow, ...]
    lipschitz: Bounds
    product: Bounds

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> FactorRow:
        return self.rows[index]

    def __iter__(self) -> Iterator[FactorRow]:
        return iter(self.rows)

    def regularizer(self, kind: str = "full") -> Bounds:
        """What `ec.regularizer` gives, read from this table."""
        norms = [bounds for row in self.rows for bounds in (row.sup_norm, row.lipschitz)]
        tails = [self.lipschitz, *(row.tail for row in self.rows)]
        return greatest_of([*norms, *tails[_first_tail(kind, len(self)) :]])

    def to_json(self) -> list[dict[str, Any]]:
        return [row._asdict() for row in self.rows]

    def cells(self, most: int = 12) -> list[list[str]]:
        """The headings and the rows as text. Of more than `most` rows, the middle ones are left out."""
        shown = list(enumerate(self.rows, 1))
        kept = shown if len(shown) <= most else shown[: most // 2] + shown[-(most // 2) :]
        lines = [_cells(*pair) for pair in kept]
        if len(shown) > most:
            lines.insert(most // 2, ["…", *[""] * 6])
        return [["factor", "sizes", "sparsity", "cost", "values", "Lipschitz", "tail after it"], *lines]

    def _repr_html_(self) -> str:
        return renderer().factor_table_html(self)

    def __repr__(self) -> str:
        lines = self.cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


@known_options_only
def factor_table(
    F: Composition,
    box: BoxLike = None,
    time_limit: Number = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
) -> FactorTable:
    """The sizes, costs, ranges and Lipschitz constants of the factors of `F.layered()`, each on its own box.

    Parameters
    ----------
    F, box, time_limit, tolerance, max_pieces
        As for `ec.lipschitz`.

    Returns
    -------
    FactorTable
        A sequence with one `FactorRow` for each factor, innermost first.

    Raises
    ------
    InputError
        If a factor has no real value on part of its box.
    LimitError
        If the time runs out before each factor is measured.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.factor_table(ec.factor("Max(x, 1)") @ ec.factor("Min(3*x, x + 1)"), (0, 1))
    factor  sizes  sparsity  cost  values  Lipschitz  tail after it
    1       1 → 1  1         1     0 to 2  3          1
    2       1 → 1  1         1     1 to 2  1          1
    """
    with make_budget(max_pieces, time_limit, tolerance) as budget:
        chain = _chain(F, box, budget)
        for j in range(len(chain.factors)):
            if chain.is_open(j) and not budget.expired:
                # The constant of the whole gets half the time: it matters most, and may settle the others.
                with suppress(Exhausted):
                    chain.refine(j, min(len(chain.factors) - 1 - j, 8 if j else 2))
    total: Interval = ONE, ONE
    for slope in chain.slopes:
        total = product(total, slope)
        total = total if total[0] == total[1] else rounding(80).shortened(total)
    return FactorTable(tuple(_rows(chain, F.scale)), _bounds(chain.tails[0], F.scale), _bounds(total, F.scale))


@known_options_only
def regularizer(
    F: Composition,
    box: BoxLike = None,
    kind: str = "full",
    time_limit: Number = None,
    *,
    tolerance: Number = TOLERANCE,
    max_pieces: int = MAX_PIECES,
) -> Bounds:
    """The regularizer 𝓡 of the representation `F.layered()`, in the max-norm.

    Each factor is measured on the least box that holds the values of the one before on its own box; `ec.factor_table`
    shows these boxes. Every point counts, sets of measure zero too.

    Parameters
    ----------
    F, box, time_limit, tolerance, max_pieces
        As for `ec.lipschitz`.
    kind : "full", "printed" or "weak"
        "weak" is Dahmen's (2.19), the greatest sup norm or Lipschitz constant of a factor. "printed" is (2.17), which
        adds the Lipschitz constant of the tail after each factor, and "full" adds that of F too.

    Returns
    -------
    Bounds
        Exact for piecewise-linear factors, unless a limit is reached.

    Raises
    ------
    InputError
        If a factor has no real value on part of its box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.compose(*[ec.factor("2*x")] * 3)
    >>> [ec.regularizer(F, ("-1/8", "1/8"), kind).value for kind in ("weak", "printed", "full")]
    [2, 4, 8]
    """
    _first_tail(kind, 0)
    found = ANY_SIZE
    with make_budget(max_pieces, time_limit, tolerance) as budget, suppress(Exhausted):
        chain = _chain(F, box, budget)
        last = len(chain.factors) - 1
        norms = [greatest([chain.size(j), chain.slopes[j]]) for j in range(last + 1)]
        unscaled = _bounds(greatest([*norms[:last], (ONE * (kind != "weak"),) * 2]))
        tails = range(_first_tail(kind, last + 1), last)
        while True:
            under_scale = greatest([norms[last], *(chain.tails[j] for j in tails)])
            found = greatest_of([unscaled, _bounds(under_scale, F.scale)])
            # Only the tail with the greatest upper bound can still change the result.
            j = max(filter(chain.is_open, tails), key=lambda j: chain.tails[j][1], default=None)
            if j is None or budget.expired or compare(_bounds(chain.tails[j], F.scale).upper, found.lower) <= 0:
                return found
            chain.refine(j, min(len(tails), 3))
    return found


def _first_tail(kind: str, depth: int) -> int:
    require_among(kind, "kind", *KINDS)
    return depth + 1 if kind == "weak" else KINDS.index(kind)


def _chain(F: Composition, box: BoxLike, budget: Budget) -> Chain:
    task = prepare({"F": F}, box, budget)
    if task.domain.kind == "box":
        return Chain(chain_of(F.dag), task.whole_box, budget)
    whole = task.whole_domain.closure()
    return Chain(chain_of(F.dag), replace(whole, box=whole.with_free_sides(task.domain.box)), budget)


def _bounds(interval: Interval, scale: sympy.Expr = sympy.S.One) -> Bounds:
    return Bounds(*(scaled(absolute(scale), as_sympy(end)) for end in interval))


def greatest_of(bounds: Iterable[Bounds]) -> Bounds:
    lows, highs = zip(*((each.lower, each.upper) for each in bounds), strict=True)
    return Bounds(max(lows, key=by_value), max(highs, key=by_value))


def _rows(chain: Chain, last_scale: sympy.Expr) -> Iterator[FactorRow]:
    @cache
    def structure(factor: Factor, scale: sympy.Expr) -> tuple[int, int, int, int]:
        alone = Composition.from_factors([factor], scale=scale)
        return factor.input_size, factor.output_size, sparsity(alone), complexity(alone)

    first = Domain.of(chain.domains[0].outer or ())
    box: Sides = tuple((as_sympy(low), as_sympy(high)) for low, high in first.box)
    for j, factor in enumerate(chain.factors):
        is_last = j == len(chain.factors) - 1
        scale, tail_scale = (last_scale, sympy.S.One) if is_last else (sympy.S.One, last_scale)
        ends = ((as_sympy(part.least[0]), as_sympy(part.most[1])) for part in chain.components[j])
        values = tuple((scaled(scale, low), scaled(scale, high)) for low, high in ends)
        values = values if sign(scale) > 0 else tuple((high, low) for low, high in values)
        norms = _bounds(chain.size(j), scale), _bounds(chain.slopes[j], scale)
        yield FactorRow(*structure(factor, scale), box, values, *norms, _bounds(chain.tails[j + 1], tail_scale))
        box = values


def _cells(number: int, row: FactorRow) -> list[str]:
    lows, highs = zip(*row.range, strict=True)
    values = _span(min(lows, key=by_value), max(highs, key=by_value))
    constants = (_span(bounds.lower, bounds.upper) for bounds in (row.lipschitz, row.tail))
    return [str(number), f"{row.inputs} → {row.outputs}", str(row.sparsity), str(row.cost), values, *constants]


def _span(low: sympy.Expr, high: sympy.Expr) -> str:
    """Short numbers in full and others to four digits, once if that does not tell them apart."""
    ends = (
        str(end) if end.is_infinite or (end.is_Rational and abs(end.p) * end.q < 10**6) else f"≈{approximation(end, 4)}"
        for end in (low, high)
    )
    return " to ".join(dict.fromkeys(ends))
