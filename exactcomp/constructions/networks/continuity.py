"""A continuous function that is written with jumps or products, rewritten without them.

Each jump is removed as near to where it is written as can be, since the cells of a deep composition multiply:

1. by `fusion`, within a function of one linear form;
2. after each factor, by the cells of an output in that factor's inputs, each taken as free on its range;
3. at the end, by the cells of an output on the domain itself. Only a failure here shows that the function jumps.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import sympy

from exactcomp.circuit import (
    AffineForm,
    Circuit,
    connected_components,
    constant_form,
    linear_combination,
    needed_nodes,
    node_of,
    program_of,
    variable,
)
from exactcomp.constructions.networks.fusion import Fusion, fused
from exactcomp.constructions.networks.regions import AffineCell, joined
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.composition import Composition
from exactcomp.core.domain import Domain
from exactcomp.core.errors import Error, InputError, LimitError, NotExactError
from exactcomp.core.factors import Compound, Factor
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Program
from exactcomp.core.table import MAX_STEPS, Floor
from exactcomp.engines import cells
from exactcomp.engines.cells import strata
from exactcomp.engines.cells.circuit import NOT_PIECEWISE_LINEAR, CircuitOnBox, try_circuit_of
from exactcomp.engines.cells.subdomain import Subdomain, enumerate_cells
from exactcomp.intervals.rational import End, is_bounded
from exactcomp.measures.every_point import require_covered_everywhere
from exactcomp.measures.task import Task

# The attempt after a factor may be in vain, so it takes on only so many nodes, and visits only so many faces of cells.
LOCAL_NODES = 200
LOCAL_FACES = 20_000
# Before all the cells of the whole function are visited, so many are searched for a jump.
PROBED_CELLS = 64
JUMPS = "the function jumps {}, and a ReLU network is continuous"


def without_jumps(F: Composition, task: Task, budget: Budget) -> Program:
    """A program of affine maps and continuous tables that is F, without its scale, on the closed domain."""
    if task.program.holes:
        gaps = fused(task.uncovered().program, task.domain.box)
        require_covered_everywhere(replace(gaps, holes=gaps.outputs), task.domain, budget)
    builder = _Rewriting(task, budget, list(map(str, F.symbols)))
    outputs = [builder.on_domain(form) for form in builder.applied(F.dag, builder.arguments)]
    return program_of(builder.finish([]).subcircuit(range(F.input_size), outputs))


class _Rewriting(Fusion):
    """The `boundary` is the inputs and the regular nodes that one factor passes to the next."""

    def __init__(self, task: Task, budget: Budget, names: list[str]) -> None:
        whole = task.whole_domain.box
        self.free = [index for index, (low, high) in enumerate(whole) if low < high]
        sides = dict(zip(self.free, task.domain.box, strict=False))
        super().__init__(tuple(sides.get(index, side) for index, side in enumerate(whole)))
        self.arguments = [variable(i) if i in sides else constant_form(low) for i, (low, _) in enumerate(whole)]
        self.task = task
        self.names = names
        self.budget = budget
        self.boundary = set(self.free)
        self.attempts: dict[object, list[AffineCell] | None] = {}

    def applied(self, factor: Factor, arguments: Sequence[AffineForm]) -> list[AffineForm]:
        if isinstance(factor, Compound):
            return factor.through(arguments, self.applied)
        outputs = self.outputs_of(factor.program, arguments, factor.program.needed_values())
        return [self._passed_on(self._locally(form)) for form in checked(outputs)]

    def _passed_on(self, form: AffineForm) -> AffineForm:
        """A regular sum gets a node, so that the next factor's forms stay as short as they are written."""
        if self.irregular.isdisjoint(form.nodes):
            form = variable(self.intern(node_of("sum", form))) if len(form.nodes) > 1 else form
            self.boundary.update(form.nodes)
        return form

    def _locally(self, form: AffineForm) -> AffineForm:
        """The form, without the jumps that cancel whatever the values on the boundary are."""
        linked = partial(self._groups, given=self.boundary)
        for grouping in (self._alike, partial(linked, by_variables=False), partial(linked, by_variables=True)):
            for group in grouping(form):
                if variables := self._variables_of(group):
                    part = form.part_on({*group, *variables})
                    if regions := self._attempt(part, list(variables)):
                        form = self._replaced(form, part, regions, list(variables))
        return form

    def _variables_of(self, terms: list[int]) -> tuple[int, ...]:
        """The nodes of the boundary that some terms depend on; none if too many nodes lie between."""
        inner = needed_nodes(self.nodes, terms, self.boundary)
        read = {source for number in inner for source in self.nodes[number].sources}
        return tuple(sorted(read & self.boundary)) if len(inner) <= LOCAL_NODES else ()

    def _alike(self, form: AffineForm) -> list[list[int]]:
        """The form's irregular terms, in groups that depend on the same variables."""
        groups = defaultdict[tuple[int, ...], list[int]](list)
        for number in checked(sorted(self.irregular.intersection(form.nodes))):
            groups[self._variables_of([number])].append(number)
        return list(groups.values())

    def _attempt(self, part: AffineForm, variables: list[int]) -> list[AffineCell] | None:
        box: Box = tuple(tuple(map(_as_end, self.range_of(variable(number)))) for number in variables)
        circuit = self.finish([]).subcircuit(variables, [part])
        key = (tuple(circuit.nodes), *circuit.outputs, box)
        if key not in self.attempts:
            on_box = try_circuit_of(program_of(circuit), box) if all(low < high for low, high in box) else None
            # On the inputs themselves, an attempt that gave up would only be repeated at the end.
            is_last_resort = variables[-1] < self.input_size and not self.task.domain.constraints
            budget = self.budget if is_last_resort else self.budget.at_most(LOCAL_FACES)
            is_continuous = on_box and strata.is_continuous(on_box, budget)
            self.attempts[key] = _regions(on_box) if on_box and is_continuous else None
        return self.attempts[key]

    def on_domain(self, form: AffineForm) -> AffineForm:
        """The form without jumps. Raises if it has none such."""
        inputs = range(self.input_size)
        for group in self._groups(form, inputs, by_variables=True):
            read = set(needed_nodes(self.nodes, group))
            variables = [index for index in self.free if index in read or self.task.domain.constraints]
            sides = tuple(self.ranges[index] for index in variables)
            domain = self.task.domain if variables == self.free else Domain(sides)
            part = form.part_on({*group, *variables})
            circuit = self.finish([]).subcircuit(variables, [part])
            form = self._replaced(form, part, _regions(self._continuous(circuit, domain, variables)), variables)
        return form

    def _continuous(self, circuit: Circuit, domain: Domain, variables: list[int]) -> CircuitOnBox:
        """The circuit on the domain, if it is continuous and piecewise linear there."""
        program = program_of(circuit)
        if (on_box := try_circuit_of(program, domain) if variables else None) is None:
            raise self._without_tables(circuit, domain)
        slope = cells.lipschitz(program, domain, "inf", self.budget.at_most(PROBED_CELLS))
        if slope is not None and slope.lower is sympy.oo and slope.witness:
            where = ", ".join(
                f"{self.names[i]} = {short_text(x)}" for i, x in zip(variables, slope.witness, strict=True)
            )
            raise InputError(JUMPS.format(f"at {where}"))
        is_continuous = slope and strata.is_continuous(on_box, self.budget)
        if is_continuous is False:
            raise InputError(JUMPS.format("on the closed domain, where its boundary and sets of measure zero count"))
        if is_continuous:
            return on_box
        if self.budget.expired:
            raise LimitError(f"{self.budget.out_of_time()} before the function was shown to be continuous")
        # The search gives up at its limit, or at a product that is not affine on a cell or on one of its faces.
        visited = islice(enumerate_cells([Subdomain(on_box)]), self.budget.max_pieces)
        if slope is None or not all(cell.is_affine for cell in visited):
            raise NotExactError(NOT_PIECEWISE_LINEAR.format("a product of two values that vary"))
        too_many = f"its cells have more than max_pieces = {self.budget.max_pieces:,} faces"
        if on_box.has_products:
            raise NotExactError(f"the function is not piecewise linear on a set of measure zero, or {too_many}")
        raise LimitError(f"cannot show that the function is continuous: {too_many}")

    def _without_tables(self, circuit: Circuit, domain: Domain) -> Error:
        if not any(isinstance(node.function, Floor) for node in circuit.nodes) or program_of(circuit).has_smooth_steps:
            return NotExactError(NOT_PIECEWISE_LINEAR.format("a smooth factor or an irrational coefficient"))
        if all(map(is_bounded, domain.box)):
            return LimitError(f"floor, ceiling, frac or Mod has more than the limit of {MAX_STEPS:,} jumps on this box")
        return InputError("floor, ceiling, frac or Mod jumps infinitely often; expected a box with finite ends")

    def _groups(self, form: AffineForm, given: Container[int], *, by_variables: bool) -> list[list[int]]:
        """The form's irregular terms, in groups that share no irregular node and no direction, or else no variable."""
        terms = self.irregular.intersection(form.nodes)
        if not terms:
            return []
        inner = needed_nodes(self.nodes, terms, given)
        if by_variables:
            links = [(number, *self.nodes[number].sources) for number in inner]
            components = connected_components(self.nodes, inner, links)
        else:
            regular = {n for number in inner for n in (number, *self.nodes[number].sources)} - self.irregular
            components = connected_components(
                self.nodes, inner, self.by_direction(self.jumping.intersection(inner)), regular
            )
        return [group for component in components if (group := [n for n in component if n in terms])]

    def _replaced(
        self, form: AffineForm, part: AffineForm, regions: list[AffineCell], variables: list[int]
    ) -> AffineForm:
        """The form with a part of it rebuilt from its regions, which also give the part's exact range."""
        number = self.intern(node_of("sum", joined(self, regions, list(map(variable, variables)))))
        lows, highs = zip(*(region.values for region in regions), strict=True)
        self.ranges[number] = (min(lows), max(highs))
        return linear_combination([(ONE, form), (-ONE, part), (ONE, variable(number))])


def _regions(circuit: CircuitOnBox) -> list[AffineCell]:
    return [AffineCell.of(cell) for cell in enumerate_cells([Subdomain(circuit)])]


def _as_end(end: End) -> End:
    """The engines expect an infinite end as a float."""
    return end if is_bounded((end, end)) else float(end)
