"""The certificate as a whole. The constant is known by now, so the proofs only have to satisfy the checker."""

from collections.abc import Sequence
from copy import copy

import sympy
from networkx.utils import UnionFind

from exactcomp.certificates.certificate import LIPSCHITZ, Data
from exactcomp.certificates.function import Function
from exactcomp.certificates.jacobian import Matrix, is_within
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
from exactcomp.engines.cells.goals import norm_of
from exactcomp.engines.cells.proving.properties import stored_constraint
from exactcomp.engines.cells.proving.trees import JacobianBlock, Prover


def lipschitz_data(
    program: Program, domain: Domain, scale: sympy.Expr, norm: str, bounds: Bounds, budget: Budget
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
    if domain.kind != "box":
        data |= {"version": 2, "domain": list(map(stored_constraint, domain.constraints))}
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
    network = Network(function)
    parts = _parts(function)
    steepest = jacobian(WitnessCell(function, box, bounds.witness, 1)) if len(parts) > 1 else []
    wholes = (JacobianBlock(network, outputs, function.inputs, upper) for outputs in output_groups(function, norm))
    proofs = [_blocks(whole, parts, steepest, norm) for whole in wholes]
    prover.bound([block for blocks in proofs for block in blocks], norm)
    proved = max((max if norm == "1" else sum)([block.bound for block in blocks]) for blocks in proofs)
    if proved > upper and not budget.expired:
        raise Error("a cell is steeper than the constant that was found; please report this as a bug")
    return data | {"upper": str(max(upper, proved)), "proofs": [list(map(_part, blocks)) for blocks in proofs]}


def _part(block: JacobianBlock) -> Data:
    """The proof for a block, as JSON data."""
    inputs = [-2 - key for key in block.inputs]
    return {"inputs": inputs, "bound": str(block.bound), "steps": list(block.tree.flattened())}


def _blocks(whole: JacobianBlock, parts: Sequence[set[int]], steepest: Matrix, norm: str) -> list[JacobianBlock]:
    """The whole block, or one for each independent part, so that their numbers of regions add and do not multiply."""
    is_coupled = len(parts) < 2 or (norm == "2" and len(whole.outputs) > 1)
    if is_coupled or is_within(whole.gradients(whole.network), norm, whole.bound):
        return [whole]
    blocks = []
    for keys in parts:
        network = copy(whole.network)
        inputs = [key for key in whole.inputs if key in keys]
        network.units = {number: unit for number, unit in network.units.items() if number in keys}
        # Except in the 1-norm the bounds add up, so each starts as low as it can: at the witness.
        _, at_witness = norm_of([[steepest[whole.outputs[0]][-2 - key] for key in inputs]], norm)
        blocks.append(JacobianBlock(network, whole.outputs, inputs, whole.bound if norm == "1" else at_witness))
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
