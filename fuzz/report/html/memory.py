"""What the oracle says of the memory in a finding: the cells, and the views that cover them."""

import re
from collections.abc import Callable
from functools import partial

from corpus import Entry, Record
from fuzz.report.html.cells import Scene, Span
from fuzz.text import plural
from oracle.check import read
from oracle.checks.bounds import Window, windows
from oracle.diagnostics import Diagnostic, Invalid
from oracle.dialects import DIALECT_NAMES, get_dialect, week_problem
from oracle.features import typed_part
from oracle.flatten import flatten
from oracle.graph import Graph, Node, slot_of
from oracle.interpreter.arrays import NUMPY_DTYPES, Array, initial_buffers, to_literals
from oracle.interpreter.run import run_outputs
from oracle.limits import Refused
from oracle.rules import RULES

# A finding that was not shrunk can be large, and no picture is worth a wait.
_MOST_BYTES = 200_000
_MOST_ELEMENTS = 2**20
_MOST_STEPS = 50_000
_LONGEST_NAME = 14

_WRONG_CELL = re.compile(r"slot (\d{1,9}), element (\d{1,9}):")
# AddressSanitizer's words, before and since clang 16.
_STRAY_ACCESS = re.compile(
    r"(READ|WRITE) of size \d+, (\d{1,18}) bytes "
    r"(to the right of|after|to the left of|before) (\d{1,18})-byte"
)
_LOCAL_ARRAY = re.compile(r"index (-?\d{1,18}) out of bounds for type '[^'\[]*\[([1-9]\d{0,17})\]'")

# For each load or store, the lowest and the highest offset into its storage.
_Offsets = dict[Node, tuple[int, int]]


def scenes_of(entry: Entry) -> list[Scene]:
    """Empty if the finding is not about memory."""
    record = entry.record
    is_known = record.dialect in DIALECT_NAMES and not week_problem(record.dialect, record.week)
    if not is_known or len(entry.source) > _MOST_BYTES:
        return []
    dialect = get_dialect(record.dialect, record.week)
    try:
        try:
            graph = read(entry.source, dialect, entry.folder)
        except Invalid as error:
            typed = typed_part(dialect.parse(dialect.decode(entry.source)), dialect)
            return _broken_rule(typed, error.diagnostic)
        return _wrong_cell(graph, record) or _stray_access(graph, record) or _refused_view(graph, record)
    except (Invalid, Refused):
        return []


def _name(node: Node) -> str:
    return node.label if len(node.label) <= _LONGEST_NAME else f"line {node.line}"


def _broken_rule(graph: Graph, diagnostic: Diagnostic) -> list[Scene]:
    stage = RULES[diagnostic.rule].stage
    on_line = [node for node in graph.nodes if node.line == diagnostic.line]
    if stage == "bounds":
        unproven = [access for node in on_line for access in windows(node) if not access.is_proven]
        return [_bounds(access) for access in unproven[:1]]
    touching = [node for node in (*on_line, *graph.nodes) if node.op in ("load", "store", "after")]
    if stage != "ordering" or diagnostic.rule in ("duplicate-slot", "open-range") or not touching:
        return []
    storage = touching[0].storage
    spans = _spans(_possible_offsets(graph), storage)
    caption = f"The loads and stores of {storage.label}, each with the version that it reads or targets."
    return [Scene(caption, storage.size, spans)] if spans else []


def _bounds(access: Window) -> Scene:
    view, parent, interval = access.node, access.node.args[0], access.offset.interval
    spans = []
    for offset in sorted({int(interval.lo), int(interval.hi)}):
        label, last = f"{_name(view)} at offset {offset}", offset + access.length - 1
        spans.append(Span(label, offset, last, "view" if 0 <= offset <= access.last else "outside"))
    where = " on this axis" if parent.kind == "value" and len(parent.shape) > 1 else ""
    ending = "fits" if access.is_proven else "does not fit" if len(spans) == 1 else "may not fit"
    offset_words = f"offset {interval.lo}" if len(spans) == 1 else f"an offset in {interval}"
    caption = (
        f"{parent.label} has {plural(access.extent, 'cell')}{where}. {view.label} takes {access.length:,} "
        f"at {offset_words}, so it {ending}."
    )
    return Scene(caption, access.extent, spans)


def _refused_view(graph: Graph, record: Record) -> list[Scene]:
    """A valid program that was refused and does nothing but take views: the one with least room to spare."""
    is_refusal = record.signature.endswith("->invalid") and not any(node.writes for node in graph.nodes)
    views = [access for node in graph.nodes for access in windows(node) if node.op == "shrink"]
    if not is_refusal or not views:
        return []
    return [_bounds(min(reversed(views), key=lambda access: access.last - access.offset.interval.hi))]


def _possible_offsets(graph: Graph) -> _Offsets:
    offsets = {}
    for node in graph.nodes:
        if node.op in ("load", "store"):
            view, low, high = node.args[0], 0, 0
            while view.is_view:
                view, offset = view.args
                low, high = low + int(offset.interval.lo), high + int(offset.interval.hi)
            offsets[node] = (low, high)
    return offsets


def _spans(offsets: _Offsets, storage: Node) -> list[Span]:
    spans = []
    for node in sorted(offsets, key=lambda node: node.id):
        view, (low, high) = node.args[0], offsets[node]
        if node.storage is storage:
            label = f"{_name(node)} {'loads' if node.op == 'load' else 'stores to'} {_name(node.version)}"
            label += f" via {_name(view)}" if view.is_view else ""
            label += ", moving" if low < high else ""
            spans.append(Span(label, low, high + view.size - 1, "load" if node.op == "load" else "store"))
    return spans


def _spelled(items: Array, cell: int) -> str:
    return str(to_literals(items[cell : cell + 1])[0])


def _wrong_cell(graph: Graph, record: Record) -> list[Scene]:
    place = _WRONG_CELL.match(record.summary)
    is_small = sum(node.size for node in graph.nodes if node.shape) <= _MOST_ELEMENTS
    if place is None or not is_small:
        return []
    flat, slot, wrong = flatten(graph), int(place[1]), int(place[2])
    buffers = flat.graph.buffers
    at = next((at for at, buffer in enumerate(buffers) if slot_of(buffer) == slot), None)
    # One cell that nothing loads can only have been given a wrong value, which is not a matter of memory.
    is_trivial = all(node.op != "load" for node in graph.nodes) and all(each.size == 1 for each in buffers)
    if at is None or wrong >= buffers[at].size or is_trivial:
        return []
    if any(node.op == "mma" for node in graph.nodes):
        # A row of cells cannot show a tile.
        return []
    offsets: _Offsets = {}
    outputs = run_outputs(flat, step_limit=_MOST_STEPS, observer=_offset_recorder(offsets))
    if not outputs.usable[0]:
        return []
    inputs = initial_buffers(flat.graph)
    before = {buffer: partial(_spelled, rows[0]) for buffer, rows in zip(buffers, inputs, strict=True)}
    buffer, expected = buffers[at], partial(_spelled, outputs.buffers[at][0])

    def actual(cell: int) -> str:
        # The record holds the first difference only.
        return (
            expected(cell)
            if cell < wrong
            else record.actual.partition(" (")[0][:16]
            if cell == wrong
            else "?"
        )

    size = plural(buffer.size, "cell")
    caption = f"{buffer.label}, slot {slot}, has {size}. Cell {wrong} is the first wrong one."
    caption += " Those after it are not recorded." if wrong + 1 < buffer.size else ""
    rows: dict[str, Callable[[int], str]] = {"before": before[buffer], "expected": expected, "actual": actual}
    scene = Scene(caption, buffer.size, _spans(offsets, buffer), rows, wrong)
    sources = [node.storage for node in offsets if node.op == "load" and node.storage is not buffer]
    return [scene, *(_source(storage, offsets, before.get(storage)) for storage in sources[-1:])]


def _offset_recorder(offsets: _Offsets) -> Callable[[Node, Array, Array], None]:
    latest: dict[Node, int] = {}

    def record(node: Node, value: Array, _: Array) -> None:
        if node.kind == "memory":
            latest[node] = int(value[0])
        elif node.op in ("load", "store"):
            offset = latest.get(node.args[0], 0)
            low, high = offsets.get(node, (offset, offset))
            offsets[node] = (min(low, offset), max(high, offset))

    return record


def _source(storage: Node, offsets: _Offsets, contents: Callable[[int], str] | None) -> Scene:
    """Other memory that the program loads from. Only a buffer has contents to start with."""
    zero = _spelled(NUMPY_DTYPES[storage.dtype].type(0).reshape(1), 0)
    what = "an alloc" if contents is None else f"slot {slot_of(storage)}"
    caption = f"{storage.label}, {what}, has {plural(storage.size, 'cell')}, and the program loads from it."
    return Scene(caption, storage.size, _spans(offsets, storage), {"before": contents or (lambda _: zero)})


def _stray_access(graph: Graph, record: Record) -> list[Scene]:
    """The sanitizer gives sizes and no names, so the memory is the one of that size."""
    if local := _LOCAL_ARRAY.search(record.summary):
        cell, size = int(local[1]), int(local[2])
        caption = f"An array in the C has {plural(size, 'cell')}, and the kernel uses cell {cell}."
        return [Scene(caption, size, [Span("the kernel's access", cell, cell, "outside")])]
    stray = _STRAY_ACCESS.search(record.summary)
    if stray is None:
        return []
    verb, op = ("reads", "load") if stray[1] == "READ" else ("writes", "store")
    fitting = [each for each in graph.buffers if each.size * _item_bytes(each) == int(stray[4])]
    used = {node.storage for node in graph.nodes if node.op == op}
    suspects = [buffer for buffer in fitting if buffer in used] or fitting
    if not suspects:
        return []
    buffer, distance = suspects[0], int(stray[2])
    is_past_end = stray[3] in ("to the right of", "after")
    cell = (int(stray[4]) + distance if is_past_end else -distance) // _item_bytes(buffer)
    which = buffer.label if len(suspects) == 1 else f"{buffer.label}, or another buffer of its size,"
    caption = f"{which} has {plural(buffer.size, 'cell')}, and the kernel {verb} cell {cell}."
    spans = [Span(f"the kernel {verb}", cell, cell, "outside"), *_spans(_possible_offsets(graph), buffer)]
    return [Scene(caption, buffer.size, spans)]


def _item_bytes(storage: Node) -> int:
    return NUMPY_DTYPES[storage.dtype].itemsize
