"""Runs inside the user's Python, beside hook.py, and notes which parts of their compiler a call reaches.

Their own modules are compiled with a probe at the start of each run of statements. A probe sets one byte,
which costs a small share of what tracing does. Their files are not changed, and nothing is written beside
them. As in hook.py, only the standard library may be used. reach.py is the other half.
"""

from __future__ import annotations

import builtins
import marshal
import os
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any


class Probes:
    """For each file, `folder` gets its probed code as KEY, and what each probe stands for as KEY.json.

    The probes that its file `skipped` lists are left out, since with all of them a call is a third slower.
    """

    def __init__(self, folder: str, is_own: Callable[[str], bool]) -> None:
        from importlib.machinery import SourceFileLoader

        self._folder = folder
        self._reached: dict[str, bytearray] = {}
        plain = SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> Any:
            path = loader.get_filename(name)
            return self.code_of(path) if is_own(path) else plain(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def code_of(self, path: str) -> CodeType:
        with open(path, "rb") as file:
            source = file.read()
        key = f"{zlib.crc32(os.fsencode(path) + source):08x}"
        saved = os.path.join(self._folder, key)
        if not os.path.exists(saved):
            _save_probed(source, path, f"__reached_{key}__", saved)
        with open(saved, "rb") as file:
            count, code = marshal.loads(file.read())
        setattr(builtins, f"__reached_{key}__", self._reached.setdefault(key, bytearray(count)))
        return code  # type: ignore[no-any-return]

    def write(self, path: str) -> None:
        with open(path, "w") as out:
            out.writelines(f"{key}:{reached.hex()}\n" for key, reached in self._reached.items())


def _save_probed(source: bytes, path: str, array: str, saved: str) -> None:
    import ast
    import json

    places: list[tuple[str, int, int, int]] = []  # The function, line and column, and how many statements.
    with open(os.path.join(os.path.dirname(saved), "skipped"), "rb") as listed:
        skipped = {tuple(probe[1:]) for probe in json.load(listed) if probe[0] == os.path.abspath(path)}

    def probe(function: str, at: Any, statements: int) -> dict[str, int] | None:
        places.append((function, at.lineno, at.col_offset, statements))
        if places[-1] in skipped:
            return None
        return {
            "lineno": at.lineno,
            "col_offset": at.col_offset,
            "end_lineno": at.lineno,
            "end_col_offset": at.col_offset,
        }

    def with_probes(body: list[Any], function: str) -> list[Any]:
        # A docstring and the imports from __future__ have to stay first.
        start = int(
            isinstance(getattr(body[0], "value", None), ast.Constant) and isinstance(body[0], ast.Expr)
        )
        start += sum(getattr(each, "module", None) == "__future__" for each in body)
        probed, is_new_run = body[:start], True
        for at, statement in enumerate(body[start:], start):
            ends = (n for n in range(at, len(body)) if may_leave(body[n]))
            where: Any = is_new_run and probe(function, statement, next(ends, len(body) - 1) + 1 - at)
            if where:
                number: Any = ast.Constant(len(places) - 1, **where)
                byte = ast.Subscript(ast.Name(array, ast.Load(), **where), number, ast.Store(), **where)
                probed.append(ast.Assign([byte], ast.Constant(1, **where), **where))
            probed.append(statement)
            is_new_run = may_leave(statement)
        return probed

    def may_leave(statement: Any) -> bool:
        return not hasattr(statement, "name") and (hasattr(statement, "body") or hasattr(statement, "cases"))

    def probed_value(value: Any, function: str) -> Any:
        where: Any = probe(function, value, 0)
        if not where:
            return value
        setter = ast.Attribute(ast.Name(array, ast.Load(), **where), "__setitem__", ast.Load(), **where)
        note = ast.Call(
            setter, [ast.Constant(len(places) - 1, **where), ast.Constant(1, **where)], [], **where
        )
        return ast.BoolOp(ast.Or(), [note, value], **where)

    tree = ast.parse(source, path)
    pending: list[tuple[Any, str, str]] = [(tree, "", "")]
    while pending:
        node, scope, function = pending.pop()
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            scope = f"{scope}.{node.name}".lstrip(".")
            function = function if isinstance(node, ast.ClassDef) else scope
        pending += [(child, scope, function) for child in ast.iter_child_nodes(node)]
        if isinstance(node, ast.BoolOp):
            node.values[1:] = [probed_value(value, function) for value in node.values[1:]]
        for field in () if isinstance(node, ast.ClassDef) else ("body", "orelse", "finalbody"):
            if body := getattr(node, field, None):
                setattr(
                    node, field, (with_probes if isinstance(body, list) else probed_value)(body, function)
                )
    code = compile(tree, path, "exec", dont_inherit=True)
    with open(saved + ".json", "w") as out:
        out.write(json.dumps({"file": os.path.abspath(path), "places": places}))
    with open(saved, "wb") as file:
        file.write(marshal.dumps((len(places), code)))
