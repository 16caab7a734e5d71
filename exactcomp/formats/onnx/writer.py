"""Writing a composition as a model with one input and one output, each of shape (batch, values)."""

from typing import NamedTuple

import numpy as np
from gmpy2 import mpq
from onnx import helper

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.balls import approximation
from exactcomp.core.composition import Composition
from exactcomp.core.dag import Dag
from exactcomp.core.errors import LimitError
from exactcomp.core.factors import Factor, Parallel
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.program import Affine, Product, Program, Smooth, Step, Values, result_count
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import RELU, Floor, Table
from exactcomp.core.units import ReluUnit, hidden_layer
from exactcomp.formats.onnx import NOTES_KEY
from exactcomp.formats.onnx.dag_builder import locate
from exactcomp.formats.onnx.emitter import Emitter

OPSET = 13
IR_VERSION = 7
MAX_NODES = 2_000_000
UNCOVERED = "where a Piecewise has no branch, the export gives an arbitrary value instead of an error"


def encode(F: Composition) -> tuple[bytes, list[str]]:
    writer = _Writer()
    try:
        result = writer.factor(F.dag, "x")
    except RecursionError:
        raise LimitError("its factors lie inside one another too deeply") from None
    if F.scale != 1:
        scale = np.array(rational(F.scale if F.scale.is_Rational else approximation(F.scale, 40)), object)
        result = writer.node("Mul", result, writer.numbers(scale))
    if not writer.nodes or writer.nodes[-1].output[0] != result:
        writer.node("Identity", result)
    writer.nodes[-1].output[0] = "y"
    constants, kind = writer.initializers()
    x = helper.make_tensor_value_info("x", kind, ["batch", F.input_size])
    y = helper.make_tensor_value_info("y", kind, ["batch", F.output_size])
    model = helper.make_model(
        helper.make_graph(writer.nodes, "composition", [x], [y], constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="exactcomp",
    )
    notes = [f"{writer.rounded:,} weight(s) were rounded to 64-bit floats on export"] if writer.rounded else []
    notes += [UNCOVERED] * writer.has_holes
    if F.notes or notes:
        helper.set_model_props(model, {NOTES_KEY: "\n".join([*F.notes, *notes])})
    return model.SerializeToString(), notes


class _Network(NamedTuple):
    """A table as outer(relu(inner(x))) plus, if it jumps, rises(s, |s|) for s = sign(gaps(x))."""

    inner: AffineMap
    outer: AffineMap
    gaps: AffineMap | None
    rises: AffineMap | None


def _network_of(table: Table) -> _Network:
    constant, units, jumps = hidden_layer(table)
    sides, biases, weights = zip(*units or [ReluUnit(ONE, ZERO, ZERO)], strict=True)
    inner = AffineMap.from_rows(1, [{0: side} for side in sides], biases)
    outer = AffineMap.from_rows(len(weights), [dict(enumerate(weights))], [constant])
    if not jumps:
        return _Network(inner, outer, None, None)
    places, odd, even = zip(*jumps, strict=True)
    gaps = AffineMap.from_rows(1, [{0: ONE}] * len(jumps), [-knot for knot in places])
    return _Network(inner, outer, gaps, AffineMap.from_rows(2 * len(jumps), [dict(enumerate(odd + even))], [ZERO]))


class _Writer(Emitter):
    def __init__(self) -> None:
        super().__init__()
        self.has_holes = False
        self.networks: dict[Table, _Network] = {}

    def factor(self, factor: Factor, x: str) -> str:
        if len(self.nodes) > MAX_NODES:
            raise LimitError(f"the model would have more than the limit of {MAX_NODES:,} nodes")
        if isinstance(factor, Dag):
            results = [x]
            for inner, sources in factor.nodes:
                results.append(self.factor(inner, self.joined([results[-distance] for distance in sources])))
            return results[-1]
        if not isinstance(factor, Parallel):
            return self.program(factor.program, x)
        results = []
        for part, uses in factor.parts:
            read = self.gathered(x, factor.input_size, uses.ravel())
            if len(uses) == 1:
                results.append(self.factor(part, read))
            else:  # all the uses go through the part at once, as a longer batch
                outputs = self.factor(part, self.reshaped(read, part.input_size))
                results.append(self.reshaped(outputs, len(uses) * part.output_size))
        return self.joined(results)

    def program(self, program: Program, x: str) -> str:
        blocks = [x]
        offsets = [0, program.input_size]
        may_be_undefined = any(isinstance(step, Smooth) for step in program.steps)

        def read(values: Values) -> str:
            sources, places, width = locate(offsets, np.array(values, np.intp))
            return self.gathered(self.joined([blocks[source] for source in sources]), width, places)

        for step in program.steps:
            if isinstance(step, Product):
                blocks.append(self.product(read(step.sources), read(step.others), step.gate and may_be_undefined))
            elif isinstance(step, Affine) and not len(step.sources):
                constant = AffineMap(
                    program.input_size, step.map.starts, step.map.columns, step.map.weights, step.map.bias
                )
                blocks.append(self.affine(constant, x))
            else:
                blocks.append(self.step(step, read(step.sources)))
            offsets.append(offsets[-1] + result_count(step))
        self.has_holes |= bool(len(program.holes))
        return read(program.outputs)

    def product(self, left: str, right: str, is_gate: bool) -> str:
        if is_gate:
            zero = self.numbers(np.zeros(()))
            return self.node("Where", self.node("Equal", left, zero), zero, right)
        return self.node("Mul", left, right)

    def step(self, step: Step, x: str) -> str:
        match step[0]:
            case AffineMap() as map:
                return self.affine(map, x)
            case Table() as table:
                return self.table(table, x, len(step.sources))
            case Floor():
                return self.node("Floor", x)
            case SmoothFunction("power", exponent):
                return self.node("Pow", x, self.numbers(np.array(mpq(exponent), object)))
            case SmoothFunction(name):
                return self.node(name.capitalize(), x)
        raise AssertionError(step)

    def table(self, table: Table, x: str, width: int) -> str:
        if len(table.knots) == 1 and table.lists == RELU.lists:
            return self.node("Relu", x)
        if table not in self.networks:
            self.networks[table] = _network_of(table)
        inner, outer, gaps, rises = self.networks[table]
        column = x if width == 1 else self.reshaped(x, 1)
        result = self.affine(outer, self.node("Relu", self.affine(inner, column)))
        if gaps and rises:
            signs = self.node("Sign", self.affine(gaps, column))
            result = self.node("Add", result, self.affine(rises, self.joined([signs, self.node("Abs", signs)])))
        return result if width == 1 else self.reshaped(result, width)
