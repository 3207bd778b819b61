"""What the text of a Python compiler says that its traces cannot: tables, patterns and templates of C."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 2 << 20
_HOLE = re.compile(r"\{[^{}]*\}|%[sd]|\$\w+")


def lines_of(file: str) -> list[str]:
    """Empty if it cannot be read."""
    with suppress(OSError):
        if Path(file).is_file() and Path(file).stat().st_size < _MOST_BYTES:
            return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    return []


class PythonSource:
    """One file. If it does not parse, it seems to hold nothing."""

    def __init__(self, file: str) -> None:
        self.lines, tree = lines_of(file), ast.Module([], [])
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse("\n".join(self.lines))
        nodes = [*ast.walk(tree)]
        self._functions = [_span(node) for node in nodes if isinstance(node, ast.FunctionDef)]
        self._statements = [_span(node) for node in nodes if isinstance(node, ast.stmt)]
        prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
        self._strings = [
            (node, node.value)
            for node in nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in prose
        ]
        # The lines of each table, pattern or constant at the top level, by its name.
        self.globals = {
            target.id: _span(node)
            for node in tree.body
            if isinstance(node, ast.Assign | ast.AnnAssign)
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            if isinstance(target, ast.Name)
        }

    def text(self, line: int) -> str:
        return "".join(self.lines[line - 1 : line]).strip()

    def function_at(self, line: int) -> range:
        return min((each for each in self._functions if line in each), key=len, default=range(0))

    def statement_at(self, line: int) -> range:
        return min(
            (each for each in self._statements if line in each), key=len, default=range(line, line + 1)
        )

    def lines_naming(self, word: str) -> set[int]:
        return {node.lineno for node, text in self._strings if word in text.split() and len(text) < 200}

    def templates(self) -> Iterator[tuple[int, str]]:
        """Each fixed piece of a string, with its line."""
        for node, text in self._strings:
            span = _span(node)
            for piece in (each.strip() for part in text.split("\n") for each in _HOLE.split(part)):
                own = (
                    line for line in span if piece in self.text(line).replace("{{", "{").replace("}}", "}")
                )
                yield from [(next(own, span[0]), piece)] if piece else ()


def _span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
