"""Puts a Lipschitz certificate together. The constant is known by now, so the proofs only have to satisfy the checker.

The lower bound is the norm of the Jacobian in a cell at the witness. For a continuous function, the upper bound has one
proof for each output in the max-norm, and else one for all. Where the function is a sum of parts that share no input, a
proof may have a *block* of the Jacobian's columns for each part. The bounds of the blocks add up, except in the 1-norm,
where the greatest counts; those for the 2-norm are squared. `trees` proves each block's bound, along a recorded search
where one fits.

A function that may jump gets a list of all its cells instead, with proofs that it does not jump across any facet.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from math import comb
from typing import cast

import sympy
from networkx.utils import UnionFind

from exactcomp.certificates.certificate import LIPSCHITZ, Data
from exactcomp.certificates.function import Function
from exactcomp.certificates.jacobian import Matrix
from exactcomp.certificates.lipschitz import WitnessCell, jacobian, output_groups, walls_of
from exactcomp.certificates.network import Network
from exactcomp.certificates.rows import CONSTANT
from exactcomp.core.bounds import Bounds
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.errors import Error, LimitError
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import rational
from exactcomp.core.program import Program
from exactcomp.core.table import Table
from exactcomp.engines.cells.goals import Found, Goal, norm_of
from exactcomp.engines.cells.proving.circuits import circuit_for, keys_of, row_of
from exactcomp.engines.cells.proving.properties import stored_constraint
from exactcomp.engines.cells.proving.recorded_polytopes import RecordedTree
from exactcomp.engines.cells.proving.trees import JacobianBlock, Prover
from exactcomp.engines.cells.proving.tuning import EXACT_CELLS, EXACT_UNITS, MAX_STEPS
from exactcomp.engines.cells.records import Record, RecordedSearch
from exactcomp.engines.cells.search import search


def lipschitz_data(
    program: Program,
    domain: Domain,
    scale: sympy.Expr,
    norm: str,
    bounds: Bounds,
    searches: Sequence[RecordedSearch],
    budget: Budget,
) -> Data:
    """The certificate of bounds for a program without its scale; the witness has all inputs, held ones included.

    If the time runs out, it proves a higher upper bound.
    """
    box = domain.box
    program, free_box = program.restricted(box)
    walls = walls_of(domain.constraints, box)
    data: Data = {
        "format": LIPSCHITZ,
        "version": 1,
        "norm": norm,
        "box": [[str(end).replace("inf", "oo") for end in ends] for ends in box],
        "scale": full_text(scale),
        "witness": list(map(full_text, bounds.witness or ())),
    }
    constraints = list(map(stored_constraint, domain.constraints))
    if domain.kind != "box":
        data |= {"version": 2, "domain": constraints}
    if program.holes:
        data["coverage"], _ = Prover(Function(program.selecting(program.holes), free_box, walls), budget).cells()
    if bounds.lower is sympy.oo:
        return data | {"lower": "oo", "upper": "oo"}
    if bounds.upper is sympy.oo or bounds.witness is None:
        raise LimitError("the search ended before it had a finite upper bound to certify")
    lower, upper = (rational(end ** (2 if norm == "2" else 1)) for end in (bounds.lower, bounds.upper))
    data |= {"lower": str(lower), "upper": str(upper)}
    prover = Prover(function := Function(program, free_box, walls), budget)
    if not function.is_continuous:
        steps, cells = prover.cells()
        return data | {"cells": steps, "separations": prover.separations(cells)}
    parts = _parts(function)
    steepest = jacobian(WitnessCell(function, box, bounds.witness, 1)) if len(parts) > 1 else []

    def proofs_on(network: Network) -> list[list[JacobianBlock]]:
        groups = output_groups(function, norm)
        wholes = (JacobianBlock(network, outputs, function.inputs, list(function.units), upper) for outputs in groups)
        return [_blocks(whole, parts, steepest, norm) for whole in wholes]

    searches = [each for each in searches if function.is_bounded and each.goals[0].kind == norm]
    proofs = [] if searches else proofs_on(Network(function))
    if searches or (_is_large(function) and not all(block.is_plain(norm) for block in chain(*proofs))):
        data |= {"version": 3, "domain": constraints}
        proofs = proofs_on(Network(function, is_fine=True))
        for recorded in searches:
            _follow(recorded, function, list(chain(*proofs)))
        for block in chain(*proofs):
            if block.recorded is None and block.units and not block.is_plain(norm):
                _search_again(block, norm, budget)
    prover.bound(list(chain(*proofs)), norm)
    proved = max((max if norm == "1" else sum)([block.bound for block in blocks]) for blocks in proofs)
    if proved > upper and not budget.expired:
        raise Error("a cell is steeper than the constant that was found; please report this as a bug")
    return data | {"upper": str(max(upper, proved)), "proofs": [list(map(_part, blocks)) for blocks in proofs]}


def _is_large(function: Function) -> bool:
    """Whether its proof is worth a compiled search. Hyperplanes in general position give the estimate of its cells."""
    knots = sum(len(cast(Table, unit.rule).knots) for unit in function.units.values())
    is_small = len(function.units) <= EXACT_UNITS and comb(knots + len(function.inputs), knots) <= EXACT_CELLS
    return function.is_bounded and not is_small


def _follow(recorded: RecordedSearch, function: Function, blocks: Sequence[JacobianBlock]) -> None:
    """Give each block the tree of the goal that has the same outputs, constants aside."""
    circuit, goals, record = recorded
    if (keys := keys_of(circuit, function)) is None:
        return
    tree = RecordedTree(circuit, keys, record)
    searched = [[row_of(circuit.outputs[output], keys) | {CONSTANT: 0} for output in goal.outputs] for goal in goals]
    for block in blocks:
        rows = [function.outputs[output] | {CONSTANT: 0} for output in block.outputs]
        if rows in searched and block.inputs == function.inputs:
            block.recorded = tree.root(block.network, goals[searched.index(rows)].outputs[0])


def _search_again(block: JacobianBlock, norm: str, budget: Budget) -> None:
    """Record a search of a block that has no tree yet. It leaves half of the time limit for writing."""
    function = block.network.function
    circuit, keys = circuit_for(function, block.inputs, block.units, [function.outputs[i] for i in block.outputs])
    goal = Goal(norm, tuple(range(len(block.outputs))))
    record = Record(is_required=True)
    shorter = replace(budget, time_limit=budget.time_limit and budget.time_limit / 2)
    found = search(circuit, [goal], shorter, Found(block.bound, block.bound, ()), record)
    block.bound = max(block.bound, found.lower)
    if record.is_whole:
        block.recorded = RecordedTree(circuit, keys, record).root(block.network, 0)
    elif record.count and budget.time_limit is None:
        raise LimitError(
            f"the certificate would have about {MAX_STEPS:,} steps or more; a time limit gives a weaker one"
        )


def _part(block: JacobianBlock) -> Data:
    """The proof for a block, as JSON data."""
    inputs = [-2 - key for key in block.inputs]
    return {"inputs": inputs, "bound": str(block.bound), "steps": list(block.tree.flattened())}


def _blocks(whole: JacobianBlock, parts: Sequence[set[int]], steepest: Matrix, norm: str) -> list[JacobianBlock]:
    """The whole block, or one for each independent part, so that their numbers of regions add and do not multiply."""
    is_coupled = len(parts) < 2 or (norm == "2" and len(whole.outputs) > 1)
    if is_coupled or whole.is_plain(norm):
        return [whole]
    blocks = []
    for keys in parts:
        network = copy(whole.network)
        inputs = [key for key in whole.inputs if key in keys]
        network.units = {number: unit for number, unit in network.units.items() if number in keys}
        # Except in the 1-norm the bounds add up, so each starts as low as it can: at the witness.
        _, at_witness = norm_of([[steepest[whole.outputs[0]][-2 - key] for key in inputs]], norm)
        units = [number for number in whole.units if number in keys]
        blocks.append(JacobianBlock(network, whole.outputs, inputs, units, whole.bound if norm == "1" else at_witness))
    return blocks


def _parts(function: Function) -> list[set[int]]:
    """The connected components of the inputs and units. The inputs that no unit reads join the first."""
    sets: UnionFind[int] = UnionFind()
    for number, unit in function.units.items():
        sets.union(number, *(unit.argument.keys() - {CONSTANT}))
    for wall in function.walls:
        sets.union(*(wall.keys() - {CONSTANT}))
    parts = [keys for keys in sets.to_sets() if min(keys) < 0] or [set()]
    parts[0] |= set(function.inputs).difference(*parts)
    return parts
