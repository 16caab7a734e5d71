"""Tables of x, y in CSV, as people and spreadsheets save them. The function is their interpolant."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path

from gmpy2 import mpq

from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.factors import Tabulated
from exactcomp.core.numbers import ZERO, short_text
from exactcomp.core.program import Affine, Lookup, Program
from exactcomp.core.table import IDENTITY, Table, Term, add_tables
from exactcomp.formats.text_numbers import all_digits, read_numbers

Row = tuple[int, list[str]]
"""A line's number and its cells."""

MAX_SAVED_KNOTS = 1_000_000
_NUMBER_LIKE = re.compile(r"[-+−(]?([.,]?[0-9][0-9.,/ eE+−)-]*|nan|inf|infinity)", re.IGNORECASE)
_MARKS = ";\t|, "
_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read(path: Path) -> Composition:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").replace("–", "-").split("\n")
    if "\0" in lines[0]:
        raise InputError("it is not text in UTF-8; in a spreadsheet, save it as CSV UTF-8")
    delimiter = _delimiter(lines)
    rows = _with_points(_data(_rows(lines, delimiter)), delimiter)
    points: dict[mpq, tuple[mpq, int]] = {}
    for line, cells in rows:
        x, y = read_numbers(cells, f"a cell on line {line}")
        earlier, earlier_line = points.setdefault(x, (y, line))
        if earlier != y:
            raise InputError(
                f"line {line} gives x = {short_text(x)} the value {short_text(y)}, "
                f"and line {earlier_line} gives it {short_text(earlier)}; expected one value for each x"
            )
    xs = sorted(points)
    return Composition.from_factors([Tabulated(Table.through(xs, [points[x][0] for x in xs]))])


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
            stripped = [cell.strip() for cell in cells if cell or delimiter != " "]
            if any(stripped) and not re.match("#(?![A-Z/0]+[!?]?$)", stripped[0]):  # a comment, unlike #N/A
                rows.append((reader.line_num, stripped))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return rows


def _data(rows: list[Row]) -> list[Row]:
    """The two cells x, y of each row below the title and the header."""
    first = _first_of_data(rows)
    headings, rows = [[cell.lower() for cell in cells] for _, cells in rows[:first]], rows[first:]
    if not rows:
        raise InputError("it has no rows of numbers; expected two columns, x and y")
    if header := next(filter(_names_both, reversed(headings)), []):
        columns = [header.index("x"), header.index("y")]
    else:
        filled = sorted({place for _, cells in rows for place, cell in enumerate(cells) if cell})
        columns = filled[:2] if len(filled) > 1 else [0, 1]
        if headings and headings[-1][columns[1] :][:1] == ["x"]:
            columns.reverse()
    width = max([*columns, *(place for place, name in enumerate(header) if name)]) + 1
    for line, cells in rows:
        is_longer = any(cells[max(len(header), width) :]) or any(map(_NUMBER_LIKE.fullmatch, cells[width:]))
        if len(cells) <= max(columns) or is_longer:
            raise InputError(
                f"line {line} has the cells {quote(cells)}; expected two numbers, or a header that names the columns x "
                "and y (with decimal commas, separate the cells by semicolons)"
            )
    return [(line, [cells[column] for column in columns]) for line, cells in rows]


def _first_of_data(rows: list[Row]) -> int:
    """A row with any number, below the header or just above the data, is data with a mistake rather than a heading."""
    first = next((place for place, (_, cells) in enumerate(rows) if _is_data(cells)), len(rows))
    named = [place for place, (_, cells) in enumerate(rows[:first]) if _names_both(cells)]
    if named:
        return next((place for place in range(named[-1] + 1, first) if _has_number(rows[place][1])), first)
    while first and _has_number(rows[first - 1][1]):
        first -= 1
    is_title = rows and not first and re.match(r"[^\W\d]{4}", rows[0][1][0])  # such as: Results, 2024
    return 1 if is_title and not _is_data(rows[0][1]) else first


def _names_both(cells: list[str]) -> bool:
    return {"x", "y"} <= set(map(str.lower, cells))


def _is_data(cells: list[str]) -> bool:
    return sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) >= 2 and not _names_both(cells)


def _has_number(cells: list[str]) -> bool:
    """Numbers that cannot be read count too, such as 5% or ½."""
    return any(
        _NUMBER_LIKE.fullmatch(cell) or (any(map(str.isnumeric, cell)) and not any(map(str.isalpha, cell)))
        for cell in cells
    )


def _with_points(rows: list[Row], delimiter: str) -> list[Row]:
    """The rows with decimal points for decimal commas. A mark that may group thousands is refused."""
    marked = {mark: [(line, cell) for line, cells in rows for cell in cells if mark in cell] for mark in ".,"}
    if marked["."] and marked[","]:
        (line, cell), (other_line, other) = marked[","][0], marked["."][0]
        raise InputError(
            f"line {line} has {quote(cell)} and line {other_line} has {quote(other)}; "
            "expected one decimal mark throughout, and no separator of thousands"
        )
    unusual = marked["." if delimiter == ";" else ","]
    if unusual and all(_GROUPED.fullmatch(cell) for _, cell in unusual):
        raise InputError(
            f"line {unusual[0][0]} has {quote(unusual[0][1])}, whose mark may be decimal or separate thousands; "
            "remove it, or add a trailing 0 to show that it is decimal"
        )
    return [(line, [cell.replace(",", ".") for cell in cells]) for line, cells in rows] if marked[","] else rows


def encode(F: Composition) -> tuple[bytes, list[str]]:
    table = _table_of(F.program) if F.input_size == F.output_size == 1 and F.scale == 1 else None
    if table is None or not table.is_continuous or table.lists.slopes[0] or table.lists.slopes[-1]:
        raise InputError(
            "a table holds a rational, continuous, piecewise-linear function of one input that is constant beyond its "
            "ends; save this one as .json, or make an ec.interpolant of the xs and ys of ec.pieces(F, box)"
        )
    rows = (f"{all_digits(x) or x},{all_digits(y) or y}\n" for x in table.lists.knots or [ZERO] for y in [table(x)])
    return ("x,y\n" + "".join(rows)).encode(), []


def _table_of(program: Program) -> Table | None:
    """The first output of a program of one input, if it has only affine steps and tables."""
    tables, knots = [IDENTITY], 0
    for step in program.steps:
        sources, done = [tables[source] for source in step.sources], len(tables)
        if isinstance(step, Affine):
            for columns, weights, bias in step.map.rows:
                terms = [Term(sources[column], weight) for column, weight in zip(columns, weights, strict=True)]
                tables += add_tables([[Term(Table.from_lists([], [ZERO], [bias], [])), *terms]])
        elif isinstance(step, Lookup) and isinstance(step.table, Table):
            tables += [step.table if source is IDENTITY else step.table.after(source) for source in sources]
        else:
            return None
        knots += sum(len(table.knots) for table in tables[done:] if table is not step[0])
        if knots > MAX_SAVED_KNOTS:
            raise LimitError(f"its table needs more than the limit of {MAX_SAVED_KNOTS:,} points; save it as .json")
    return None if program.holes else tables[program.outputs[0]]
