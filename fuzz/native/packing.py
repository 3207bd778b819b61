"""Put many kernels into few translation units, so that they behave as they would alone.

Kernels share a unit only if they see the same headers and pragmas. Each file is included untouched, with
its top-level names renamed by macros, and with every macro that it touches restored afterwards.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from fuzz.native.ctext import CText
from fuzz.native.outline import outline_of

_SYSTEM_HEADER = re.compile(r"<[\w./]+>")
_LOOP_PRAGMA = re.compile(r"(?:(?:no)?unroll|clang loop|GCC (?:unroll|ivdep))\b")
_FLOAT_PRAGMA = re.compile(r"STDC\b|clang fp\b")
_NESTING = {"if": 1, "ifdef": 1, "ifndef": 1, "endif": -1, "else": 0, "elif": 0}
_ESCAPES = frozenset({"_Pragma", "asm", "__asm", "__asm__"})
# Apple's linker names who refers to a missing symbol on a line of its own, with an underscore in front.
_ERROR_LINE = re.compile(
    r"error|in function|undefined reference|multiple definition|duplicate symbol|^ +_\w+ in "
)
_KERNEL_NUMBER = re.compile(r"\b_?uirfuzz_(\d+)[_.]")


@dataclass(frozen=True)
class _Inclusion:
    """How to include one file. `setting` is what its neighbours must share, or None if it can have none."""

    setting: tuple[str, ...] | None
    headers: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ("kernel",)
    macros: tuple[str, ...] = ()


def symbol(number: int, name: str = "kernel") -> str:
    return f"uirfuzz_{number}_{name}"


def file_name(number: int) -> str:
    return f"uirfuzz_{number}.c"


def suspects(compiler_output: str) -> set[int]:
    """The kernels that a failed build's errors mention."""
    errors = (line for line in compiler_output.splitlines() if _ERROR_LINE.search(line))
    return {int(number) for line in errors for number in _KERNEL_NUMBER.findall(line)}


def translation_units(texts: Mapping[int, CText]) -> list[str]:
    """Units that define `symbol(number)` by including `file_name(number)`, for each numbered text."""
    groups: dict[object, dict[int, _Inclusion]] = defaultdict(dict)
    for number, text in texts.items():
        plan = _inclusion(text)
        groups[number if plan.setting is None else plan.setting][number] = plan
    return [_unit(group) for group in groups.values()]


def _unit(plans: Mapping[int, _Inclusion]) -> str:
    lines = [f"#include {header}" for header in next(iter(plans.values())).headers]
    for number, plan in plans.items():
        touched = (*plan.renamed, *plan.macros)
        lines += [f'#pragma push_macro("{name}")' for name in touched]
        for name in plan.renamed:
            lines += [f"#ifndef {name}", f"#define {name} {symbol(number, name)}", "#endif"]
        lines.append(f'#include "{file_name(number)}"')
        lines += [f'#pragma pop_macro("{name}")' for name in touched]
    # Renaming would hide a clash with a header's name, such as y0 or div. This brings the error back.
    first_users = {name: number for number, plan in reversed(list(plans.items())) for name in plan.renamed}
    for name, number in first_users.items():
        lines += [f'#line 1 "{file_name(number)}"', f"enum {{ {name} }};"]
    return "\n".join(lines) + "\n"


def _inclusion(text: CText) -> _Inclusion:
    outline = outline_of(text)
    preamble = _preamble(text)
    macros = {macro.name for macro in text.macros}
    macros |= {line.text for line in text.directives if line.name == "undef" and line.text.isidentifier()}
    escapes = _ESCAPES & {*text.code, *(token for macro in text.macros for token in macro.body)}
    names = outline.defined | {"kernel"}
    if preamble is None or not outline.sure or escapes or macros & names or "main" in names:
        return _Inclusion(setting=None)
    headers, pragmas = preamble
    borrowable = sorted(line for name, line in outline.announced.items() if name not in names)
    setting = (*sorted(set(headers)), *pragmas, *borrowable)
    return _Inclusion(setting, tuple(headers), tuple(sorted(names)), tuple(sorted(macros)))


def _preamble(text: CText) -> tuple[list[str], list[str]] | None:
    """The file's headers and lasting pragmas, or None unless they all come plainly at its top."""
    headers, pragmas = [], []
    depth = 0
    seen_macro = False
    for line in text.directives:
        at_top = line.position == 0 and depth == 0
        if line.name in _NESTING:
            depth += _NESTING[line.name]
        elif line.name in ("define", "undef"):
            seen_macro = True
        elif line.name == "include" and at_top and not seen_macro and _SYSTEM_HEADER.fullmatch(line.text):
            headers.append(line.text)
        elif line.name == "pragma" and at_top and _FLOAT_PRAGMA.match(line.text):
            pragmas.append(line.text)
        elif not (line.name == "pragma" and _LOOP_PRAGMA.match(line.text)):
            return None
    return (headers, pragmas) if depth == 0 else None
