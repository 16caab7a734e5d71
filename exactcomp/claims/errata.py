"""An erratum: one cause, which any number of refuted claims may share."""

from dataclasses import dataclass

from exactcomp.core.errors import InputError, quote, require_among

# From the weightiest to the lightest.
SEVERITIES = {
    "result": "A main result, as its author meant it, changes.",
    "local": "A lemma or a step is false, and the main results survive.",
    "notation": "A typo or a degenerate edge.",
}


@dataclass(frozen=True)
class Erratum:
    """The cause of one or more refuted claims, each of which names it as its `cause`.

    Parameters
    ----------
    title : str
        The place and the matter, in a short line of plain text.
    severity : str
        "result" if a main result changes, "local" if the main results survive a false lemma or step, and "notation"
        for a typo or a degenerate edge.
    repair : str
        What to print instead, with formulas between `$` signs.

    Raises
    ------
    InputError
        If the severity is none of the three.

    Examples
    --------
    >>> Erratum("Lemma 2 needs n ≥ 1", "notation", r"Assume $n \\ge 1$.").severity
    'notation'
    """

    title: str
    severity: str
    repair: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.title, str) or not isinstance(self.repair, str):
            raise InputError(f"an erratum has the title {quote(self.title)} and a repair; expected both to be text")
        require_among(self.severity, "severity", *SEVERITIES)
