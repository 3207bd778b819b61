"""The three commands: verdicts, render and simplify."""

import codecs
import sys

from .checker import check_node, check_test_file
from .interp import holds
from .ir import MEMORY, Invalid, require, walk
from .ordering import check_ordering
from .parser import parse
from .render import render
from .schedule import check_cycles
from .simplify import simplify

USAGE = "usage: compile FILE... | compile render FILE | compile simplify FILE"


def read_source(path, allow_bom):
    try:
        with open(path, "rb") as file:
            data = file.read()
        if allow_bom and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return data.decode("utf-16")
        return data.decode("utf-8-sig" if allow_bom else "utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise Invalid(f"cannot read {path}: {error}") from error


def load_program(text):
    """Parse a program and apply every static rule."""
    program = parse(text)
    for node in program.graph.nodes:
        check_node(node)
    check_ordering(program.graph.nodes)
    check_cycles(program.graph.nodes)
    return program


def verdict(path):
    try:
        program = load_program(read_source(path, allow_bom=False))
        assertion = check_test_file(program)
        return "MATCH" if holds(program.graph.nodes, assertion) else "MISMATCH"
    except Invalid:
        return "REJECTED"


def render_command(text):
    return render(load_program(text).graph.nodes)


def simplify_command(text):
    names = {binding.name: binding.node for binding in load_program(text).bindings}
    require("out" in names, "there is no %out")
    out = names["out"]
    if out.open or any(node.op in MEMORY for node in walk([out])):
        # Where a load runs depends on the whole program, so leave it alone.
        return text
    return simplify(out)


COMMANDS = {"render": render_command, "simplify": simplify_command}


def main(args):
    if not args or (args[0] in COMMANDS and len(args) != 2):
        print(USAGE, file=sys.stderr)
        return 2
    if args[0] not in COMMANDS:
        for path in args:
            print(verdict(path), path)
        return 0
    try:
        sys.stdout.write(COMMANDS[args[0]](read_source(args[1], allow_bom=True)))
    except Invalid as error:
        print(f"invalid: {error}", file=sys.stderr)
        return 2
    return 0
