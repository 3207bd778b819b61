"""What the oracle makes of one file: the verdict, the rule, every statement, and the final buffers."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RENDER_CUDA, RUN, SIMPLIFY, named_by_header
from fuzz.checks.fairness import rests_on
from fuzz.report.hints import hints
from fuzz.report.place import marked_line
from fuzz.report.text import columns
from oracle.check import read
from oracle.diagnostics import Diagnostic, Invalid
from oracle.features import typed_part
from oracle.flatten import flatten
from oracle.graph import Graph, Node, slot_of
from oracle.interpreter.arrays import Array, to_json, to_literals
from oracle.interpreter.machine import Machine
from oracle.interpreter.run import machine_for, own_outputs
from oracle.intervals import FULL
from oracle.kernel_form import copied_bytes
from oracle.limits import Refused
from oracle.program import spell_list
from oracle.schedule import schedule
from oracle.staging import stage_candidates

_MOST_ELEMENTS = 8
_MOST_BUFFER_ELEMENTS = 32
_WIDEST_STATEMENT = 56


class _Answer(NamedTuple):
    """What a correct compiler's command does with a file."""

    verdict: str
    words: str  # They follow "a correct compiler".
    diagnostic: Diagnostic | None = None


@dataclass
class Explanation:
    """What `fuzz explain` says of one case."""

    case: Case
    week: int

    @cached_property
    def outputs(self) -> dict[int, Array] | Diagnostic | None:
        """The final buffers, or the fault that computing them meets. None if the question does not arise."""
        if self.case.graph is None or self.week < 2:
            return None
        try:
            return own_outputs(self.case.graph)
        except Invalid as error:
            return error.diagnostic

    @cached_property
    def command(self) -> Command:
        return named_by_header(self.case.source.data)

    @cached_property
    def answer(self) -> _Answer:
        """Of the command that the file's header names."""
        case, command, judgement = self.case, self.command, self.case.judgement
        if command is RUN:
            gives = f"gives {case.dialect.contract.words[judgement.verdict]}"
            return _Answer(judgement.verdict, gives, judgement.diagnostic)
        test = f"this {command.name} test"
        try:
            # The verdict's own diagnostic may be about a rule that holds for verdict tests alone.
            graph = case.graph or read(case.source.data, case.dialect, case.folder)
        except Invalid as error:
            return _Answer("invalid", f"exits 2 on {test}", error.diagnostic)
        if command is SIMPLIFY and "out" not in graph.names:
            return _Answer("invalid", f"exits 2 on {test}, which has no %out")
        if command is SIMPLIFY and (why_not := command.has_no_answer(case)):
            return _Answer("undefined", f"may print anything for {test}, since {why_not}")
        if command is RENDER_CUDA and case.form and case.form.breach and not case.form.disputed_row:
            return _Answer("invalid", f"exits 2 on {test}", case.form.breach)
        if command.builds_kernels and isinstance(self.outputs, Diagnostic):
            return _Answer("undefined", f"may print any C for {test}, since it faults", self.outputs)
        return _Answer("valid", f"prints {command.product} for {test}, and exits 0")

    @cached_property
    def cuda(self) -> dict[str, Any]:
        """For a program with a kernel: whether `render-cuda` takes it, and the bytes that it may copy."""
        case = self.case
        if case.graph is None or "global" not in case.features or not (case.form and case.flat):
            return {}
        breach, row = case.form
        copied = 0 if breach else copied_bytes(case.flat)
        return {} if row else {"cuda": breach is None} | ({"copied": copied} if copied else {})

    def as_json(self) -> dict[str, Any]:
        judgement, dialect = self.case.judgement, self.case.dialect
        found: dict[str, Any] = {
            "dialect": dialect.name,
            "verdict": judgement.verdict,
            "rule": judgement.rule,
            "week": self.week,
            "disputed_rows": self.case.disputed_rows(RUN.answer),
            "hints": hints(self.case.source.data, dialect),
        }
        if self.command is not RUN:
            found["header"] = {
                "command": self.command.name,
                "answer": self.answer.verdict,
                "rule": self.answer.diagnostic.rule if self.answer.diagnostic else None,
                "disputed_rows": self.case.disputed_rows(self.command.answer),
            }
        if judgement.diagnostic is not None:
            found |= {"line": judgement.diagnostic.line, "facts": judgement.diagnostic.facts}
        if judgement.failed is not None and not dialect.contract.prints_verdicts:
            found["failed"] = f"%{judgement.failed}"
        if judgement.verdict != "overbudget":
            found["well_formed"] = judgement.well_formed
            if isinstance(self.outputs, dict):
                found["outputs"] = {str(slot): to_json(items) for slot, items in self.outputs.items()}
        if judgement.graph is not None:
            found["stage_candidates"] = [node.label for node in stage_candidates(judgement.graph)]
        return found | self.cuda

    def as_lines(self) -> list[str]:
        judgement, dialect = self.case.judgement, self.case.dialect
        verdict, words, diagnostic = self.answer
        failed = f" at %{judgement.failed}" if verdict == "assert_fail" else ""
        lines = [f"{verdict}{failed}: a correct {dialect.name} compiler {words}"]
        if rows := self.case.disputed_rows(self.command.answer):
            lines.append(f"  disputed: {rests_on(rows)}, so a correct compiler may answer otherwise")
        if diagnostic is not None:
            lines += self._diagnostic_lines(diagnostic)
        lines += [
            f"  {hint}" for hint in hints(self.case.source.data, dialect) if hint not in str(diagnostic)
        ]
        graph = judgement.graph
        if graph is None:
            with suppress(Invalid):
                graph = typed_part(dialect.parse(dialect.decode(self.case.source.data)), dialect)
        if graph is not None and graph.program:
            lines += ["", *_table(graph, _values(graph) if judgement.well_formed else {})]
        if judgement.graph is not None:
            lines += self._buffer_lines(judgement.graph)
        return lines

    def _diagnostic_lines(self, diagnostic: Diagnostic) -> list[str]:
        place = marked_line(diagnostic, self.case.source.data)
        return [f"  {diagnostic}", *place, f"  rule: {diagnostic.sentence}"]

    def _buffer_lines(self, graph: Graph) -> list[str]:
        lines = []
        if isinstance(self.outputs, Diagnostic):
            lines.append(f"the outputs are undefined, since they fault: {self.outputs}")
        elif self.outputs:
            for buffer in graph.buffers:
                final = _contents(self.outputs[slot_of(buffer)])
                lines.append(f"slot {slot_of(buffer)} ({buffer.label}) ends as {final}")
        if "cuda" in self.cuda and self.case.form:
            breach, copied = self.case.form.breach, self.cuda.get("copied")
            copying = f", and may copy {copied:,} bytes" if copied else ""
            lines.append(f"render-cuda exits 2: {breach}" if breach else f"render-cuda takes it{copying}")
        candidates = stage_candidates(graph)
        if candidates:
            names = ", ".join(dict.fromkeys(node.label for node in candidates))
            lines.append(f"values with two or more consumers, which stage could materialise: {names}")
        return ["", *lines] if lines else []


def _values(graph: Graph) -> dict[Node, Array]:
    """Of every node outside loops and bodies that does not depend on a fault."""
    wanted = [node for node in graph.names.values() if not node.open and not node.params]
    faulty: set[Node] = set()

    def note_faults(node: Node, *_: Array) -> None:
        if machine.faults:
            faulty.add(node)
            machine.faults.clear()

    try:
        flat = flatten(graph, wanted)
        machine: Machine = machine_for(flat.graph, observer=note_faults)
        machine.run(schedule([flat.image[node] for node in wanted], flat.homes))
    except (Invalid, Refused):
        return {}
    for node in flat.graph.nodes:
        if not faulty.isdisjoint(node.inputs):
            faulty.add(node)
    images = {node: flat.image[node] for node in wanted if not machine.too_long[0]}
    outside = {node: image for node, image in images.items() if not flat.homes[image] and image not in faulty}
    return {node: machine.values[image] for node, image in outside.items() if image in machine.values}


def _elements(array: Array, most: int = _MOST_ELEMENTS) -> str:
    shown: tuple[object, ...] = to_literals(np.asarray(array.flat[:most]))
    return spell_list((*shown, "...") if array.size > most else shown)


def _contents(array: Array) -> str:
    shown = _elements(array, _MOST_BUFFER_ELEMENTS)
    has_room_for_bits = array.dtype.kind == "f" and array.size <= _MOST_ELEMENTS
    return f"{shown} = {' '.join(map(str, to_json(array)))}" if has_room_for_bits else shown


def _value_cell(node: Node, values: dict[Node, Array]) -> str:
    if node.kind == "assertion" and node in values:
        return "holds" if values[node][0] else "fails"
    if node.kind != "value":
        return ""
    if node not in values:
        return "(in a loop)" if node.open else "(in a body)" if node.params else ""
    return _elements(values[node]) if node.shape else str(to_literals(values[node])[0])


def _table(graph: Graph, values: dict[Node, Array]) -> list[str]:
    texts = graph.dialect.format(graph.program).splitlines()
    nodes = [graph.names[statement.name] for statement in graph.program if not statement.is_inline]
    rows = [("statement", "type", "interval", "value")]
    for text, node in zip(texts, nodes, strict=True):
        has_interval = node.kind == "value" and node.dtype == "i32"
        interval = "" if not has_interval else "any" if node.interval == FULL["i32"] else str(node.interval)
        short = text if len(text) <= _WIDEST_STATEMENT else text[: _WIDEST_STATEMENT - 3] + "..."
        rows.append((short, str(node.type), interval, _value_cell(node, values)))
    return [f"  {line}" for line in columns(rows)]
