"""Reading a table as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from gmpy2 import mpq

from exactcomp.core.composition import Composition
from exactcomp.core.errors import Error, InputError, quote
from exactcomp.core.factors import Tabulated
from exactcomp.core.interpolation import interpolating_table
from exactcomp.core.numbers import rational
from exactcomp.formats.text_numbers import read_numbers

Row = tuple[int, tuple[str, ...]]
"""A line's number and its cells."""

_NUMBER_LIKE = re.compile(r"[-+−(]?([.,]?[0-9][0-9.,/ eE+−)-]*|nan|inf|infinity)", re.IGNORECASE)
_MARKS = ";\t|, "
_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_COMMENT = re.compile("#(?![A-Z/0]+[!?]?$)")  # unlike #N/A and #DIV/0!
_UNIT = re.compile(r" ?[(\[](?!x\)).*[)\]]$")
_DATED_TITLE = re.compile(r"[^\W\d]{4}\D*(19|20)[0-9]{2}")


def read(path: Path) -> Composition:
    lines, cells = _read_cells(path)
    table = interpolating_table(*_points(lines, cells), lambda row: f"line {lines[row]}")
    return Composition.from_factors([Tabulated(table)])


def _read_cells(path: Path) -> tuple[list[int], list[str]]:
    """The number of each line of data, and the x and y of each in turn."""
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("–", "-").split("\n")
    if "\0" in text[0]:
        raise InputError("it is not text in UTF-8; in a spreadsheet, save it as CSV UTF-8")
    delimiter = _delimiter(text)
    rows = _rows(text, delimiter)
    first = _first_of_data(rows)
    headings = [[cell.lower() for cell in cells] for _, cells in rows[:first]]
    rows = rows[first:]
    if not rows:
        raise InputError("it has no rows of numbers; expected two columns, x and y")
    lines = [line for line, _ in rows]
    columns = _columns(headings, rows)
    return lines, _with_points(lines, [cells[column] for _, cells in rows for column in columns], delimiter)


def _points(lines: list[int], cells: list[str]) -> tuple[list[mpq], list[mpq]]:
    try:
        xs, ys = read_numbers(cells, "a cell").reshape(-1, 2).T.tolist()
    except Error:
        for place, cell in enumerate(cells):  # the same error, with its line
            rational(cell, f"a cell on line {lines[place // 2]}")
        raise
    return xs, ys


def _delimiter(lines: list[str]) -> str:
    """That of most of the last lines of numbers. A comma comes late in the order, since it may be a decimal mark."""
    numeric = (line for line in reversed(lines) if re.search("[0-9]", line) and not re.search("[a-df-zA-DF-Z#]", line))
    samples = list(islice(numeric, 100)) or [next((line for line in reversed(lines) if line.strip()), "")]
    unquoted = (re.sub('"[^"]*"', "0", sample).strip() for sample in samples)
    votes = Counter(next((mark for mark in _MARKS if mark in sample), ",") for sample in unquoted)
    return max(_MARKS, key=votes.__getitem__)


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    rows = []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            stripped = tuple(map(str.strip, filter(None, cells) if delimiter == " " else cells))
            if any(stripped) and not _COMMENT.match(stripped[0]):
                rows.append((reader.line_num, stripped))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return rows


def _columns(headings: list[list[str]], rows: list[Row]) -> list[int]:
    """The places of x and y: those that the header names, or else the two that hold numbers."""
    if header := next(filter(_names_both, reversed(headings)), []):
        columns = [header.index("x"), header.index("y")]
    else:
        numeric = set[int]()
        for _, cells in rows:
            if len(cells) > len(numeric):
                numeric.update(p for p, cell in enumerate(cells) if p not in numeric and any(map(str.isnumeric, cell)))
        columns = sorted(numeric)[:2] if len(numeric) > 1 else [0, 1]
        if any(_says_y_first(heading, *columns) for heading in headings):
            columns.reverse()
    least = max(columns) + 1
    width = max([least, *(place + 1 for place, name in enumerate(header) if name)])
    for line, cells in rows:
        if len(cells) < least or (len(cells) > width and any(map(str.isnumeric, "".join(cells[width:])))):
            raise InputError(
                f"line {line} has the cells {quote(list(cells))}; expected two numbers, or a header that names the "
                "columns x and y (with decimal commas, separate the cells by semicolons)"
            )
    return columns


def _says_y_first(header: list[str], first: int, second: int) -> bool:
    """As in `f(x),x` or `y [m],x [s]`. In `t,x` the second column is the value."""
    names = [_UNIT.sub("", name) for name in header]
    if names[second : second + 1] != ["x"] or names[first] in ("t", "time"):
        return False
    if names[first] != "y" and not names[first].endswith("(x)"):
        raise InputError(f"its header {quote(header)} leaves open which column is the input; name them x and y")
    return True


def _first_of_data(rows: list[Row]) -> int:
    """A row with any number, below the header or just above the data, is data with a mistake rather than a heading."""
    first = next((place for place, (_, cells) in enumerate(rows) if _is_data(cells)), len(rows))
    named = [place for place, (_, cells) in enumerate(rows[:first]) if _names_both(cells)]
    if named:
        return next((place for place in range(named[-1] + 1, first) if _has_number(rows[place][1])), first)
    while first and _has_number(rows[first - 1][1]):
        first -= 1
    is_title = rows and not first and _DATED_TITLE.fullmatch(",".join(rows[0][1]).rstrip(","))  # Results, 2024
    return 1 if is_title else first


def _names_both(cells: Sequence[str]) -> bool:
    return {"x", "y"} <= set(map(str.lower, cells))


def _is_data(cells: Sequence[str]) -> bool:
    return sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) >= 2 and not _names_both(cells)


def _has_number(cells: Sequence[str]) -> bool:
    """Numbers that cannot be read count too, such as 5% or ½."""
    return any(
        _NUMBER_LIKE.fullmatch(cell) or (any(map(str.isnumeric, cell)) and not any(map(str.isalpha, cell)))
        for cell in cells
    )


def _with_points(lines: list[int], cells: list[str], delimiter: str) -> list[str]:
    """The cells with decimal points for decimal commas. A mark that may group thousands is refused."""

    def shown(place: int) -> str:
        return f"line {lines[place // 2]} has {quote(cells[place])}"

    points, commas = ([place for place, cell in enumerate(cells) if mark in cell] for mark in ".,")
    if points and commas:
        raise InputError(
            f"{shown(commas[0])} and {shown(points[0])}; "
            "expected one decimal mark throughout, and no separator of thousands"
        )
    unusual = points if delimiter == ";" else commas
    if unusual and all(_GROUPED.fullmatch(cells[place]) for place in unusual):
        raise InputError(
            f"{shown(unusual[0])}, whose mark may be decimal or separate thousands; "
            "remove it, or add a trailing 0 to show that it is decimal"
        )
    return [cell.replace(",", ".") for cell in cells] if commas else cells
