"""Faults in attributes, and in the list operands that stand for attributes."""

from operator import attrgetter

from fuzz.generate.faults import parts
from fuzz.generate.faults.lines import Line
from fuzz.generate.faults.patch import Patch
from fuzz.generate.faults.samples import sample, victim
from fuzz.generate.faults.table import is_by_line, rows
from oracle.literals import DType, Literal, i32, literal

_WITH_DTYPE = "param buffer alloc cast bitcast"
_WITH_LIST = "shrink expand reshape permute pad"
_OPTIONAL = {
    "const": ("dtype",),
    "param": ("shape",),
    "buffer": ("data", "url", "sha256"),
    "reduce": ("pop",),
}
# Neither i8 nor axis= is here: later weeks bring them in.
_NO_DTYPES = "int i64 u32 f64 float int32 I32 F32 Bool boolean i3 i32, void 32"
_NO_NATURALS = "-1 +1 -0 1.0 1e0 0x1 1_0 one true 1,"
_NO_LISTS = ("[{},]", "[+{}]", "[-{}]", "[{}.0]", "[0x{}]", "({})", "{}", "[[{}]", "[{}", "{}]", "[{}_0]")
# Each key, with a value, and the ops that take it in some dialect or week.
_KEYS = {
    "dtype=i32": f"const {_WITH_DTYPE}",
    "slot=0": "param buffer",
    "op=add": "reduce",
    "pop=1": "reduce",
    "shape=1": f"param {_WITH_LIST}",
    "name=x": "",
    "size=1": "",
    "type=i32": "",
}


def _with_attributes(p: Patch) -> Line:
    return victim(p, f"{_WITH_DTYPE} reduce" if p.has_lists else f"{_WITH_DTYPE} reduce {_WITH_LIST}")


def attribute_first(p: Patch) -> None:
    line = _with_attributes(p)
    line.operands.insert(p.choices.below(len(line.operands)), line.attributes.pop())


def attribute_given_twice(p: Patch) -> None:
    line = _with_attributes(p)
    word = p.choices.pick(line.attributes)
    if word.startswith("dtype=") and p.choices.chance(0.3):
        word = f"dtype={parts.some_dtype(p)}"
    line.attributes.insert(p.choices.between(0, len(line.attributes)), word)


def attribute_of_another_op(p: Patch) -> None:
    line = victim(p)
    line.attributes.append(
        p.choices.pick([word for word, ops in _KEYS.items() if line.op not in ops.split()])
    )


def attribute_of_the_other_dialect(p: Patch) -> None:
    if p.has_lists:
        line = victim(p, "param buffer shrink expand reshape")
        line.attributes.append("data=1" if line.op == "buffer" else "shape=1")
    else:
        line = victim(p, "param alloc")
        line.attributes.append(
            p.choices.pick(["slot=0", "addrspace=ALU" if line.op == "param" else "data=[0]"])
        )


def misspelt_key(p: Patch) -> None:
    line = _with_attributes(p)
    at = p.choices.below(len(line.attributes))
    word = line.attributes[at]
    line.attributes[at] = p.choices.pick([f"_{word}", f"x{word}", word.replace("=", "s=", 1)])


def attribute_left_out(p: Patch) -> None:
    line = _with_attributes(p)
    required = [word for word in line.attributes if word.partition("=")[0] not in _OPTIONAL.get(line.op, ())]
    line.attributes.remove(p.choices.pick(required))


def unknown_dtype(p: Patch) -> None:
    victim(p, f"const {_WITH_DTYPE}").set("dtype", p.choices.pick(_NO_DTYPES.split()))


def unknown_reduce_op(p: Patch) -> None:
    victim(p, "reduce").set("op", p.choices.pick(["min", "sum", "xor", "ADD", "div", "cmplt", "sub"]))


def malformed_natural(p: Patch) -> None:
    line = victim(p, "param buffer reduce" if p.has("pop") else "param buffer")
    spelling = p.choices.pick(_NO_NATURALS.split())
    if line.op == "param" and not p.has_lists:
        line.operands[0] = spelling
    else:
        line.set("pop" if line.op == "reduce" else "slot", spelling)


def malformed_size(p: Patch) -> None:
    line = sample(p, p.pick_op("buffer alloc")).write(p)
    size = line.operands[0]
    forms = ["-1", "true", f"{size}.0"] if p.has("f32") else ["-1", "true"]
    line.operands[0] = p.choices.pick(
        [*forms, f"[{size}]"] if p.has_lists else [*forms, f"+{size}", f"0x{size}"]
    )


def computed_size(p: Patch) -> None:
    size = p.op("add", 1, 1) if p.has_lists else p.op("const", 2)
    p.abandon(size)
    parts.storage(p, parts.some_dtype(p), 2)
    p.lines[-1].operands[0] = size.text


def empty_storage(p: Patch) -> None:
    pending = sample(p, p.pick_op("buffer alloc"))
    pending.attrs.update(size=0, data=None)
    pending.write(p)


def size_of_zero(p: Patch) -> None:
    pending = sample(p, p.pick_op("shrink expand reshape"))
    shape = list(pending.attrs["shape"] or (1,))
    shape[p.choices.below(len(shape))] = 0
    pending.attrs["shape"] = tuple(shape)
    pending.write(p)


def param_of_no_shape(p: Patch) -> None:
    pending = sample(p, "param")
    pending.attrs["shape"] = p.choices.pick([(0,), (1, 1), (2, 2), (0,) if p.has_lists else ()])
    pending.write(p)


def malformed_list_attribute(p: Patch) -> None:
    line = sample(p, p.pick_op(f"param {_WITH_LIST}")).write(p)
    key = {"permute": "order", "pad": "pads"}.get(line.op, "shape")
    at = line.find(key)
    items = ("" if at is None else line.attributes[at].partition("=")[2][1:-1]).split() or ["1"]
    if len(items) > 1:
        line.set(
            key, p.choices.pick([f"[{', '.join(items)}]", f"[{','.join(items)}]", f"[+{' '.join(items)}]"])
        )
    else:
        line.set(key, p.choices.pick(_NO_LISTS).format(items[0]))


def empty_value(p: Patch) -> None:
    victim(p, _WITH_DTYPE).set("dtype", "")


def other_address_space(p: Patch) -> None:
    victim(p, "param").set("addrspace", p.choices.pick(["alu", "Alu", "ALU0", "REG", "0", "MEM"]))


def _line_with_list(p: Patch) -> Line:
    """A new line whose last operand is a list that is not empty."""
    pending = sample(p, p.pick_op(f"param buffer {_WITH_LIST}"))
    if pending.op == "param":
        p.require(pending.gives.dtype == "i32")
        pending.attrs["limits"] = (i32(0), i32(9))
    line = pending.write(p)
    p.require(line.operands[-1].startswith("[") and line.operands[-1] != "[]")
    return line


def computed_list_element(p: Patch) -> None:
    line = _line_with_list(p)
    items = line.operands[-1][1:-1].split()
    at = p.choices.below(len(items))
    name = f"%{p.fresh_name()}"
    p.require(p.has("where"))
    line.head = f"{name} = where true {items[at]} {items[at]}\n{line.head}"
    items[at] = name
    line.operands[-1] = f"[{' '.join(items)}]"


def nested_list(p: Patch) -> None:
    line = _line_with_list(p)
    line.operands[-1] = f"[{line.operands[-1]}]"


def scalar_for_list(p: Patch) -> None:
    line = victim(p, f"param {_WITH_LIST}")
    line.operands[0 if line.op == "param" else -1] = p.choices.pick(["0", "1", "2"])


def list_not_last(p: Patch) -> None:
    line = sample(p, "shrink").write(p)
    line.operands[-2:] = line.operands[:-3:-1]


def list_of_no_naturals(p: Patch) -> None:
    line = sample(p, p.pick_op(f"param {_WITH_LIST}")).write(p)
    items = line.operands[-1][1:-1].split() or ["1"]
    items[p.choices.below(len(items))] = p.choices.pick(["-1", "true", "1.0" if p.has("f32") else "-2"])
    line.operands[-1] = f"[{' '.join(items)}]"


def _limited(p: Patch, dtype: DType, limits: list[Literal]) -> None:
    parts.param(p, literal(dtype, limits[0].value if limits else 0), limits=tuple(limits))


def limits_reversed(p: Patch) -> None:
    low = p.choices.between(-2, 5)
    if p.choices.chance(0.3):
        _limited(p, "bool", [literal("bool", 1), literal("bool", 0)])
    else:
        _limited(p, "i32", [i32(low + 1), i32(low)])


def limits_of_another_dtype(p: Patch) -> None:
    dtype = parts.some_dtype(p)
    other = "f32" if dtype == "f32" else p.other_dtype(dtype)
    low, high = p.choices.pick([(other, other), (dtype, other), (other, dtype)])
    _limited(p, dtype, [literal(low, 0), literal(high, 1)])


def limits_not_a_pair(p: Patch) -> None:
    _limited(p, "i32", [i32(number) for number in range(p.choices.pick([0, 1, 3]))])


FAULTS = [
    *rows("operand-after-attribute", {attribute_first: 5}),
    *rows("repeated-attribute", {attribute_given_twice: 7}),
    *rows(
        "unknown-attribute", {attribute_of_another_op: 6, attribute_of_the_other_dialect: 1, misspelt_key: 1}
    ),
    *rows("missing-attribute", {attribute_left_out: 8}),
    *rows("bad-attribute", {unknown_dtype: 3, malformed_natural: 4}),
    *rows("bad-attribute", {param_of_no_shape: 2}, "param"),
    *rows(
        "bad-attribute", {malformed_size: 2, computed_size: 1, empty_storage: 3, size_of_zero: 4}, "buffer"
    ),
    *rows("bad-attribute", {unknown_reduce_op: 3}, "reduce"),
    *rows("bad-attribute", {malformed_list_attribute: 4, empty_value: 1}, when=is_by_line),
    *rows("bad-attribute", {other_address_space: 2}, "param", when=attrgetter("has_list_operands")),
    *rows("bad-list", {computed_list_element: 4, nested_list: 2, scalar_for_list: 2, list_of_no_naturals: 3}),
    *rows("bad-list", {list_not_last: 1}, "shrink"),
    *rows("bad-limits", {limits_reversed: 3, limits_of_another_dtype: 3, limits_not_a_pair: 2}, "param call"),
]
