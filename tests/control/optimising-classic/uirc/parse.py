"""From statements to a checked program."""

import hashlib
import re
import struct
from dataclasses import dataclass

from . import ir, lexer, typecheck
from .errors import Invalid, require
from .gradient import gradient
from .ordering import check_ordering
from .schedule import Placement
from .sugar import SUGAR, expand_sugar

# op: (required attributes, optional attributes)
ATTRIBUTES = {
    "const": ((), ("dtype",)),
    "param": (("dtype",), ("shape",)),
    "buffer": (("dtype", "slot"), ("data", "url", "sha256")),
    "reduce": (("op",), ("pop",)),
    "permute": (("order",), ()),
    "pad": (("pads",), ()),
    **dict.fromkeys(("alloc", "cast", "bitcast"), (("dtype",), ())),
    **dict.fromkeys(("shrink", "expand", "reshape"), (("shape",), ())),
}
PATH_PART = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


@dataclass
class Program:
    text: str
    statements: list
    names: dict
    nodes: list  # every distinct node, in order of first definition


def read_program(path):
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise Invalid(f"cannot read {path}") from error
    return parse(lexer.decode(raw), path.parent)


def parse(text, folder):
    statements = list(lexer.statements(text))
    differentiated = _inside_gradients(statements)
    names = {}
    for s in statements:
        try:
            require(s.name not in names, f"{s.name} is defined twice")
            node = _build(s, names, folder, s.name in differentiated)
            typecheck.params(node)
        except Invalid as error:
            raise Invalid(f"line {s.line}: {error}") from None
        names[s.name] = node
    nodes = ir.walk(names.values())
    check_ordering(nodes)
    placement = Placement(nodes)
    placement.schedule(placement.live)
    return Program(text, statements, names, nodes)


def _inside_gradients(statements):
    """The names that the operands of some `gradient` depend on."""
    names = set()
    for s in reversed(statements):
        if s.op == "gradient" or s.name in names:
            names.update(s.operands)
    return names


def _build(s, names, folder, differentiated):
    attributes = _attributes(s)
    if s.op in ("const", "param", "buffer", "alloc"):
        require(len(s.operands) == 1, f"{s.op} takes one operand")
        return _declaration(s.op, s.operands[0], attributes, folder)
    args = [_operand(token, names) for token in s.operands]
    if s.op == "gradient":
        typecheck.values(args, 2)
        return gradient(*args, shortcuts=not differentiated)
    if s.op in SUGAR:
        return expand_sugar(s.op, args)
    return typecheck.build(s.op, args, attributes)


def _operand(token, names):
    if token.startswith("%"):
        require(token in names, f"{token} is not defined")
        return names[token]
    return ir.const(*lexer.literal(token))


def _attributes(s):
    required, optional = ATTRIBUTES.get(s.op, ((), ()))
    require(all(key in s.attributes for key in required), f"{s.op} lacks an attribute")
    parsed = {}
    for key, value in s.attributes.items():
        require(key in required or key in optional, f"{s.op} takes no attribute {key!r}")
        if key in ("shape", "order", "pads"):
            value = lexer.naturals(value)
            require(key != "shape" or all(value), "sizes are at least 1")
        elif key in ("slot", "pop"):
            value = lexer.natural(value)
        elif key == "dtype":
            require(value in ("bool", "i32", "f32"), "unknown dtype")
        parsed[key] = value
    return parsed


def _declaration(op, token, attributes, folder):
    dtype = attributes.get("dtype")
    if op == "const":
        value, own = lexer.literal(token)
        require(own != "f32" or dtype in (None, "f32"), "an f32 literal stays an f32")
        return ir.const(value, dtype or own)
    number = lexer.natural(token)
    if op == "param":
        require(len(attributes.get("shape", (1,))) == 1, "a param's shape has one size")
        return ir.make("param", (), dtype, attributes.get("shape", ()), number)
    require(number >= 1, "memory has at least one element")
    storage = ir.Storage(attributes.get("slot"))
    if "url" in attributes or "sha256" in attributes:
        require("url" in attributes and "sha256" in attributes, "url and sha256 come together")
        require("data" not in attributes, "url excludes data")
        storage.data = _file_contents(folder, attributes["url"], attributes["sha256"], dtype, number)
    elif "data" in attributes:
        items = [lexer.literal(item) for item in attributes["data"].strip("[]").split()]
        require(len(items) == number and all(own == dtype for _, own in items), "data does not fit")
        storage.data = [value for value, _ in items]
    return ir.make(op, (), dtype, (number,), storage)


def _file_contents(folder, url, digest, dtype, count):
    require(all(PATH_PART.fullmatch(part) for part in url.split("/")), "url is not a relative path")
    try:
        raw = (folder / url).read_bytes()
    except OSError as error:
        raise Invalid(f"cannot read {url}") from error
    require(hashlib.sha256(raw).hexdigest() == digest, f"{url} has another hash")
    if dtype == "bool":
        require(len(raw) == count and max(raw) <= 1, f"{url} does not fit")
        return [bool(byte) for byte in raw]
    require(len(raw) == 4 * count, f"{url} does not fit")
    return list(struct.unpack(f"<{count}{'i' if dtype == 'i32' else 'f'}", raw))
