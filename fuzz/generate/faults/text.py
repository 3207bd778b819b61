"""Faults of encoding, grammar, number syntax and names."""

from fuzz.generate.faults import closing
from fuzz.generate.faults.lines import Line
from fuzz.generate.faults.patch import Patch, Term
from fuzz.generate.faults.samples import BINARY, sample, victim
from fuzz.generate.faults.table import fault, has_lists, is_by_line
from oracle.graph import Type
from oracle.literals import MAX, MIN, DType
from oracle.ops import OPS

# A stray byte, a cut sequence, Latin-1, an overlong form, a surrogate, and a code point past the last.
_BAD_UTF8 = (b"\xff", b"\x80", b"\xe2\x82", b"caf\xe9", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80")
# What Python, C, OCaml, Rust or JavaScript would take for a number.
_HOST_NUMBERS: dict[DType, str] = {
    "i32": "+1 +0 1_0 1_000 1_ 0b1 0o7 0X10 -0x10 +0x1 0x 0x1g 0x1_0 1L 1u 1i32 --1 - 1- 1, 1; 1'000 (1) ~1",
    "f32": "+1.0 1_0.0 1.0_0 1.0f 1f 1e 1e+ 1.e . -. .e1 1e1.0 1.2.3 1,5 1d0 0x1p3 0x1.8p1 1e1_0 --1.0 "
    "-nan +nan +inf NaN NAN Inf INF infinity -infinity Infinity nan(1) inff",
    "bool": "True False TRUE FALSE t tru truee -true !true yes true,",
}
_TOO_LARGE = (
    MAX + 1,
    MAX + 1,
    MIN - 1,
    MIN - 1,
    2**32 - 1,
    2**32,
    2**32 + 1,
    2**63,
    2**64 + 1,
    -(2**32),
    10**30,
)
# No week of the course has any of these.
_NO_OPS = "min and or not shr abs cmpgt cmpne idiv rem pow cos select sum flip copy loop print list alias"
_ODD_BLANKS = ("\x0b", "\x0c", "\xa0", "\u2003", "\u3000", "\x85", "\x1f", "\x00")


def _spare_line(p: Patch) -> Line:
    """A new line that uses no other."""
    p.op(p.pick_op("add mul max xor"), 1, 2)
    return p.lines[-1]


@fault("bad-encoding", weight=3)
def bad_utf8_in_comment(p: Patch) -> None:
    at = p.choices.between(0, len(p.base))
    comment = b"# " + p.choices.pick(_BAD_UTF8) + b"\n"

    def garble(text: str) -> bytes:
        lines = text.encode().splitlines(keepends=True)
        return b"".join([*lines[:at], comment, *lines[at:]])

    p.garble = garble


@fault("bad-encoding", weight=1)
def utf8_cut_short(p: Patch) -> None:
    tail = p.choices.pick(["\xe9", "\u20ac", "\U0001f600"]).encode()[:-1]
    p.garble = lambda text: text.encode() + b"# " + tail


@fault("bad-encoding", weight=1, when=has_lists)
def byte_order_mark(p: Patch) -> None:
    encoding = p.choices.pick(["utf-8", "utf-8", "utf-16-le", "utf-16-be"])
    p.garble = lambda text: f"\ufeff{text}".encode(encoding)


@fault("empty-program", weight=2)
def no_binding(p: Patch) -> None:
    blank = p.choices.pick(["", "\n", " \t\r\n", "#", "# nothing\n", "# %t = assert 1 1\n"])
    p.garble = lambda _: blank.encode()


@fault("bad-syntax", weight=3)
def foreign_blank(p: Patch) -> None:
    line, blank = victim(p), p.choices.pick(_ODD_BLANKS)
    line.head = p.choices.pick([blank + line.head, line.head + blank, f"{line.name}{blank}="])


@fault("bad-syntax", weight=3, when=has_lists)
def malformed_first_definition(p: Patch) -> None:
    """Further down, the pieces would count as operands of the binding above."""
    line = _spare_line(p)
    forms = ["{} =", "%{}", "%{} :=", "% {} =", "%%{} =", "%{}.x =", "%{}-x =", "% =", "%{} # here\n="]
    line.head = p.choices.pick([*forms, "let %{} =", "; %{} =", "1 %{} ="]).format(line.name[1:])
    p.preamble.append(p.lines.pop())


@fault("bad-syntax", weight=4, when=is_by_line)
def malformed_definition(p: Patch) -> None:
    line = victim(p)
    name = line.name[1:]
    forms = ["{} =", "%{}", "%{} :=", "%{} ==", "% {} =", "%%{} =", "%{}.x =", "%{}-x =", "%{}\xe9 =", "% ="]
    line.head = p.choices.pick([*forms, "${} =", "let %{} =", "%{} # here\n="]).format(name)


@fault("bad-syntax", weight=1, when=is_by_line)
def foreign_comment(p: Patch) -> None:
    line = victim(p)
    line.head = p.choices.pick(["// note\n", "; note\n", "/* note */ ", "-- note\n"]) + line.head


@fault("bad-syntax", weight=2, when=is_by_line)
def statement_without_op(p: Patch) -> None:
    line = _spare_line(p)
    line.op, line.operands = "", p.choices.pick([[], ["5"], ["[1 2]"], ["Add 1 2"], ["\nadd 1 2"]])


@fault("bad-syntax", weight=2, when=has_lists)
def binding_without_op(p: Patch) -> None:
    line = _spare_line(p)
    line.op, line.operands = "", p.choices.pick([[], ["1", "2"], ["[1]", "2"], ["1", "[2]"]])


@fault("bad-syntax", weight=3, when=has_lists)
def unbalanced_bracket(p: Patch) -> None:
    p.vector("i32", 2)
    line = p.lines[-1]
    p.require(line.op != "load")
    items = " ".join(line.operands).strip("[]")
    line.op = ""
    line.operands = [p.choices.pick(["[{}", "[{}]]", "[[{}]", "stack {}]", "[{} dtype=i32]"]).format(items)]


@fault("bad-syntax", weight=2, when=has_lists)
def foreign_character(p: Patch) -> None:
    line = victim(p)
    stray = p.choices.pick(["\xe9", "\u0663", "\u22121", "\uff11", "\x7f", "% ", "\ufeff", "\x1a"])
    line.operands.insert(p.choices.between(0, len(line.operands)), stray)


def write_number(p: Patch, dtype: DType, spelling: str) -> None:
    """Put a spelling wherever a literal of this dtype may stand."""
    word = Term(spelling, Type("value", dtype))
    place = p.choices.pick(["operand", "operand", "stack", "data", "const", "assert"])
    if place == "data":
        p.buffer(dtype, 2, data=(p.some_literal(dtype), spelling))
    elif place == "stack":
        p.stack(p.choices.shuffled([word, p.value(dtype)]))
    elif place == "const" and not p.has_lists:
        p.op("const", word)
    elif place == "assert":
        actual, _ = closing.subject(p)
        closing.write_assert(p, actual if actual.dtype == dtype else p.op("cast", actual, dtype=dtype), word)
    else:
        op = p.pick_op("xor" if dtype == "bool" else "add mul max cmplt")
        p.op(op, *p.choices.shuffled([word, p.value(dtype)]))


@fault("bad-literal", weight=16)
def host_number_syntax(p: Patch) -> None:
    dtype = p.choices.pick([*p.dtypes, "i32"])
    write_number(p, dtype, p.choices.pick(_HOST_NUMBERS[dtype].split()))


@fault("bad-literal", weight=2)
def name_without_percent(p: Patch) -> None:
    named = p.op(p.pick_op("add mul max"), p.value("i32"), 2)
    p.op(p.pick_op("add mul max"), named, 1)
    p.lines[-1].operands[0] = p.choices.pick(["{}", "${}", "%{},", "(%{})", "-%{}"]).format(named.text[1:])


@fault("bad-literal", weight=1)
def comment_without_hash(p: Patch) -> None:
    victim(p, BINARY).operands.append(p.choices.pick([";", "// note", "\\", "-- note"]))


@fault("bad-literal", weight=3, when=is_by_line)
def hex_or_foreign_digits(p: Patch) -> None:
    write_number(p, "i32", p.choices.pick(["0x10", "0x0", "0xff", "\u0663", "\uff11", "1\u0660", "\u22121"]))


@fault("bad-literal", weight=1, needs="const", when=is_by_line)
def const_of_a_name(p: Patch) -> None:
    p.op("const", p.op("const", p.some_literal(p.some_dtype())))


@fault("integer-out-of-range", weight=14)
def integer_too_large(p: Patch) -> None:
    number = p.choices.pick(_TOO_LARGE)
    write_number(p, "i32", f"{number:0{p.choices.pick([1, 1, 1, 14])}d}")


@fault("integer-out-of-range", weight=3, when=has_lists)
def hex_too_large(p: Patch) -> None:
    write_number(p, "i32", p.choices.pick(["0x80000000", "0xffffffff", "0xFFFFFFFF", "0x100000001"]))


@fault("unknown-op", weight=3)
def op_of_no_week(p: Patch) -> None:
    victim(p, BINARY).op = p.choices.pick(_NO_OPS.split())


@fault("unknown-op", weight=2)
def misspelt_op(p: Patch) -> None:
    line = victim(p)
    forms = [f"{line.op}_", f"_{line.op}", f"{line.op}s", f"{line.op}32", line.op[:-1] + "q"]
    forms += [line.op.upper(), line.op.title()] * p.has_lists
    line.op = p.choices.pick([form for form in forms if form not in OPS])


@fault("unknown-op", weight=1, when=has_lists)
def const_as_an_op(p: Patch) -> None:
    line = _spare_line(p)
    line.op, line.operands = "const", ["5"]


@fault("undefined-name", weight=4)
def undefined_name(p: Patch) -> None:
    line = victim(p, f"{BINARY} where cast stack index call load store after range end reduce stage")
    p.require(line.operands)
    at = p.choices.below(len(line.operands))
    names = [f"%{p.fresh_name()}", line.name]
    if line.operands[at].startswith("%"):
        near = [line.operands[at].swapcase(), line.operands[at] + "_", "%0" + line.operands[at][1:]]
        names += [name for name in near if name[1:] not in p.graph.names]
    line.operands[at] = p.choices.pick(names)


@fault("undefined-name", weight=3)
def use_above_definition(p: Patch) -> None:
    first = p.op(p.pick_op("add mul max xor"), p.value("i32"), 3)
    p.op(p.pick_op("add mul max xor"), first, 1)
    p.lines[-2:] = p.lines[:-3:-1]


@fault("redefined-name", weight=3)
def line_written_twice(p: Patch) -> None:
    line = victim(p)
    line.head = f"{line}\n{line.head}"


@fault("redefined-name", weight=3)
def name_bound_anew(p: Patch) -> None:
    """As an assignment would: the new value is made from the old one."""
    old = p.op(p.pick_op("add mul max xor"), p.value("i32"), 3)
    pending = sample(p, p.pick_op("add mul max xor"), "i32")
    p.require(not pending.gives.shape)
    pending.operands[0] = old
    line = pending.write(p)
    p.loose.pop(line.name)
    line.head = f"{old.text} ="
    p.note(old)
