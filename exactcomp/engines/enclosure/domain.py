"""Looking for a part of the box on which a function has no real value."""

from collections import deque
from collections.abc import Sequence

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.errors import InputError
from exactcomp.core.numbers import short_text
from exactcomp.engines.enclosure.boxes import halves, inner_point, widest
from exactcomp.engines.enclosure.evaluation import FIRST_BITS, Evaluator, Run
from exactcomp.engines.enclosure.intervals import WHOLE_LINE, domain_of, rounding
from exactcomp.engines.enclosure.tape import Tape

MAX_WORK = 300_000
MAX_BOXES = 1500


def require_defined(tape: Tape, outputs: Sequence[int], box: Box, budget: Budget) -> None:
    """Raise if an output is undefined on a part with volume. Boxes in doubt are halved, within a bound on the work."""
    functions = [node.data for node in tape.nodes if node.kind == "smooth"]
    if all(domain_of(function) == WHOLE_LINE and function.name != "power" for function in functions):
        return
    evaluator, waiting = Evaluator(tape, outputs), deque([box])
    for _ in range(min(MAX_BOXES, 1 + MAX_WORK // evaluator.cost)):
        part = waiting.popleft()
        run = evaluator.on(part, rounding(FIRST_BITS))
        for tried in (run, evaluator.at(inner_point(part), run.rounding)) if run.outside else ():
            if any(tried.values[output] is None for output in outputs):
                raise InputError(_message(tape, tried, part))
        # Only a gate can make a value out of one that is defined nowhere, and then the branch is not taken.
        is_doubtful = run.outside and (run.has_pole or any(run.values[number] for number in run.outside))
        if is_doubtful and (axis := widest(part, box, evaluator.inputs)) is not None:
            waiting += halves(part, axis)
        if not waiting or budget.expired:
            return


def _message(tape: Tape, run: Run, part: Box) -> str:
    function = next(tape.nodes[number].data for number in reversed(run.outside) if run.values[number] is None)
    name = f"the power {short_text(function.exponent)}" if function.name == "power" else function.name
    expected = "that is not negative" if domain_of(function)[0] == 0 else "between -1 and 1"
    return (
        f"the function has no real value on part of the box, where its free inputs are near "
        f"({', '.join(map(short_text, inner_point(part)))}): {name} expects an argument {expected}"
    )
