"""Following the parts of a program that may be undefined to its outputs, through every cancellation."""

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Affine, Builder, Product, Program, Smooth, Step


def _is_partial(step: Step) -> bool:
    return isinstance(step, Smooth) and step.function.is_partial


def traced(program: Program) -> Program | None:
    """A program whose outputs are undefined where one of the given outputs is, and in which nothing cancels.

    The trace of a value is the plain sum of the partial functions on the way to it, each behind the same gates.
    The result is None if no output has one.
    """
    if not any(map(_is_partial, program.steps)):
        return None
    builder = Builder(program.input_size)
    builder.inline(program, builder.inputs)
    traces: list[int | None] = [None] * program.input_size

    def joined(*parts: int | None) -> int | None:
        weights: dict[int, mpq] = {part: ONE for part in parts if part is not None}
        return builder.combine(weights) if weights else None

    for step in checked(program.steps):
        read = [traces[source] for source in step.sources]
        if isinstance(step, Affine):
            if all(trace is None for trace in read):
                traces += [None] * step.map.output_size
                continue
            for columns, _, _ in checked(step.map.rows):
                traces.append(joined(*([read[column] for column in columns] or read)))
        elif isinstance(step, Product):
            for source, other in zip(step.sources, step.others, strict=True):
                behind = traces[other]
                if step.gate and behind is not None:
                    (behind,) = builder.add(Product([source], [behind], gate=True))
                traces.append(joined(traces[source], behind))
        elif _is_partial(step):
            traces += [joined(value, trace) for value, trace in enumerate(read, len(traces))]
        else:
            traces += read
    outputs = {trace for output in program.outputs if (trace := traces[output]) is not None}
    return builder.finish(sorted(outputs)) if outputs else None
