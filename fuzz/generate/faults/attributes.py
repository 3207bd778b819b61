"""Faults in attributes, and in the list operands that stand for attributes."""

from fuzz.generate.faults.lines import Line
from fuzz.generate.faults.patch import Patch
from fuzz.generate.faults.samples import sample, victim
from fuzz.generate.faults.table import fault, has_lists, is_by_line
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


@fault("operand-after-attribute", weight=5)
def attribute_first(p: Patch) -> None:
    line = _with_attributes(p)
    line.operands.insert(p.choices.below(len(line.operands)), line.attributes.pop())


@fault("repeated-attribute", weight=7)
def attribute_given_twice(p: Patch) -> None:
    line = _with_attributes(p)
    word = p.choices.pick(line.attributes)
    if word.startswith("dtype=") and p.choices.chance(0.3):
        word = f"dtype={p.some_dtype()}"
    line.attributes.insert(p.choices.between(0, len(line.attributes)), word)


@fault("unknown-attribute", weight=6)
def attribute_of_another_op(p: Patch) -> None:
    line = victim(p)
    line.attributes.append(
        p.choices.pick([word for word, ops in _KEYS.items() if line.op not in ops.split()])
    )


@fault("unknown-attribute", weight=1)
def attribute_of_the_other_dialect(p: Patch) -> None:
    if p.has_lists:
        line = victim(p, "param buffer shrink expand reshape")
        line.attributes.append("data=1" if line.op == "buffer" else "shape=1")
    else:
        line = victim(p, "param alloc")
        line.attributes.append(
            p.choices.pick(["slot=0", "addrspace=ALU" if line.op == "param" else "data=[0]"])
        )


@fault("unknown-attribute", weight=1)
def misspelt_key(p: Patch) -> None:
    line = _with_attributes(p)
    at = p.choices.below(len(line.attributes))
    word = line.attributes[at]
    line.attributes[at] = p.choices.pick([f"_{word}", f"x{word}", word.replace("=", "s=", 1)])


@fault("missing-attribute", weight=8)
def attribute_left_out(p: Patch) -> None:
    line = _with_attributes(p)
    required = [word for word in line.attributes if word.partition("=")[0] not in _OPTIONAL.get(line.op, ())]
    line.attributes.remove(p.choices.pick(required))


@fault("bad-attribute", weight=3)
def unknown_dtype(p: Patch) -> None:
    victim(p, f"const {_WITH_DTYPE}").set("dtype", p.choices.pick(_NO_DTYPES.split()))


@fault("bad-attribute", weight=4)
def malformed_natural(p: Patch) -> None:
    line = victim(p, "param buffer reduce" if p.has("pop") else "param buffer")
    spelling = p.choices.pick(_NO_NATURALS.split())
    if line.op == "param" and not p.has_lists:
        line.operands[0] = spelling
    else:
        line.set("pop" if line.op == "reduce" else "slot", spelling)


@fault("bad-attribute", weight=2, needs="param")
def param_of_no_shape(p: Patch) -> None:
    pending = sample(p, "param")
    pending.attrs["shape"] = p.choices.pick([(0,), (1, 1), (2, 2), (0,) if p.has_lists else ()])
    pending.write(p)


@fault("bad-attribute", weight=2, needs="buffer")
def malformed_size(p: Patch) -> None:
    line = sample(p, p.pick_op("buffer alloc")).write(p)
    size = line.operands[0]
    forms = ["-1", "true", f"{size}.0"] if p.has("f32") else ["-1", "true"]
    line.operands[0] = p.choices.pick(
        [*forms, f"[{size}]"] if p.has_lists else [*forms, f"+{size}", f"0x{size}"]
    )


@fault("bad-attribute", weight=1, needs="buffer")
def computed_size(p: Patch) -> None:
    size = p.op("add", 1, 1) if p.has_lists else p.op("const", 2)
    p.abandon(size)
    p.storage(p.some_dtype(), 2)
    p.lines[-1].operands[0] = size.text


@fault("bad-attribute", weight=3, needs="buffer")
def empty_storage(p: Patch) -> None:
    pending = sample(p, p.pick_op("buffer alloc"))
    pending.attrs.update(size=0, data=None)
    pending.write(p)


@fault("bad-attribute", weight=4, needs="buffer")
def size_of_zero(p: Patch) -> None:
    pending = sample(p, p.pick_op("shrink expand reshape"))
    shape = list(pending.attrs["shape"] or (1,))
    shape[p.choices.below(len(shape))] = 0
    pending.attrs["shape"] = tuple(shape)
    pending.write(p)


@fault("bad-attribute", weight=3, needs="reduce")
def unknown_reduce_op(p: Patch) -> None:
    victim(p, "reduce").set("op", p.choices.pick(["min", "sum", "xor", "ADD", "div", "cmplt", "sub"]))


@fault("bad-attribute", weight=4, when=is_by_line)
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


@fault("bad-attribute", weight=1, when=is_by_line)
def empty_value(p: Patch) -> None:
    victim(p, _WITH_DTYPE).set("dtype", "")


@fault("bad-attribute", weight=2, needs="param", when=has_lists)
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


@fault("bad-list", weight=4)
def computed_list_element(p: Patch) -> None:
    line = _line_with_list(p)
    items = line.operands[-1][1:-1].split()
    at = p.choices.below(len(items))
    name = f"%{p.fresh_name()}"
    p.require(p.has("where"))
    line.head = f"{name} = where true {items[at]} {items[at]}\n{line.head}"
    items[at] = name
    line.operands[-1] = f"[{' '.join(items)}]"


@fault("bad-list", weight=2)
def nested_list(p: Patch) -> None:
    line = _line_with_list(p)
    line.operands[-1] = f"[{line.operands[-1]}]"


@fault("bad-list", weight=2)
def scalar_for_list(p: Patch) -> None:
    line = victim(p, f"param {_WITH_LIST}")
    line.operands[0 if line.op == "param" else -1] = p.choices.pick(["0", "1", "2"])


@fault("bad-list", weight=3)
def list_of_no_naturals(p: Patch) -> None:
    line = sample(p, p.pick_op(f"param {_WITH_LIST}")).write(p)
    items = line.operands[-1][1:-1].split() or ["1"]
    items[p.choices.below(len(items))] = p.choices.pick(["-1", "true", "1.0" if p.has("f32") else "-2"])
    line.operands[-1] = f"[{' '.join(items)}]"


@fault("bad-list", weight=1, needs="shrink")
def list_not_last(p: Patch) -> None:
    line = sample(p, "shrink").write(p)
    line.operands[-2:] = line.operands[:-3:-1]


def _limited(p: Patch, dtype: DType, limits: list[Literal]) -> None:
    p.param(literal(dtype, limits[0].value if limits else 0), limits=tuple(limits))


@fault("bad-limits", weight=3, needs="param call")
def limits_reversed(p: Patch) -> None:
    low = p.choices.between(-2, 5)
    if p.choices.chance(0.3):
        _limited(p, "bool", [literal("bool", 1), literal("bool", 0)])
    else:
        _limited(p, "i32", [i32(low + 1), i32(low)])


@fault("bad-limits", weight=3, needs="param call")
def limits_of_another_dtype(p: Patch) -> None:
    dtype = p.some_dtype()
    other = "f32" if dtype == "f32" else p.other_dtype(dtype)
    low, high = p.choices.pick([(other, other), (dtype, other), (other, dtype)])
    _limited(p, dtype, [literal(low, 0), literal(high, 1)])


@fault("bad-limits", weight=2, needs="param call")
def limits_not_a_pair(p: Patch) -> None:
    _limited(p, "i32", [i32(number) for number in range(p.choices.pick([0, 1, 3]))])
