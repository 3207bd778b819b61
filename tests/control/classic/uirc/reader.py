"""From text to a typed graph."""

import codecs
import re

from .arith import convert, to_f32
from .graph import I32_MAX, I32_MIN, DType, Invalid, Kind, Op, Program, Storage, Type
from .rules import Checker, need

STATEMENT = re.compile(r"%([A-Za-z0-9_]+)[ \t]*=[ \t]*([a-z_][a-z0-9_]*)(.*)", re.S)
TOKEN = re.compile(r"[A-Za-z_]+=\[[^\]]*\]|[^ \t]+")
NAT = re.compile(r"[0-9]+")
INT = re.compile(r"-?[0-9]+")
FLOAT = re.compile(r"-?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+)([eE][-+]?[0-9]+)?|-?inf|nan")
LIST = re.compile(r"\[([0-9 \t]*)\]")

# op -> (required keys, optional keys)
KEYS = {
    Op.CONST: (set(), {"dtype"}),
    Op.PARAM: ({"dtype"}, {"shape"}),
    Op.BUFFER: ({"dtype", "slot"}, {"data"}),
    Op.ALLOC: ({"dtype"}, set()),
    Op.CAST: ({"dtype"}, set()),
    Op.SHRINK: ({"shape"}, set()),
}


def read_source(path):
    try:
        with open(path, "rb") as handle:
            raw = handle.read()
        if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return raw.decode("utf-16")
        return raw.decode("utf-8-sig")
    except (OSError, UnicodeError) as problem:
        raise Invalid(f"cannot read {path}: {problem}") from None


def literal(text):
    """Returns (dtype, value)."""
    if text in ("true", "false"):
        return DType.BOOL, text == "true"
    if INT.fullmatch(text):
        value = int(text)
        need(I32_MIN <= value <= I32_MAX, f"{text} does not fit an i32")
        return DType.I32, value
    need(FLOAT.fullmatch(text), f"bad literal {text!r}")
    return DType.F32, to_f32(float(text))


def natural(text):
    need(NAT.fullmatch(text), f"expected a natural number, not {text!r}")
    return int(text)


def member(cls, text):
    try:
        return cls(text)
    except ValueError:
        raise Invalid(f"unknown {cls.__name__.lower()} {text!r}") from None


def shape_list(text):
    match = LIST.fullmatch(text)
    need(match, f"bad list {text!r}")
    sizes = tuple(int(word) for word in match.group(1).split())
    need(all(size >= 1 for size in sizes), "sizes start at 1")
    return sizes


def data_list(text):
    return [literal(word) for word in text.strip("[]").split()]


ATTRIBUTES = {
    "dtype": lambda text: member(DType, text),
    "slot": natural,
    "shape": shape_list,
    "data": data_list,
}


def split_tokens(op, text):
    required, optional = KEYS.get(op, (set(), set()))
    words, attrs = [], {}
    for token in TOKEN.findall(text):
        key, equals, value = token.partition("=")
        if not equals:
            need(not attrs, "operand after an attribute")
            words.append(token)
            continue
        need(key in required | optional, f"{op.value} takes no {key}=")
        need(key not in attrs, f"{key}= is repeated")
        attrs[key] = ATTRIBUTES[key](value)
    need(required <= attrs.keys(), f"{op.value} lacks an attribute")
    return words, attrs


class Parser:
    def __init__(self, source):
        self.program = Program(source)
        self.graph = self.program.graph
        self.checker = Checker()
        self.leaves = {
            Op.CONST: self.const,
            Op.PARAM: self.param,
            Op.BUFFER: self.storage,
            Op.ALLOC: self.storage,
        }

    def statement(self, line):
        match = STATEMENT.fullmatch(line)
        need(match, "expected %name = op ...")
        name, op = match.group(1), member(Op, match.group(2))
        need(name not in self.program.names, f"%{name} is defined twice")
        words, attrs = split_tokens(op, match.group(3))
        if op in self.leaves:
            need(len(words) == 1, f"{op.value} takes one operand")
            node = self.leaves[op](op, words[0], attrs)
        else:
            src = [self.operand(word) for word in words]
            type_ = self.checker.infer(op, src, attrs)
            serial = self.serial() if op is Op.RANGE else None
            node = self.graph.make(op, src, type_, serial=serial)
        self.program.names[name] = self.checker.admit(node)

    def serial(self):
        return len(self.program.names)

    def operand(self, word):
        if not word.startswith("%"):
            return self.checker.admit(self.graph.const(*literal(word)))
        need(word[1:] in self.program.names, f"{word} is not defined")
        return self.program.names[word[1:]]

    def const(self, op, word, attrs):
        own, value = literal(word)
        dtype = attrs.get("dtype", own)
        need(own is not DType.F32 or dtype is DType.F32, "an f32 literal stays f32")
        return self.graph.const(dtype, convert(dtype, value))

    def param(self, op, word, attrs):
        shape = attrs.get("shape", ())
        need("shape" not in attrs or len(shape) == 1, "a param's shape has one size")
        return self.graph.make(op, (), Type(Kind.VALUE, attrs["dtype"], shape), natural(word))

    def storage(self, op, word, attrs):
        size, dtype, data = natural(word), attrs["dtype"], None
        need(size >= 1, "empty storage")
        if "data" in attrs:
            need(len(attrs["data"]) == size, "data has the wrong length")
            need(all(own is dtype for own, _ in attrs["data"]), "data has the wrong dtype")
            data = tuple(value for _, value in attrs["data"])
        payload = Storage(attrs.get("slot"), data)
        return self.graph.make(op, (), Type(Kind.MEMORY, dtype, (size,)), payload, self.serial())


def parse(source):
    parser = Parser(source)
    for number, line in enumerate(source.split("\n"), 1):
        line = line.rstrip("\r").partition("#")[0].strip(" \t")
        if not line:
            continue
        try:
            parser.statement(line)
        except Invalid as problem:
            raise Invalid(f"line {number}: {problem}") from None
    return parser.program
