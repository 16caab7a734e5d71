"""Refusing a function that has no value on part of the box, even where that part cancels, as in log(x) − log(x)."""

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.errors import InputError, NotExactError, UndefinedError
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Affine, Builder, Product, Program, Smooth, Step


def require_defined(program: Program, box: Box, budget: Budget) -> None:
    """Raise if an output has no value on a part with volume, or may have none and the engines would not notice."""
    if not any(map(_is_partial, program.steps)):
        return
    from exactcomp.engines.enclosure.domain import is_shown_defined
    from exactcomp.engines.enclosure.recording import record

    try:
        is_shown = is_shown_defined(*record(_traced(program)), box, budget)
    except InputError as error:
        raise UndefinedError(str(error)) from None
    if is_shown:
        return
    tape, outputs = record(program)
    if not any(tape.nodes[n].kind == "smooth" and tape.nodes[n].data.is_partial for n in tape.needed_by(outputs)):
        raise NotExactError(
            "cannot show that a part of the function that cancels has a real value on the box; leave that part out"
        )


def _is_partial(step: Step) -> bool:
    return isinstance(step, Smooth) and step.function.is_partial


def _traced(program: Program) -> Program:
    """A program whose outputs are undefined where one of the given outputs is, and in which nothing cancels.

    The trace of a value is the plain sum of the partial functions on the way to it, each behind the same gates.
    """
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
    return builder.finish(list({trace for output in program.outputs if (trace := traces[output]) is not None}))
