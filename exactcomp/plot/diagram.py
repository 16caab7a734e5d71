"""Boxes and wires as inline SVG, from left to right, in the colour of the text around them."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from markupsafe import Markup

# In pixels: the distance between rows, the gap between columns, a box's height, and the width of a letter.
ROW = 52
GAP = 30
HEIGHT = 38
LETTER = 7


class Label(NamedTuple):
    """The two lines of a box. Its `look` is "plain", "stack" (for a repeated run), "dashed" or "bare"."""

    name: str
    detail: str
    look: str = "plain"


def diagram_svg(labels: Sequence[Label], sources: Sequence[Sequence[int]]) -> Markup:
    """Box i reads the earlier boxes `sources[i]`, whose wires enter it from top to bottom."""
    columns = _columns(sources)
    height = ROW * max(map(len, columns))
    shapes: list[Markup] = []
    left = 2.0
    before = dict[int, float]()
    seen = set[int]()
    for column in columns:
        boxes = [box for box in column if box not in seen]
        width = max(16 + LETTER * max(len(labels[box].name), len(labels[box].detail)) for box in boxes)
        middles = {box: height / 2 + ROW * (row - (len(column) - 1) / 2) for row, box in enumerate(column)}
        for box, y in middles.items():
            if box in seen:
                shapes.append(_wire(left, before[box], y, f"h{width}"))
                continue
            shapes += _box(labels[box], left, y, width)
            for port, source in enumerate(sources[box], 1):
                entry = y + HEIGHT * (port / (len(sources[box]) + 1) - 1 / 2)
                shapes.append(_wire(left, before[source], entry, "m-5 -3l5 3l-5 3"))
        left = left + width + GAP
        before = middles
        seen = seen | set(boxes)
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="The factors, from the input to the output" '
        'viewBox="0 0 {0:g} {1}" width="{0:g}" style="max-width: 100%" fill="none" stroke="currentColor" '
        'font-family="sans-serif" text-anchor="middle">{2}</svg>'
    ).format(left - GAP + 8, height, Markup().join(shapes))


def _columns(sources: Sequence[Sequence[int]]) -> list[list[int]]:
    """The boxes by level. One that is read later keeps a row in the columns between, so no wire crosses a box."""
    levels: list[int] = []
    last_read: dict[int, int] = {}
    for read in sources:
        levels.append(1 + max((levels[source] for source in read), default=-1))
        last_read |= {source: max(last_read.get(source, 0), levels[-1]) for source in read}
    columns = [[0]]
    for level in range(1, max(levels) + 1):
        rows = {box: row for row, box in enumerate(columns[-1])}
        new = {
            box: fmean(rows[source] for source in sources[box]) for box in range(len(levels)) if levels[box] == level
        }
        places = {box: float(row) for box, row in rows.items() if last_read.get(box, 0) > level} | new
        columns.append(sorted(places, key=places.__getitem__))
    return columns


def _wire(right: float, start: float, end: float, tail: str) -> Markup:
    path = Markup('<path d="M{0:g} {1:g}C{2:g} {1:g} {2:g} {3:g} {4:g} {3:g}h5{5}" opacity="0.7"/>')
    return path.format(right - GAP, start, right - GAP / 2 - 2, end, right - 5, tail)


def _box(label: Label, left: float, middle: float, width: int) -> Iterator[Markup]:
    top = middle - HEIGHT / 2
    if label.look == "stack":
        behind = Markup('<path d="M{:g} {:g}v-4h{}v{}h-4" opacity="0.5"/>')
        yield behind.format(left + 4, top, width, HEIGHT - 12)
    if label.look != "bare":
        frame = Markup('<rect x="{:g}" y="{:g}" width="{}" height="{}" rx="3" stroke-dasharray="{}"/>')
        yield frame.format(left, top, width, HEIGHT, "3" if label.look == "dashed" else "none")
    for text, drop, size in ((label.name, -2, 14), (label.detail, 13, 11)):
        line = Markup('<text x="{:g}" y="{:g}" font-size="{}" fill="currentColor" stroke="none">{}</text>')
        yield line.format(left + width / 2, middle + drop, size, text)
