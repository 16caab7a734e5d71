"""Constant folding a layer at a time. With most inputs held, most of a large network is constant."""

from math import lcm

import numpy as np
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap, Fractions, as_fractions
from exactcomp.core.budget import checked
from exactcomp.core.program import Affine, Builder, Lookup, Program, result_count
from exactcomp.core.rational_array import Mask
from exactcomp.core.table import Table

# The number that stands for a constant value, which the new program does not have.
CONSTANT = -1


def with_constants_folded(program: Program) -> Program:
    """The same function, without the values that depend on no input, if it is a large network with held inputs."""
    maps = [step.map for step in program.steps if isinstance(step, Affine)]
    if not (any(map.has_many_floats for map in maps) and program.is_plain and not np.diff(maps[0].starts).all()):
        return program
    builder = Builder(program.input_size)
    numbers = np.full(program.size, CONSTANT)
    numbers[: program.input_size] = builder.inputs
    # A value that varies counts as 0 here, so that an affine map gives the new bias of a row that reads it.
    numerators = np.zeros(program.size, object)
    denominators = np.ones(program.size, object)
    first = program.input_size
    for step in checked([*program.steps, Affine(_identity(len(program.outputs)), program.outputs)]):
        sources = np.array(step.sources, np.intp)
        varies = numbers[sources] != CONSTANT
        given = _over_one_denominator(numerators[sources], denominators[sources])
        read = numbers[sources[varies]].tolist()
        if isinstance(step, Affine):
            is_last = first == program.size
            results, denominator = step.map.exact_fractions(given)
            varies, part = _varying_part(step.map, varies, (results, denominator), every_row=is_last)
            added = builder.add(Affine(part, read))
            if is_last:
                break
        else:
            assert isinstance(step, Lookup) and isinstance(step.table, Table)
            results, denominator = _looked_up(step.table, given)
            added = builder.add(Lookup(step.table, read))
        own = slice(first, first := first + result_count(step))
        numbers[own][varies] = added
        numerators[own] = np.where(varies, 0, results)
        denominators[own] = denominator
    return builder.finish(added)


def _identity(size: int) -> AffineMap:
    return AffineMap(size, np.arange(size + 1), np.arange(size), np.ones(size), np.zeros(size))


def _over_one_denominator(numerators: np.ndarray, denominators: np.ndarray) -> Fractions:
    distinct = set(denominators.tolist())
    common = lcm(*distinct)
    return numerators if len(distinct) == 1 else numerators * (common // denominators), common


def _varying_part(affine: AffineMap, varies: Mask, bias: Fractions, *, every_row: bool) -> tuple[Mask, AffineMap]:
    """The rows that read a column that varies, and their map on those columns, with a new bias."""
    kept = np.flatnonzero(varies.take(affine.columns))
    ends = kept.searchsorted(affine.starts)
    rows = (np.diff(ends) > 0) | every_row
    numerators, denominator = bias
    constants = np.array([mpq(numerator, denominator) for numerator in checked(numerators[rows], 4096)], object)
    columns = (np.cumsum(varies) - 1)[affine.columns[kept]]
    return rows, AffineMap(int(varies.sum()), np.append(0, ends[1:][rows]), columns, affine.weights[kept], constants)


def _looked_up(table: Table, arguments: Fractions) -> Fractions:
    """The values of a continuous table."""
    numerators, denominator = arguments
    knots, slopes, offsets, _ = table.lists
    # An integer is above a number just if it is above its floor.
    cells = np.array([int(knot * denominator // 1) for knot in checked(knots, 4096)], object).searchsorted(numerators)
    lines, scale = as_fractions(np.array([*slopes, *offsets], object))
    return lines[cells] * numerators + (lines[len(slopes) :] * denominator)[cells], scale * denominator
