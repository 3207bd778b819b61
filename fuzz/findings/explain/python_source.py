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
        self._guards = {
            node.body[0].lineno: node.lineno
            for node in nodes
            if isinstance(node, ast.If) and len(node.body) == 1
        }
        self._branches = [
            (range(node.body[0].lineno, _span(node.body[-1]).stop), _span(test))
            for node in nodes
            if isinstance(node, ast.If | ast.match_case)
            for test in [node.test if isinstance(node, ast.If) else node.pattern]
        ]
        self._members = [node for node in nodes if isinstance(node, ast.Attribute)]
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

    def header_at(self, line: int) -> str:
        """`def` and the name of the function."""
        return self.text(self.function_at(line).start).partition("(")[0]

    def tests_around(self, line: int) -> list[str]:
        """The conditions and patterns that lead to a line."""
        return [" ".join(map(self.text, test)) for body, test in self._branches if line in body]

    def statement_at(self, line: int) -> range:
        return min(
            (each for each in self._statements if line in each), key=len, default=range(line, line + 1)
        )

    def lines_naming(self, word: str) -> set[int]:
        """In a string, or as the member of an enumeration, such as `Op.ADD`."""
        in_strings = {node.lineno for node, text in self._strings if word in text.split() and len(text) < 200}
        return in_strings | {node.lineno for node in self._members if node.attr == word.upper()}

    def guard_of(self, line: int) -> int:
        """The `if` that a statement is the whole body of, or else the statement itself."""
        return self._guards.get(line, line)

    def templates(self) -> Iterator[tuple[int, list[str]]]:
        """The fixed pieces of each line of each string, with the line of the file that holds them."""
        for node, text in self._strings:
            span = _span(node)
            for part in text.split("\n"):
                if pieces := [each.strip() for each in _HOLE.split(part) if each.strip()]:
                    own = (line for line in span if pieces[0] in self.text(line).replace("{{", "{"))
                    yield next(own, span[0]), pieces


def _span(node: ast.stmt | ast.expr | ast.pattern) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
