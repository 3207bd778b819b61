"""Bugs in reading the text."""

import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle import check, literals
from oracle.dialects import text
from oracle.dialects.classic import syntax
from oracle.graph import Node
from oracle.literals import MIN, Literal, f32, i32
from oracle.program import Attrs, Statement


@mutant("classic", 1, "parse")
def host_number_syntax(site: Site) -> None:
    """numbers are read by the host language, which takes +1.0 and 1_0"""

    @site.around(syntax, "parse_literal")
    def parse_literal(original: Original, token: str) -> object:
        with suppress(ValueError):
            return original(token) or i32(int(token))
        with suppress(ValueError):
            return f32(float(token))
        return None


@mutant("bracket", 1, "parse")
def repeated_attribute_accepted(site: Site) -> None:
    """of two equal keys, the later wins"""

    @site.around(text, "add_attribute")
    def add_attribute(
        original: Original, given: dict[str, str], op: str, token: str, keys: Container[str]
    ) -> None:
        given.pop(token.partition("=")[0], None)
        original(given, op, token, keys)


@mutant("classic", 1, "parse")
def redefined_name_accepted(site: Site) -> None:
    """a second definition hides the first"""

    @site.around(check.Checker, "add")
    def add(original: Original, checker: check.Checker, statement: Statement) -> Node:
        # Built under a name that no text can spell, so that its operands still see the old definition.
        unique = f"{statement.name}.{len(checker.statements)}"
        node: Node = original(
            checker, statement._replace(name=unique) if statement.name in checker.names else statement
        )
        checker.names[statement.name] = node
        return node


@mutant("bracket", 2, "parse")
def surplus_data_accepted(site: Site) -> None:
    """data beyond a buffer's length is ignored"""

    @site.around(check, "initial_contents")
    def initial_contents(original: Original, attrs: Attrs, folder: Path | None) -> object:
        return original(attrs._replace(data=attrs.data and attrs.data[: attrs.size]), folder)


@mutant("bracket", 1, "parse")
def max_plus_one_accepted(site: Site) -> None:
    """the range check ignores the sign, so 2147483648 passes"""

    @site.around(text, "in_range")
    def in_range(original: Original, value: Literal, token: str) -> object:
        return i32(MIN) if value == i32(-MIN) else original(value, token)


@mutant("classic", 1, "parse")
def tab_not_a_blank(site: Site) -> None:
    """only spaces part operands"""
    site.set(syntax, "_TOKEN", re.compile(r"[A-Za-z_]+=\[[^\]]*\]|[^ ]+"))


@mutant("bracket", 1, "parse")
def leading_zero_is_octal(site: Site) -> None:
    """an integer with a leading zero is read as octal"""

    @site.around(literals, "parse_integer")
    def parse_integer(original: Original, digits: str) -> object:
        return int(digits, 8) if re.fullmatch("-?0[0-7]+", digits) else original(digits)
