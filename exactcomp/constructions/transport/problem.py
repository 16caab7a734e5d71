"""The data of a parametric transport equation."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from exactcomp.constructions.implants import positive
from exactcomp.constructions.implants.builder import is_zero, network_circuit
from exactcomp.constructions.transport.constants import Constants, constants_of
from exactcomp.constructions.transport.suprema import curved_parameters
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box, BoxLike, as_box
from exactcomp.core.components import components_of
from exactcomp.core.composition import Composition, stack
from exactcomp.core.constructors import factor
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.factors import Layer
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO, Number, count

MAX_PARAMETERS = 1000
_VARIABLE = re.compile(r"t|[xy]([1-9][0-9]{0,8})?")


class Problem:
    """The equation ∂ₜu + a·∇ₓu = f with u(0, x, y) = u₀(x, y), for x in a box and parameters y in [−1, 1]ᵈ.

    Each datum is a formula in t, x1…xm and y1…yd, or a `Composition`. One with other variables or none takes its inputs
    by position: (t, x, y) or (t, x), and for `initial` (x, y) or (x). All three are kept as compositions of (t, x, y).

    Parameters
    ----------
    field : list
        The velocity a, with one entry for each space dimension.
    initial, source : formula or Composition
        u₀ and f.
    box : box
        The range of x.
    horizon : positive number
        The last time.
    parameter_count : int, optional
        d, by default the greatest index in use.

    Raises
    ------
    InputError
        If a datum has unknown variables, or the wrong number of inputs or outputs.
    LimitError
        If there are more than 1,000 parameters.

    Examples
    --------
    >>> Problem(field=["y1*Abs(x1) + y2*t"], initial="Max(0, 1 - Abs(x1))", box=[(-1, 1)], horizon=2)
    <Problem in 1 dimension(s) with 2 parameter(s), up to time 2>
    """

    def __init__(
        self,
        field: Any,
        initial: Any = "0",
        source: Any = "0",
        box: BoxLike = (-1, 1),
        horizon: Number = 1,
        *,
        parameter_count: int | None = None,
    ) -> None:
        entries = [_read(entry, "field") for entry in (field if isinstance(field, list | tuple) else [field])]
        if not entries:
            raise InputError("field is empty; expected one formula for each space dimension")
        start = _read(initial, "initial")
        forcing = _read(source, "source")
        self.dimension = m = sum(entry.output_size for entry in entries)
        self.box = as_box(box, m)
        self.horizon = positive(horizon, "horizon")
        used = max(_parameters(start, m), *(_parameters(datum, 1 + m) for datum in (*entries, forcing)))
        self.parameter_count = used if parameter_count is None else count(parameter_count, "parameter_count", used)
        if self.parameter_count > MAX_PARAMETERS:
            raise LimitError(f"the problem has {self.parameter_count:,} parameters; the limit is {MAX_PARAMETERS:,}")
        self.names = ("t", *(f"x{i + 1}" for i in range(m)), *(f"y{j + 1}" for j in range(self.parameter_count)))
        self.field = stack(*(self._widened(entry, "field", 0) for entry in entries))
        self.initial = self._widened(start, "initial", 1)
        self.source = self._widened(forcing, "source", 0)
        for name, datum in (("initial", start), ("source", forcing)):
            if datum.output_size != 1:
                raise InputError(f"{name} has {datum.output_size} outputs; expected one")
        self._constants: Constants | None = None

    @property
    def domain(self) -> Box:
        """The box of (t, x, y)."""
        return ((ZERO, self.horizon), *self.box, *[(-ONE, ONE)] * self.parameter_count)

    @property
    def is_affine(self) -> bool:
        """Whether the field is written as an affine function of y."""
        return not curved_parameters(self.field.program, self.dimension)

    @property
    def has_data(self) -> bool:
        """Whether there are initial values or a source, without which the solution is 0."""
        return not all(is_zero(network_circuit(datum.program)) for datum in (self.initial, self.source))

    def constants(self) -> Constants:
        """Rigorous upper bounds on the constants of the field, on a region that holds the characteristics."""
        if self._constants is None:
            self._constants = constants_of(self.field, self.domain)
        return self._constants

    def _widened(self, datum: Composition, name: str, first: int) -> Composition:
        """The datum as a function of all the variables, of which it may use those from `first` on."""
        places = self._places(datum, name, first)
        rows = [{} if place is None else {place: ONE} for place in places]
        selection = Composition.from_factors([Layer(AffineMap.from_rows(len(self.names), rows, [ZERO] * len(rows)))])
        return replace(datum.with_scale_as_factor() @ selection, names=self.names)

    def _places(self, datum: Composition, name: str, first: int) -> Sequence[int | None]:
        if _goes_by_name(datum):
            short = {"x": "x1", "y": "y1"} if self.dimension == 1 else {}
            variables = [short.get(variable, variable) for variable in datum.names or ()]
            if unknown := [variable for variable in variables if variable not in self.names[first:]]:
                raise InputError(
                    f"{name} uses the variable {unknown[0]}; with {self.dimension} entries in field, expected "
                    f"{', '.join(self.names[first : 1 + self.dimension])} and y1, y2, …"
                )
            return [self.names.index(variable) for variable in variables]
        if not any(component.variables for component in components_of(datum.dag)):
            return [None] * datum.input_size
        if first + datum.input_size not in (1 + self.dimension, len(self.names)):
            leading = ", ".join(self.names[first : 1 + self.dimension])
            raise InputError(
                f"{name} has {datum.input_size} input(s); expected {leading}, "
                f"followed by none or all of the {self.parameter_count} parameter(s)"
            )
        return range(first, first + datum.input_size)

    def __repr__(self) -> str:
        return (
            f"<Problem in {self.dimension} dimension(s) with {self.parameter_count} parameter(s), "
            f"up to time {short_text(self.horizon)}>"
        )


def require_problem(value: object) -> Problem:
    if not isinstance(value, Problem):
        raise InputError(f"problem is {quote(value)}; expected an ec.transport.Problem")
    return value


def _read(datum: Any, name: str) -> Composition:
    if isinstance(datum, Composition):
        return datum
    try:
        function = factor(datum)
    except InputError as error:
        raise InputError(f"in {name}: {error}") from None
    if unknown := [variable for variable in function.names or () if not _VARIABLE.fullmatch(variable)]:
        raise InputError(f"{name} uses the variable {quote(unknown[0])}; expected t, x1, x2, … and y1, y2, …")
    return function


def _goes_by_name(datum: Composition) -> bool:
    return datum.names is not None and all(map(_VARIABLE.fullmatch, datum.names))


def _parameters(datum: Composition, others: int) -> int:
    """How many parameters the datum needs, if by position they follow so many other inputs."""
    if _goes_by_name(datum):
        return max((int(name[1:] or 1) for name in datum.names or () if name[0] == "y"), default=0)
    return max(datum.input_size - others, 0)
