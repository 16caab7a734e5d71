"""Printing, for people and as JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click


def printable(text: str) -> str:
    """A user's text with control characters spelled out, so that it cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def print_json(data: Any) -> None:
    """Print data in which SymPy numbers become text such as "p/q", and `Bounds` an object."""
    import sys

    from exactcomp.core.number_text import full_text

    sys.set_int_max_str_digits(0)  # a count of pieces can have any length
    click.echo(json.dumps(data, indent=2, default=lambda v: v.to_json() if hasattr(v, "to_json") else full_text(v)))


def print_table(rows: Iterable[Sequence[str]], headers: Sequence[str] = ()) -> None:
    """Print plain text in columns that fit the terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = [[Text(printable(cell)) for cell in row] for row in rows]
    titles = headers or [""] * max(map(len, cells), default=0)
    columns = [Column(Text(title), overflow="fold") for title in titles]
    table = Table(*columns, show_header=bool(headers), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells:
        table.add_row(*row)
    Console().print(table)


def print_notes(notes: Iterable[str]) -> None:
    """Print what a reader had to round, beside the results that depend on it."""
    for note in notes:
        click.echo(f"Note: {printable(note)}")
