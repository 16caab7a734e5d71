"""Where a program is defined. Simplifying log(x) − log(x) to 0 would lose that, so it is checked apart."""

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Affine, Builder, Product, Program, is_partial_step


def traced(program: Program) -> Program | None:
    """A program that is undefined exactly where the given one is, and that no simplifier can cancel.

    Each value gets a trace: the sum, with weights 1, of the partial functions (log, tan, roots, …) that it depends on.
    A trace passes through the same gates as its value, so a branch of a Piecewise counts only where it is taken.
    The result computes the traces of the outputs. It is None if they depend on no partial function.
    """
    if not any(map(is_partial_step, program.steps)):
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
        elif is_partial_step(step):
            traces += [joined(value, trace) for value, trace in enumerate(read, len(traces))]
        else:
            traces += read
    outputs = {trace for output in program.outputs if (trace := traces[output]) is not None}
    return builder.finish(sorted(outputs)) if outputs else None
