"""Running one claim: its fixed instances, then its lists in full, searching its strategies for each."""

import math
import os
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import chdir, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import sympy

from exactcomp.claims import spelling
from exactcomp.claims.arguments import Arguments, fresh
from exactcomp.claims.comparison import Comparison
from exactcomp.claims.confirmation import NOT_REPEATED, Examiner
from exactcomp.claims.deadline import OutOfTime, deadline
from exactcomp.claims.definition import Checker, Claim
from exactcomp.claims.hypotheses import Hypotheses
from exactcomp.claims.instance import Outcome, Status
from exactcomp.claims.replay import arguments_source, replay_code
from exactcomp.claims.result import Result, Verdict
from exactcomp.core.errors import Error, InputError, quote

DEFAULT_SECONDS = 120
GRACE_SECONDS = 5
LEAST_EXAMPLES = 5
_EXTRAS = {"onnx": "onnx", "dask": "dask", "distributed": "dask"}


@dataclass(frozen=True)
class Options:
    """What a user may choose for a run."""

    seed: int = 0
    effort: int = 1
    time_limit: float | None = None
    self_test: bool = False

    def seconds_for(self, claim: Claim) -> float:
        """The time for a claim, and for each of its mutants."""
        return min(self.time_limit or (claim.time_limit or DEFAULT_SECONDS) * self.effort, 1e7)

    def patience_for(self, claim: Claim) -> float:
        """When to give up on a worker that cannot stop its checker, as in native code."""
        return self.seconds_for(claim) * (1 + self.self_test * len(claim.mutants)) * 1.1 + GRACE_SECONDS

    def out_of_time(self, claim: Claim) -> Result:
        """The result for a claim that overran."""
        return Result.of(claim, Verdict.UNDECIDED, reason=f"the time ran out after {self.seconds_for(claim):g} s")


def run_claim(claim: Claim, options: Options) -> Result:
    """The claim's result. Whatever its checker does becomes a verdict."""
    started = time.perf_counter()
    if claim.checker is None:
        result = Result.of(claim, Verdict.NOT_CHECKABLE, reason=claim.reason)
    else:
        result = _ClaimSearch(claim, claim.checker, options).run()
    if options.self_test:
        result = replace(
            result, mutants=tuple(_ClaimSearch(claim, m, options, is_mutant=True).run() for m in claim.mutants)
        )
    return replace(result, seconds=round(time.perf_counter() - started, 4))


class _Refuted(Exception):
    """Tells Hypothesis to shrink the instance."""


@dataclass
class _ClaimSearch:
    claim: Claim
    checker: Checker
    options: Options
    is_mutant: bool = False
    decided: int = 0
    skipped: int = 0
    skip_reason: str = "there is no instance"
    current: Arguments = field(default_factory=dict)
    seen: dict[str, Outcome] = field(default_factory=dict)
    methods: set[str] = field(default_factory=set)
    caveat: str = ""
    due: float = math.inf
    examiner: Examiner = field(init=False)
    last: Outcome | None = None
    failure: tuple[Arguments, Outcome] | None = None
    unsettled: tuple[Arguments, Outcome] | None = None
    tightest: tuple[Arguments, Comparison] | None = None
    constant: sympy.Expr | None = None

    def run(self) -> Result:
        claim = self.claim
        notes = Hypotheses(symbols=set(claim.symbols.values()))
        can_prove = not claim.strategies and (claim.exhaustive or (bool(claim.symbols) and not claim.lists))
        self.examiner = Examiner(self.checker, claim.symbols, can_prove, notes)
        result = self._run()
        return replace(result, hypotheses=tuple(dict.fromkeys([*result.hypotheses, *notes.texts(self.checker)])))

    def _run(self) -> Result:
        seconds = self.options.seconds_for(self.claim)
        self.due = time.monotonic() + seconds
        try:
            # chdir undoes a checker's change of folder, which would move later claims and the report.
            with chdir(os.curdir), spelling.watch, deadline(seconds):
                with suppress(_Refuted):
                    self._try_all()
                self._replay()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit and pytest.fail are no Exception
            from hypothesis.errors import Flaky

            if isinstance(error, Flaky) and self.failure:
                self._withdraw(Outcome(Status.UNDECIDED, reason=NOT_REPEATED))
            elif self.failure is None and (isinstance(error, OutOfTime) or time.monotonic() >= self.due):
                return replace(self.options.out_of_time(self.claim), instances=self.decided, skipped=self.skipped)
            elif self.failure is None:
                return self._raised(error)
        return self._verdict()

    def _replay(self) -> None:
        """Run the witness again. A drawn one without source text is not cached, so Hypothesis has run it twice."""
        if self.failure is None or self.is_mutant:
            return
        arguments, outcome = self.failure
        if not self.claim.strategies or arguments_source(arguments) is not None:
            again = self.examiner.replayed(arguments, outcome)
            if again.status is not Status.FAILS and time.monotonic() < self.due:
                self._withdraw(again)

    def _withdraw(self, outcome: Outcome) -> None:
        if self.failure is not None:
            self.unsettled = self.failure[0], outcome
            self.failure = None

    def _try_all(self) -> None:
        claim = self.claim
        fixed = list(claim.instances() if callable(claim.instances) else claim.instances)
        for arguments in fixed:
            if not isinstance(arguments, Mapping):
                raise InputError(f"a fixed instance is {quote(arguments)}; expected a dict such as {{'k': 3}}")
            self._try(arguments)
        if fixed and not claim.lists and not claim.strategies and not _symbols_suffice(claim, fixed):
            return
        for number, arguments in enumerate(_combinations(claim.lists)):
            if claim.strategies:
                self._search(arguments, number)
            else:
                self.last = self._try(arguments, remember=False)

    def _search(self, listed: Arguments, number: int) -> None:
        from exactcomp.claims.sampling import sample

        def counts(drawn: Arguments) -> bool:
            arguments = {**listed, **drawn}
            outcome = self._try({name: arguments[name] for name in self.claim.domains if name in arguments})
            return outcome.status is not Status.NOT_COUNTED

        share = math.ceil(self.claim.examples / math.prod(map(len, self.claim.lists.values())))
        examples = max(share, min(LEAST_EXAMPLES, self.claim.examples)) * self.options.effort
        sample(self.claim.strategies, counts, examples, f"{self.options.seed} {number}", shrink=not self.is_mutant)

    def _try(self, arguments: Arguments, *, remember: bool = True) -> Outcome:
        """Examine an instance, or recall it; raise `_Refuted` if it breaks the claim."""
        arguments = self.current = fresh(dict(arguments))
        key = arguments_source(dict(sorted(arguments.items())))
        if key is None or (outcome := self.seen.get(key)) is None:
            outcome = self.examiner.examine(arguments)
            if time.monotonic() >= self.due:  # an `except` in the checker has swallowed the time limit
                raise OutOfTime
            self._record(arguments, outcome)
            if key is not None and remember:
                self.seen[key] = replace(outcome, comparisons=()) if outcome.status is Status.HOLDS else outcome
        if outcome.status is Status.FAILS or (self.is_mutant and outcome.status is Status.ABOVE_CAP):
            self.failure = arguments, outcome
            raise _Refuted
        return outcome

    def _record(self, arguments: Arguments, outcome: Outcome) -> None:
        self.caveat = self.caveat or outcome.caveat
        if outcome.status is Status.NOT_COUNTED:
            self.skipped += 1
            self.skip_reason = outcome.reason
        elif outcome.status is Status.FAILS:
            self.decided += 1
        elif outcome.status is Status.HOLDS:
            self.decided += 1
            self.methods |= outcome.methods
            for comparison in outcome.comparisons:
                if self.tightest is None or _looseness(comparison) < _looseness(self.tightest[1]):
                    self.tightest = arguments, comparison
                if comparison.constant is not None:
                    self.constant = max(comparison.constant, self.constant or sympy.S.Zero)
        elif self.unsettled is None:
            self.unsettled = arguments, outcome

    def _verdict(self) -> Result:
        if self.failure is not None:
            arguments, outcome = self.failure
            witness = {**arguments, **outcome.point}
            replay = replay_code(self.claim, witness, self.options.seed, self.options.effort)
            evidence = {"witness": witness, "comparison": outcome.comparisons[0], "replay": replay}
            return self._result(Verdict.REFUTED, reason=outcome.reason, **evidence)
        if self.unsettled is not None:
            arguments, outcome = self.unsettled
            evidence = {"tightest": arguments, "comparison": next(iter(outcome.comparisons), None)}
            return self._result(Verdict.UNDECIDED, reason=outcome.reason, **evidence)
        if self.tightest is None:
            return self._result(Verdict.UNDECIDED, reason=f"no instance counts: {self.skip_reason}")
        verdict, reason = self._strength()
        arguments, comparison = self.tightest
        return self._result(verdict, reason=reason, tightest=arguments, comparison=comparison, constant=self.constant)

    def _strength(self) -> tuple[Verdict, str]:
        """The verdict for a claim that held on every instance."""
        claim = self.claim
        if claim.strategies:
            return Verdict.CHECKED, "a search is never exhaustive" * claim.exhaustive
        if claim.exhaustive:
            methods = self.methods | {"exhaustion"} if claim.lists else self.methods
            caveat = self.caveat
        elif self.last is not None and self._covers_all_values():
            methods = self.methods - {"exhaustion"} or {"symbolic algebra"}
            caveat = self.last.caveat
        else:
            return Verdict.CHECKED, self.caveat
        if caveat:
            return Verdict.CHECKED, caveat
        return Verdict.PROVED, f"by {' and '.join(sorted(methods))}"

    def _covers_all_values(self) -> bool:
        """Whether the claim held with symbols for all its arguments or, if it has none, compared only symbols."""
        if self.claim.lists or self.last is None or self.last.status is not Status.HOLDS:
            return False
        return bool(self.claim.symbols) or "exhaustion" not in self.last.methods

    def _raised(self, error: BaseException) -> Result:
        if extra := missing_extra(error):
            reason = f"the checker needs an extra: pip install 'exactcomp[{extra}]'"
            return self._result(Verdict.UNDECIDED, reason=reason, missing=extra)
        library = Path(__file__).parents[isinstance(error, Error)]  # an ec.Error is about the caller's line
        own_files = (f"{library}{os.sep}", f"{os.sep}hypothesis{os.sep}")
        frames = [f for f in traceback.extract_tb(error.__traceback__) if not any(p in f.filename for p in own_files)]
        reason = f"{type(error).__name__}: {error}".removesuffix(": ")
        trace = "".join(traceback.format_list(frames[:3] + frames[3:][-2:]))
        return self._result(Verdict.ERROR, reason=reason, tightest=self.current, traceback=trace)

    def _result(self, verdict: Verdict, **evidence: Any) -> Result:
        return Result.of(self.claim, verdict, instances=self.decided, skipped=self.skipped, **evidence)


def missing_extra(error: BaseException | None) -> str | None:
    """The extra of exactcomp whose absence caused an error, if that is the cause."""
    while error is not None:
        if isinstance(error, ModuleNotFoundError) and error.name in _EXTRAS:
            return _EXTRAS[error.name]
        error = error.__cause__ or error.__context__
    return None


def _symbols_suffice(claim: Claim, fixed: list[Arguments]) -> bool:
    """Whether the fixed instances are only points for the claim's symbols, and give it no further argument."""
    return bool(claim.symbols) and all(arguments.keys() <= claim.symbols.keys() for arguments in fixed)


def _combinations(lists: Mapping[str, Any]) -> Iterator[Arguments]:
    """Every choice of one value from each list; unlike `itertools.product`, it does not store a huge range."""
    if not lists:
        yield {}
        return
    *first, last = lists
    for chosen in _combinations({name: lists[name] for name in first}):
        for value in lists[last]:
            yield {**chosen, last: value}


def _looseness(comparison: Comparison) -> tuple[Any, ...]:
    """Ranks the comparisons that held; the least one is shown."""
    return comparison.room, -(comparison.constant or 0), comparison.computed in (0, 1)
