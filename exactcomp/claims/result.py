"""Verdicts, and the result of one claim."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import ROUND_CEILING
from enum import StrEnum
from typing import Any, Self

import sympy

from exactcomp.claims.comparison import Comparison
from exactcomp.claims.definition import Statement
from exactcomp.claims.values import as_json, assignments, brief
from exactcomp.core.bounds import Bounds
from exactcomp.core.number_text import decimal_text


class _Displayed:
    """A mixin, as before Python 3.13 an enum may not define a name like this one itself."""

    def _repr_html_(self) -> str:
        return f"<strong>{self}</strong>"


class Verdict(_Displayed, StrEnum):
    """What running a claim showed. Only `PROVED` and `REFUTED` settle the statement.

    Examples
    --------
    >>> Verdict.REFUTED == "refuted"
    True
    """

    PROVED = "proved"
    CHECKED = "checked"
    REFUTED = "refuted"
    UNDECIDED = "undecided"
    NOT_CHECKABLE = "not-checkable"
    ERROR = "error"


PASSED = (Verdict.PROVED, Verdict.CHECKED, Verdict.NOT_CHECKABLE)
MARKS = dict(zip(Verdict, "∎✓✗?–‼", strict=True))
MEANINGS = {
    Verdict.PROVED: "True for every instance that the statement covers: by exhaustion, symbolic algebra or a solver.",
    Verdict.CHECKED: "True on the instances tried, none of them vacuous. This is evidence, and no more.",
    Verdict.REFUTED: "An exact instance meets every hypothesis and breaks the conclusion.",
    Verdict.UNDECIDED: "The bounds overlap, the time ran out, an extra is missing, or every instance was vacuous.",
    Verdict.NOT_CHECKABLE: "No finite instance bears on the statement; the claims that its proof uses are listed.",
    Verdict.ERROR: "The checker raised an exception.",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Statement):
    """One claim's verdict, with its evidence.

    `comparison` is that of the witness, or else of the `tightest` instance. `instances` counts the distinct instances
    that were decided, and `skipped` those that missed a hypothesis or were vacuous. `mutants` is set by a self-test.

    Examples
    --------
    >>> import exactcomp as ec
    >>> [result] = ec.check(ec.claim("mine.small", "k < 2", k=range(5))(lambda k: ec.at_most(k, 1)))
    >>> print(result.verdict, result.witness, result.computed)
    refuted {'k': 2} 2
    """

    verdict: Verdict
    reason: str = ""
    instances: int = 0
    skipped: int = 0
    comparison: Comparison | None = None
    witness: Mapping[str, Any] | None = None
    tightest: Mapping[str, Any] | None = None
    constant: sympy.Expr | None = None
    replay: str = ""
    traceback: str = ""
    missing: str | None = None
    mutants: tuple["Result", ...] | None = None
    seconds: float = 0.0

    @classmethod
    def of(cls, claim: Statement, verdict: Verdict, **evidence: Any) -> Self:
        """The result for a claim."""
        return cls(**{f.name: getattr(claim, f.name) for f in fields(Statement)}, verdict=verdict, **evidence)

    @property
    def computed(self) -> Any:
        return None if self.comparison is None else self.comparison.computed

    @property
    def claimed(self) -> Any:
        return None if self.comparison is None else self.comparison.claimed

    @property
    def margin(self) -> float | None:
        """The room that the tightest instance of an inequality left, as a share of its larger side."""
        if self.comparison is None or not self.comparison.truth or self.comparison.margin == float("inf"):
            return None
        return self.comparison.margin

    @property
    def as_expected(self) -> bool:
        """Whether an erratum is refuted and any other claim stands. A missing extra is excused."""
        if self.missing is not None:
            return True
        return self.verdict is Verdict.REFUTED if self.erratum else self.verdict in PASSED

    @property
    def self_test_failure(self) -> str:
        """Why the self-test fails for this claim, or nothing."""
        if self.mutants == () and self.paper and not self.erratum and self.verdict is not Verdict.NOT_CHECKABLE:
            return "it has no mutant"
        for number, mutant in enumerate(self.mutants or (), 1):
            if mutant.verdict is not Verdict.REFUTED and mutant.missing is None:
                return f"mutant {number} is not refuted but {mutant.verdict}{': ' * bool(mutant.reason)}{mutant.reason}"
        return ""

    @property
    def ok(self) -> bool:
        """Whether the claim lets the run pass."""
        return self.as_expected and not self.self_test_failure

    @property
    def erratum_label(self) -> str:
        """The class of an erratum in words; "erratum: false" would read as "no erratum"."""
        return f"erratum: {self.erratum}{' statement' * (self.erratum == 'false')}" if self.erratum else ""

    @property
    def tally(self) -> str:
        """How many instances were decided, in words; nothing where that would not describe the evidence."""
        if self.verdict is Verdict.REFUTED or (self.verdict is Verdict.PROVED and self.instances == 1):
            return ""
        skipped = f"; {self.skipped:,} more not counted" if self.skipped else ""
        return f"{self.instances:,} instance{'s' * (self.instances != 1)}{skipped}"

    def premises(self) -> list[tuple[str, str]]:
        """What the verdict rests on, as pairs of a heading and prose with formulas between `$` signs."""
        if self.verdict is Verdict.NOT_CHECKABLE:
            scope = ("why", self.scope)
        else:
            scope = ("scope", f"{self.scope} ({self.tally})" if self.tally else self.scope)
        rows = [*(("assumes", hypothesis) for hypothesis in self.hypotheses), scope]
        if self.argument:
            rows.append(("argument", f"(prose, not machine-checked) {self.argument}"))
        return rows

    def evidence(self) -> list[tuple[str, str]]:
        """What there is to say beside the verdict, as pairs of a heading and plain text."""
        comparison = self.comparison
        refuted = self.verdict is Verdict.REFUTED
        room = "" if self.margin is None else _room(self.margin)
        rows = {
            "witness": assignments(self.witness or {}),
            "tightest" if room else "instance": assignments(self.tightest or {}),
            "fails" if refuted else "part": "" if comparison is None else comparison.label,
            "computed": "" if comparison is None else _with_decimal(comparison.computed),
            "claimed": "" if comparison is None else _claimed(comparison),
            "at": "" if comparison is None or not refuted else comparison.failing_entry,
            "room left": room,
            "constant": "" if self.constant is None else f"C = {_rounded_up(self.constant)} is enough for these",
            "how" if self.verdict is Verdict.PROVED else "why": "" if self.reason == self.scope else self.reason,
            "self-test": self.self_test_failure or "; ".join(map(_mutant_outcome, self.mutants or ())),
        }
        return [(heading, text) for heading, text in rows.items() if text]

    def to_json(self) -> dict[str, Any]:
        """The result as JSON data, with rationals as the text "p/q"."""
        names = (
            "id statement verdict scope instances computed claimed witness depends_on seconds "
            "ok reason skipped tightest margin constant erratum stands corrected replay hypotheses argument"
        )
        data = {name: as_json(getattr(self, name)) for name in names.split()}
        data["relation"] = None if self.comparison is None else self.comparison.relation
        if self.mutants is not None:
            data["mutants"] = [{"verdict": m.verdict, "witness": as_json(m.witness)} for m in self.mutants]
        return data

    def __repr__(self) -> str:
        rows = [row for row in self.premises() if row[0] in ("assumes", "argument")] + self.evidence()
        return "\n  ".join([f"{self.id}: {self.verdict}", *(f"{heading}: {text}" for heading, text in rows)])

    def _repr_html_(self) -> str:
        from exactcomp.claims.reports.rendering import render

        return render("notebook.html", run=[self], main_results=[], marks=MARKS, meanings=MEANINGS)


def _claimed(comparison: Comparison) -> str:
    return f"{comparison.relation} {_with_decimal(comparison.claimed)}".removeprefix("= ")


def _mutant_outcome(mutant: Result) -> str:
    where = f" at {assignments(mutant.witness)}" if mutant.witness else ""
    return f"the mutant needs {mutant.missing}" if mutant.missing else f"the mutant is refuted{where}"


def _with_decimal(side: Any) -> str:
    text = brief(side)
    if isinstance(side, Bounds) and text.startswith("["):  # not to be taken for a list
        return f"a value in {text}"
    if isinstance(side, sympy.Expr) and side.is_number and side.is_finite and "≈" not in text:
        return text if side.is_Rational and (side.q == 1 or len(text) < 8) else f"{text} ≈ {sympy.N(side, 7)}"
    return text


def _room(margin: float) -> str:
    if margin < 1e-12:
        return "under 1e-12 of the larger side" if margin else "none: the sides are equal"
    return f"{100 * margin:.3g}% of the larger side"


def _rounded_up(constant: sympy.Rational) -> str:
    return brief(constant) if max(constant.p, constant.q) < 10**4 else decimal_text(constant, ROUND_CEILING)
