"""Lays out a picture of memory. However long the buffer, it keeps only the few cells that matter."""

import typing
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

_MOST_CELLS = 8
_MOST_SPANS = 5
# In pixels, for a monospaced font of 12.
_CHARACTER = 7.3
_NARROWEST_CELL = 30
_GAP_WIDTH = 18
_ROW_HEIGHT = 26
_HEAD_HEIGHT = 18
_SPAN_HEIGHT = 34
# A label starts under its bar, unless that would take the picture past the width of a phone.
_NARROW_WIDTH = 300


class Span(NamedTuple):
    """The cells that a view covers, which may lie outside the memory."""

    label: str
    first: int
    last: int
    style: typing.Literal["view", "load", "store", "outside"]


@dataclass(frozen=True)
class Scene:
    """`rows` gives, under each name, the text of a cell. `wrong` is the cell to flag in the last row."""

    caption: str
    size: int
    spans: list[Span]
    rows: Mapping[str, Callable[[int], str]] = field(default_factory=dict)
    wrong: int | None = None


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    style: str


class Label(NamedTuple):
    x: int
    y: int
    text: str
    style: str


@dataclass
class Drawing:
    caption: str
    description: str  # For those who cannot see it.
    width: int = 0
    height: int = 0
    boxes: list[Box] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)


class _Column(NamedTuple):
    cell: int  # For a gap, the first that it stands for.
    is_gap: bool
    x: int
    width: int

    @property
    def middle(self) -> int:
        return self.x + self.width // 2


def draw(scene: Scene) -> Drawing:
    spans = _telling_spans(scene)
    rows = scene.rows or {"": lambda _: ""}
    columns = list(_columns(scene, _chosen_cells(scene, spans), max(map(_width_of, ["cell", *rows])) + 6))
    drawing = Drawing(scene.caption, "; ".join(map(_describe, spans)) or scene.caption)
    drawing.labels.append(Label(0, 12, "cell", "faint"))
    for column in columns:
        drawing.labels.append(
            Label(column.middle, 12, "…" if column.is_gap else str(column.cell), "mid faint")
        )
    y = _HEAD_HEIGHT
    for number, (name, text_of) in enumerate(rows.items(), 1):
        drawing.labels.append(Label(0, y + 16, name, "faint"))
        for column in columns:
            if not column.is_gap:
                _draw_cell(drawing, scene, column, y, text_of, is_last_row=number == len(rows))
        y += _ROW_HEIGHT
    widths = [_NARROW_WIDTH, columns[-1].x + columns[-1].width, *(_width_of(span.label) for span in spans)]
    drawing.width = max(widths) + 2
    for span in spans:
        _draw_span(drawing, span, columns, y + 4)
        y += _SPAN_HEIGHT
    if len(scene.spans) > len(spans):
        drawing.labels.append(Label(0, y + 14, f"and {len(scene.spans) - len(spans)} more", "faint"))
        y += _HEAD_HEIGHT
    drawing.height = y + 2
    return drawing


def _width_of(text: str) -> int:
    return round(len(text) * _CHARACTER)


def _describe(span: Span) -> str:
    cells = f"cell {span.first}" if span.first == span.last else f"cells {span.first} to {span.last}"
    return f"{span.label}: {cells}"


def _telling_spans(scene: Scene) -> list[Span]:
    """Those over the wrong cell are kept first."""
    wrong = scene.wrong
    ranked = sorted(scene.spans, key=lambda span: wrong is not None and not span.first <= wrong <= span.last)
    kept = ranked[:_MOST_SPANS]
    return [span for span in scene.spans if span in kept][:_MOST_SPANS]


def _chosen_cells(scene: Scene, spans: list[Span]) -> list[int]:
    """The wrong cell, the ends of the memory and of each span, and then what else there is room for."""
    wrong = [] if scene.wrong is None else [scene.wrong]
    wanted = [*wrong, 0, scene.size - 1, *(end for span in spans for end in (span.first, span.last))]
    near = range(scene.size) if scene.size <= _MOST_CELLS else [cell - 1 for cell in wrong]
    wanted += [cell for cell in near if 0 <= cell < scene.size]
    return sorted(list(dict.fromkeys(wanted))[:_MOST_CELLS])


def _columns(scene: Scene, cells: list[int], x: int) -> Iterator[_Column]:
    for previous, cell in zip([cells[0] - 1, *cells], cells, strict=False):
        if cell > previous + 1:
            yield _Column(previous + 1, True, x, _GAP_WIDTH)
            x += _GAP_WIDTH
        texts = [text_of(cell) for text_of in scene.rows.values()] if 0 <= cell < scene.size else []
        width = max(_NARROWEST_CELL, max(map(_width_of, [str(cell), *texts])) + 12)
        yield _Column(cell, False, x, width)
        x += width


def _draw_cell(
    drawing: Drawing, scene: Scene, column: _Column, y: int, text_of: Callable[[int], str], is_last_row: bool
) -> None:
    if not 0 <= column.cell < scene.size:
        style, text = "beyond", "\N{MULTIPLICATION SIGN}"
    else:
        style, text = "wrong" if is_last_row and column.cell == scene.wrong else "cell", text_of(column.cell)
    drawing.boxes.append(Box(column.x + 1, y, column.width - 2, _ROW_HEIGHT - 3, style))
    drawing.labels.append(Label(column.middle, y + 16, text, "mid" if style == "cell" else "mid bad"))


def _draw_span(drawing: Drawing, span: Span, columns: list[_Column], y: int) -> None:
    starts = [column.cell for column in columns]
    first, last = (columns[max(0, bisect_right(starts, cell) - 1)] for cell in (span.first, span.last))
    drawing.boxes.append(Box(first.x + 1, y, last.x + last.width - first.x - 2, 8, span.style))
    x = min(first.x + 1, drawing.width - _width_of(span.label) - 2)
    drawing.labels.append(Label(x, y + 22, span.label, "bad" if span.style == "outside" else ""))
