"""Second opinions on an instance: the same checker, run on numbers for its symbols or on exact integers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import sympy

from exactcomp.claims.arguments import Arguments, with_exact_integers
from exactcomp.claims.hypotheses import Hypotheses
from exactcomp.claims.implication import trial_points
from exactcomp.claims.instance import Misstated, Outcome, Status, examine
from exactcomp.claims.source import integers_in, names_used, own_functions
from exactcomp.claims.values import assignments

POINTS_FOR_A_PROOF = 12
# Where a measure has no closed form, its time may double with each layer, so only the simplest points are tried.
POINTS_AFTER_A_REFUSAL = 4
MAX_EXACT_RUNS = 500
# These take a symbol as a variable, and given a number in its place they answer another question without complaint.
_TAKE_VARIABLES = {
    *("subs", "xreplace", "replace", "coeff", "collect", "degree", "free_symbols", "has"),
    *("limit", "series", "solve", "solveset", "roots"),
}
# These answer for a symbol as they would for none of its values.
_ANSWER_FOR_SYMBOLS = {
    *(f"is_{name}" for name in ("zero", "nonzero", "positive", "negative", "nonnegative", "nonpositive")),
    *(f"is_{name}" for name in ("integer", "rational", "even", "odd", "prime")),
    *("ask", "gcd", "lcm", "rank", "nullspace", "rref"),
}
NOT_REPEATED = "an instance failed, but not when it was run again; does the checker keep state or draw at random?"
_NOT_EXACT = "Python's floats or NumPy's integers may be the cause: for 1 / k write Fraction(1, k)"


@dataclass
class Examiner:
    """Examines the instances of one checker. If `can_prove`, an instance that holds gets a second opinion too."""

    checker: Callable[..., Any]
    symbols: Mapping[str, sympy.Symbol]
    can_prove: bool
    notes: Hypotheses
    exact_runs: int = 0

    @cached_property
    def takes_numbers(self) -> bool:
        return takes_numbers(self.checker)

    @cached_property
    def asked(self) -> str:
        """A function in the checker whose answer for a symbol may mislead it; nothing if there is none."""
        return min(names_used(self.checker) & _ANSWER_FOR_SYMBOLS, default="")

    def examine(self, arguments: Arguments) -> Outcome:
        """The outcome of an instance; the claim's symbols stand for the arguments that it does not give."""
        symbols = {name: symbol for name, symbol in self.symbols.items() if name not in arguments}
        outcome = self._by_arguments(examine(self.checker, {**symbols, **arguments}, self.notes))
        has_stopped = symbols and outcome.status is Status.UNDECIDED and not outcome.comparisons
        if has_stopped and (failure := self._failure_on_numbers(arguments, symbols)) is not None:
            return failure
        if symbols:
            return self._with_numbers(arguments, symbols, outcome)
        _require_no_test(outcome)
        if outcome.tested and arguments and not self.can_prove:  # there is no proof to warn of
            outcome = replace(outcome, caveat="")
        if (
            self.can_prove
            and outcome.status is Status.HOLDS
            and arguments
            and not outcome.caveat
            and self.exact_runs < MAX_EXACT_RUNS
        ):
            self.exact_runs += 1
            exact = self._again(with_exact_integers(dict(arguments)))
            if exact is not None and exact.status is Status.FAILS:
                return Outcome(Status.UNDECIDED, exact.comparisons, f"it fails with exact integers; {_NOT_EXACT}")
        return outcome

    def replayed(self, arguments: Arguments, failure: Outcome) -> Outcome:
        """The failure if it happens again. Exact integers show whether a float or an overflow was its cause."""
        if failure.point.keys() & self.symbols.keys():  # it has been run on those numbers, where the checker allows
            return failure
        exact = self._again({**self.symbols, **with_exact_integers(dict(arguments))}, solve=True)
        if exact is not None and exact.status is Status.FAILS:
            return failure
        again = self._again({**self.symbols, **arguments}, solve=True)
        if again is None or again.status is not Status.FAILS:
            return Outcome(Status.UNDECIDED, failure.comparisons, NOT_REPEATED)
        if exact is not None and exact.status in (Status.HOLDS, Status.NOT_COUNTED):
            return Outcome(Status.UNDECIDED, failure.comparisons, f"it does not fail with exact integers; {_NOT_EXACT}")
        return failure

    def _by_arguments(self, outcome: Outcome) -> Outcome:
        """The outcome with each parameter under the name of its argument, which need not be its own."""
        names = {symbol.name: name for name, symbol in self.symbols.items()}
        point = {names.get(name, name): value for name, value in outcome.point.items()}
        symbol_names = frozenset(names.get(name, name) for name in outcome.symbol_names)
        return replace(outcome, point=point, symbol_names=symbol_names)

    def _again(self, arguments: Arguments, *, solve: bool = False) -> Outcome | None:
        """The outcome of a further run; None if the checker cannot take these arguments."""
        notes = Hypotheses()
        try:
            outcome = self._by_arguments(examine(self.checker, arguments, notes, solve=solve))
        except Misstated:
            raise
        except Exception:  # it may divide by 0 there, or need a symbol to differentiate
            return None
        self.notes.add_other_places(notes)
        return outcome

    def _failure_on_numbers(self, arguments: Arguments, symbols: Mapping[str, sympy.Symbol]) -> Outcome | None:
        """A checker that stops on symbols may still be refuted by numbers."""
        for point in islice(trial_points(list(symbols.values())), POINTS_AFTER_A_REFUSAL * self.takes_numbers):
            numbers = {name: point[symbol] for name, symbol in symbols.items()}
            numeric = self._again({**arguments, **numbers})
            if numeric is not None and numeric.status is Status.FAILS and not numeric.tested and not numeric.point:
                return replace(numeric, point=numbers)
        return None

    def _with_numbers(self, arguments: Arguments, symbols: Mapping[str, sympy.Symbol], outcome: Outcome) -> Outcome:
        """SymPy rewrites some formulas wrongly, and Python's tests take one branch for all values of a symbol."""
        fails = outcome.status is Status.FAILS
        if asked := self.asked:
            caveat = f"the checker uses {asked}, whose answer for a symbol need not hold for its values"
            outcome = replace(outcome, caveat=outcome.caveat or caveat)
        is_suspect = bool(outcome.tested or asked)
        if not (fails or is_suspect or (self.can_prove and outcome.status is Status.HOLDS)):
            return outcome
        judged = raised = 0
        for numbers in self._points(symbols, outcome, is_suspect) if self.takes_numbers else ():
            is_witness = fails and all(outcome.point.get(name, at) == at for name, at in numbers.items())
            numeric = self._again({**arguments, **numbers}, solve=is_witness)
            if numeric is not None and not numeric.symbol_names.isdisjoint(numbers):
                numeric = None  # it holds the same symbols from elsewhere, as in a global formula
            if numeric is not None and numeric.status is Status.FAILS:
                _require_no_test(numeric)
                if is_witness or not _may_be_rounding(numeric, outcome):
                    return _refutation(numeric, outcome, numbers, is_suspect)
            raised += numeric is None
            judged += numeric is not None and numeric.status is not Status.NOT_COUNTED
            if judged >= POINTS_FOR_A_PROOF and not is_suspect:
                break
        self.notes.is_partly_undefined |= bool(raised and judged and not is_suspect)
        if fails and (not self.takes_numbers or (raised and not judged)):  # the checker needs its symbols
            _require_no_test(outcome)
        elif fails:
            cause = outcome.caveat or "SymPy may have rewritten a formula wrongly, or a side has no value there"
            reason = f"the symbols give a witness {assignments(outcome.point)}, but its numbers do not fail: {cause}"
            return Outcome(Status.UNDECIDED, reason=reason)
        elif outcome.status is Status.NOT_COUNTED:
            return replace(outcome, reason=outcome.caveat)
        return outcome

    def _points(self, symbols: Mapping[str, sympy.Symbol], outcome: Outcome, is_suspect: bool) -> Iterator[Arguments]:
        """The outcome's own point, then trial points. Those for a suspect checker hold the integers that it names."""
        named = {k for function in own_functions(self.checker) for k in integers_in(function)} if is_suspect else set()
        points = trial_points(list(symbols.values()), sorted({*range(13), *named}, key=abs) if is_suspect else ())
        trials = [{name: point[symbol] for name, symbol in symbols.items()} for point in points]
        own = [{name: outcome.point.get(name, value) for name, value in trials[0].items()}]
        # With many symbols the simplest points are all alike, so a short run takes them last.
        return chain(own, trials if is_suspect or len(trials) <= POINTS_FOR_A_PROOF else reversed(trials))


def takes_numbers(checker: Callable[..., Any]) -> bool:
    """Whether a checker means the same, unless it raises, when it is given numbers for its symbols."""
    return names_used(checker).isdisjoint(_TAKE_VARIABLES)


def _may_be_rounding(numeric: Outcome, symbolic: Outcome) -> bool:
    """Whether the failure is a bare truth value, which SymPy may have settled in the floats that the symbols met."""
    return symbolic.has_float and isinstance(numeric.comparisons[0].computed, bool)


def _refutation(numeric: Outcome, symbolic: Outcome, numbers: Arguments, is_suspect: bool) -> Outcome:
    left_no_symbol = symbolic.symbol_names.isdisjoint(numbers)
    if symbolic.status is Status.HOLDS and left_no_symbol and not is_suspect:  # perhaps they served as variables
        reason = f"the checker holds with symbols, but fails with the numbers {assignments(numbers)}"
        return Outcome(Status.UNDECIDED, numeric.comparisons, reason)
    return replace(numeric, point={**numeric.point, **numbers})


def _require_no_test(outcome: Outcome) -> None:
    """A failure that may come from Python's test of a symbol, for which no number can be put, is the checker's."""
    tests = [test for test in outcome.tested if not test.is_lookup]
    if tests and outcome.status is Status.FAILS:
        raise Misstated(str(tests[0]))
