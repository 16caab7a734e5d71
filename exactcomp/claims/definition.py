"""A claim: a statement, its checker, and where the instances come from."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from typing import Any, TypeAlias

from exactcomp.claims.comparison import Comparison
from exactcomp.claims.confirmation import takes_numbers
from exactcomp.claims.domains import Symbolic, as_domain, describe, is_strategy
from exactcomp.claims.dropped import built
from exactcomp.claims.errata import Erratum
from exactcomp.claims.implication import admits
from exactcomp.claims.instance import CheckerCall, NotCounted, gather
from exactcomp.claims.sides import as_side
from exactcomp.claims.source import keep_source
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import Number, count, rational, to_float
from exactcomp.core.parameters import Parameter

Checker: TypeAlias = Callable[..., Any]
Mutant: TypeAlias = Mapping[str, Any] | Checker
Instances: TypeAlias = Iterable[Mapping[str, Any]]
Uses: TypeAlias = "str | Claim | Iterable[str | Claim]"

ERRATUM_CLASSES = ("false", "missing hypothesis", "proof step", "typo")
REGISTER = "__exactcomp_claims__"


@dataclass(frozen=True, kw_only=True)
class Statement:
    """What is said about a claim before it runs; a `Result` repeats it."""

    id: str
    statement: str
    scope: str = ""
    depends_on: tuple[str, ...] = ()
    hypotheses: tuple[str, ...] = ()
    argument: str | None = None
    main_result: str | None = None
    erratum: str | None = None
    cause: Erratum | None = None
    stands: str = ""
    corrected: str | None = None
    paper: str = ""
    file: str | None = None
    # For a main result, the claims of its paper or file on which its standing depends.
    support: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False)
class Claim(Statement):
    """Made by `ec.claim`. Calling it calls its checker; one without a checker is not checkable, for `reason`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> small = ec.claim("mine.small", "k < 2", k=range(5))(lambda k: ec.at_most(k, 1))
    >>> small.replay(k=2)
    Comparison(2 ≤ 1 is false)
    """

    checker: Checker | None = None
    reason: str = ""
    domains: Mapping[str, Any] = field(default_factory=dict)
    instances: Instances | Callable[[], Instances] = ()
    examples: int = 100
    exhaustive: bool = False
    mutants: tuple[Checker, ...] = ()
    time_limit: float | None = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self.checker is None:
            raise InputError(f"{self.id} is not checkable: {self.reason}")
        if (record := built.get()) is not None:
            record.reuses_a_claim = True
        return self.checker(*arguments, **named)

    def __repr__(self) -> str:
        return f"Claim({self.id!r})"

    @property
    def symbols(self) -> dict[str, Any]:
        """The arguments that are symbols."""
        return {
            name: domain.symbol(name) if isinstance(domain, Symbolic) else domain
            for name, domain in self.domains.items()
            if isinstance(domain, Symbolic | Parameter)
        }

    @property
    def strategies(self) -> dict[str, Any]:
        """The arguments that are searched."""
        return {name: domain for name, domain in self.domains.items() if is_strategy(domain)}

    @property
    def lists(self) -> dict[str, Sequence[Any]]:
        """The arguments that are tried in full."""
        return {name: domain for name, domain in self.domains.items() if isinstance(domain, Sequence)}

    def replay(self, /, **witness: Any) -> Comparison:
        """Run one instance, and give the comparison that fails there or, if none does, the tightest."""
        arguments = {name: value for name, value in witness.items() if self._is_argument(name)}
        numbers = {name: as_side(witness[name], name) for name in self.symbols if name in witness}
        if not all(admits(self.symbols[name], number) for name, number in numbers.items()):
            raise NotCounted("a value lies outside the range of its symbol")
        run = None
        if numbers and takes_numbers(self):
            with suppress(TypeError, ValueError, AttributeError):  # it needs its symbols after all, as to differentiate
                run = gather(self, {**self.symbols, **arguments, **numbers}, CheckerCall())
        run = run or gather(self, {**arguments, **self.symbols}, CheckerCall())
        hypotheses = run.hypotheses
        comparisons = run.comparisons
        symbols = set().union(*(comparison.symbols for comparison in hypotheses + comparisons))
        point = {symbol: as_side(witness[symbol.name], symbol.name) for symbol in symbols if symbol.name in witness}
        point |= {self.symbols[name]: number for name, number in numbers.items()}
        if not comparisons or not all(hypothesis.at(point).truth for hypothesis in hypotheses):
            raise NotCounted("a hypothesis is not met")
        ranks = {False: 0, None: 1, True: 2}
        return min((c.at(point) for c in comparisons), key=lambda c: (ranks[c.truth], c.room if c.truth else ()))

    def _is_argument(self, name: str) -> bool:
        """Whether a name in a witness is an argument, and not a symbol that the checker makes."""
        parameters = inspect.signature(self.checker or self).parameters
        if name in parameters or name in self.domains:
            return True
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            return False
        fixed = list(self.instances() if callable(self.instances) else self.instances)
        return any(name in instance for instance in fixed)


def claim(
    id: str,
    statement: str,
    /,
    *,
    instances: Instances | Callable[[], Instances] = (),
    examples: int = 100,
    exhaustive: bool = False,
    scope: str = "",
    depends_on: Uses = (),
    mutant: Mutant | Sequence[Mutant] | None = None,
    hypotheses: str | Iterable[str] = (),
    argument: str | None = None,
    main_result: str | None = None,
    erratum: str | None = None,
    cause: Erratum | None = None,
    stands: str = "",
    corrected: str | None = None,
    time_limit: Number = None,
    **arguments: Any,
) -> Callable[[Checker], Claim]:
    r"""Turn a function from an instance to a comparison into a claim. docs/reference/claims.md has the rules.

    Parameters
    ----------
    id : str
        A name without spaces, such as "mine.lemma-1".
    statement : str
        A LaTeX formula, or prose with formulas between `$` signs.
    instances : list of dict, or a function that gives one
        Fixed instances, which are tried first.
    examples : int
        The size of a search.
    exhaustive : bool
        The lists and fixed instances are all that the statement covers, so passing them is a proof.
    scope, hypotheses, argument : str
        In words: the instances, the standing hypotheses (or a list of them), and a step in prose.
    depends_on : list of str or Claim
        The claims that its proof uses.
    mutant : dict or checker, or a list of those
        Wrong forms that a self-test must see refuted.
    main_result : str, optional
        A short title, which makes it a main result of its paper.
    erratum, cause, stands, corrected
        For a statement known to fail: its class, its `Erratum`, what still stands, and the id of its repair.
    time_limit : number, optional
        Seconds for the whole claim.
    **arguments
        For each argument of the checker a range or list, which is tried in full, a Hypothesis strategy, which is
        searched, or a symbol: an `ec.parameter`, `ec.claims.NATURAL`, `ec.claims.REAL` and the like.

    Returns
    -------
    decorator
        It gives a `Claim`.

    Raises
    ------
    InputError
        If an option is malformed, or the arguments do not fit the checker.

    Examples
    --------
    >>> import exactcomp as ec
    >>> @claim("mine.squares", r"k^2 \le 2^k", k=range(1, 10))
    ... def squares(k):
    ...     return ec.at_most(k**2, 2**k)
    >>> ec.check(squares)[0].witness
    {'k': 3}
    """
    domains = {name: as_domain(name, source) for name, source in arguments.items()}
    fixed = instances if callable(instances) else list(instances)
    scope = scope or "; ".join([*starmap(describe, domains.items()), *["fixed instances"] * bool(fixed)])

    def decorate(checker: Checker) -> Claim:
        _require_arguments(id, checker, domains, complete=bool(domains) or not fixed)
        keep_source(checker)
        mutants = () if mutant is None else mutant if isinstance(mutant, list | tuple) else (mutant,)
        return _register(
            id,
            statement,
            depends_on,
            checker=checker,
            domains=domains,
            instances=fixed,
            examples=count(examples, "examples", 1),
            exhaustive=exhaustive,
            scope=scope or "the statement's one instance",
            mutants=tuple(_as_checker(id, entry, checker, domains) for entry in mutants),
            hypotheses=_texts(hypotheses, "hypotheses"),
            argument=_text(argument, "argument"),
            main_result=_text(main_result, "main_result"),
            erratum=_erratum_class(erratum, cause),
            cause=cause,
            stands=stands,
            corrected=corrected,
            time_limit=seconds(time_limit),
        )

    return decorate


def not_checkable(
    id: str,
    statement: str,
    /,
    reason: str,
    *,
    depends_on: Uses = (),
    hypotheses: str | Iterable[str] = (),
    argument: str | None = None,
    main_result: str | None = None,
) -> Claim:
    """Record a statement on which no finite instance bears.

    Parameters
    ----------
    id, statement, depends_on, hypotheses, argument, main_result
        As for `claim`.
    reason : str
        Why it cannot be checked.

    Returns
    -------
    Claim

    Raises
    ------
    InputError
        If an option is malformed.

    Examples
    --------
    >>> not_checkable("mine.rate", "The rate is 2.", "it is asymptotic", depends_on="mine.squares")
    Claim('mine.rate')
    """
    return _register(
        id,
        statement,
        depends_on,
        reason=reason,
        scope=reason,
        hypotheses=_texts(hypotheses, "hypotheses"),
        argument=_text(argument, "argument"),
        main_result=_text(main_result, "main_result"),
    )


def seconds(time_limit: Number) -> float | None:
    """A user's time limit."""
    if time_limit is not None and rational(time_limit, "time_limit") <= 0:
        raise InputError(f"time_limit is {quote(time_limit)}; expected a positive number of seconds")
    return None if time_limit is None else to_float(rational(time_limit))


def _register(id: str, statement: str, depends_on: Uses, **fields: Any) -> Claim:
    """Make the claim and note it in the module being run, so that one made in a loop is found too."""
    if not isinstance(id, str) or not re.fullmatch(r"[^\s*?\[]+", id):
        raise InputError(f"the id is {quote(id)}; expected a name without spaces or wildcards, such as 'mine.lemma-1'")
    if not isinstance(statement, str):
        raise InputError(f"the statement of {id} is {quote(statement)}; expected text")
    uses = (depends_on,) if isinstance(depends_on, str | Claim) else depends_on
    ids = tuple(used.id if isinstance(used, Claim) else used for used in uses)
    made = Claim(id=id, statement=statement, depends_on=ids, **fields)
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is not None:
        frame.f_globals.setdefault(REGISTER, []).append(made)
    return made


def _require_arguments(id: str, checker: Checker, names: Iterable[str], *, complete: bool) -> None:
    signature = inspect.signature(checker)
    try:
        (signature.bind if complete else signature.bind_partial)(**dict.fromkeys(names))
    except TypeError as error:
        raise InputError(f"{id} gives {list(names)} to a checker with the arguments {signature}: {error}") from None


def _as_checker(id: str, mutant: Any, checker: Checker, domains: Mapping[str, Any]) -> Checker:
    if callable(mutant):
        return mutant  # type: ignore[no-any-return]
    if not isinstance(mutant, Mapping) or not mutant or not domains.keys().isdisjoint(mutant):
        raise InputError(f"the mutant of {id} is {quote(mutant)}; expected a checker, or new values for its defaults")
    _require_arguments(f"the mutant of {id}", checker, mutant, complete=False)
    return partial(checker, **mutant)


def _text(value: str | None, option: str) -> str | None:
    if value is not None and not isinstance(value, str):
        raise InputError(f"{option} is {quote(value)}; expected text (no argument of a checker can have this name)")
    return value or None


def _texts(value: str | Iterable[str], option: str) -> tuple[str, ...]:
    entries = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(filter(None, (_text(entry, option) for entry in entries)))


def _erratum_class(erratum: str | None, cause: Erratum | None) -> str | None:
    if cause is not None and not isinstance(cause, Erratum):
        raise InputError(f"cause is {quote(cause)}; expected an ec.claims.Erratum")
    if cause is not None and erratum is None:
        return "false"
    name = None if erratum is None else re.sub("[-_]", " ", str(erratum))
    if name is not None and name not in ERRATUM_CLASSES:
        raise InputError(f"erratum is {quote(erratum)}; expected one of {', '.join(map(repr, ERRATUM_CLASSES))}")
    return name
