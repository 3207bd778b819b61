"""Type rules: one function for each op."""

import math
from collections.abc import Callable, Sequence

from oracle.diagnostics import Invalid
from oracle.dialect import Dialect, TypeRule
from oracle.graph import Kind, Node, Type, slot_of
from oracle.literals import NUMBERS
from oracle.ops import ELEMENTWISE, REDUCE_OPS
from oracle.program import Attrs, Shape, spell_list

Args = Sequence[Node]


def need_kind(op: str, kind: Kind, *operands: Node) -> None:
    for operand in operands:
        if operand.kind != kind:
            raise Invalid("operand-kind", f"{op} needs {kind} where it has {operand.label} ({operand.type})")


def mismatch(rule: str, op: str, operands: Args, detail: str = "") -> Invalid:
    types = ", ".join(str(operand.type) for operand in operands[:8])
    return Invalid(rule, f"{op} of {types}" + (f": {detail}" if detail else ""))


def need_alike(op: str, operands: Args) -> None:
    first = operands[0]
    for operand in operands[1:]:
        if operand.dtype != first.dtype:
            raise mismatch("dtype-mismatch", op, [first, operand])
        if operand.shape != first.shape:
            raise mismatch("shape-mismatch", op, [first, operand])


def _need_positions(op: str, operands: Args) -> None:
    need_kind(op, "value", *operands)
    for operand in operands:
        if operand.dtype != "i32" or operand.shape:
            rule = "dtype-mismatch" if operand.dtype != "i32" else "shape-mismatch"
            raise Invalid(rule, f"{op} needs an i32 scalar where it has {operand.label} ({operand.type})")


def _sizes(op: str, attrs: Attrs) -> Shape:
    assert attrs.shape is not None
    if not all(size >= 1 for size in attrs.shape):
        raise Invalid("bad-attribute", f"{op} to {spell_list(attrs.shape)}: every size is at least 1")
    return attrs.shape


def _elementwise(dialect: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "value", *args)
    need_alike(op, args[1:] if op == "where" else args)
    last = args[-1]
    if op == "where" and (args[0].dtype != "bool" or args[0].shape != last.shape):
        raise mismatch("dtype-mismatch" if args[0].dtype != "bool" else "shape-mismatch", op, args)
    dtype = "bool" if op == "cmplt" else attrs.dtype or last.dtype
    if (op, last.dtype, dtype) not in dialect.primitives:
        raise mismatch("dtype-mismatch", op, args, f"cannot give {dtype}" if attrs.dtype else "")
    return Type("value", dtype, last.shape)


def _param(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    assert attrs.dtype is not None
    if attrs.shape is not None and len(_sizes(op, attrs)) != 1:
        raise Invalid("bad-attribute", f"a param's shape has one size, not {spell_list(attrs.shape)}")
    return Type("value", attrs.dtype, attrs.shape or ())


def _stack(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    if not args:
        raise Invalid("operand-count", "stack takes at least 1 operand")
    need_kind(op, "value", *args)
    need_alike(op, args)
    return Type("value", args[0].dtype, (len(args), *args[0].shape))


def _index(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    source, *positions = args
    need_kind(op, "value", source)
    _need_positions(op, positions)
    if len(positions) > len(source.shape):
        raise mismatch("shape-mismatch", op, [source], f"it has no axis for index {len(positions)}")
    return Type("value", source.dtype, source.shape[len(positions) :])


def _call(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "value", *args)
    body, *arguments = args
    for param in body.params:
        slot = slot_of(param)
        if slot >= len(arguments):
            raise Invalid("missing-argument", f"the body uses slot {slot}, with {len(arguments)} argument(s)")
        if arguments[slot].type != param.type:
            raise Invalid(
                "argument-type", f"slot {slot} is {param.type}, its argument {arguments[slot].type}"
            )
    return body.type


def _assert(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "value", *args)
    need_alike(op, args)
    return Type("assertion")


def _storage(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    assert attrs.dtype is not None and attrs.size is not None
    if attrs.size < 1:
        raise Invalid("bad-attribute", f"{op} of {attrs.size} elements: the size is at least 1")
    return Type("memory", attrs.dtype, (attrs.size,))


def _shrink(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    source, *offsets = args
    is_view = source.kind == "memory"
    need_kind(op, "memory" if is_view else "value", source)
    axes = 1 if is_view else len(source.shape)
    if len(offsets) != axes:
        raise Invalid("operand-count", f"shrink of {source.type} takes {axes} offset(s), not {len(offsets)}")
    _need_positions(op, offsets)
    shape = _sizes(op, attrs)
    if len(shape) > axes or (len(shape) < axes and not is_view):
        raise mismatch("shape-mismatch", op, [source], f"{spell_list(shape)} has the wrong rank")
    return Type(source.kind, source.dtype, shape)


def _load(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "memory", args[0])
    return Type("value", args[0].dtype, args[0].shape)


def _store(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "memory", args[0])
    need_kind(op, "value", args[1])
    need_alike(op, args)
    return Type("effect")


def _after(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "memory", args[0])
    need_kind(op, "effect", args[1])
    if args[0].is_view:
        raise Invalid("operand-kind", f"after needs a version, and {args[0].label} is a view")
    return args[0].type


def _range(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    _need_positions(op, args)
    return Type("value", "i32")


def _end(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "effect", *args[:-1])
    if args[-1].op != "range":
        raise Invalid("operand-kind", f"the last operand of end is a range, and {args[-1].label} is not")
    return Type("effect")


def _expand(source: Node, attrs: Attrs) -> Shape | None:
    shape = _sizes("expand", attrs)
    fits = len(shape) == len(source.shape) and all(
        old in (1, new) for old, new in zip(source.shape, shape, strict=True)
    )
    return shape if shape and (fits or not source.shape) else None


def _reduce(source: Node, attrs: Attrs) -> Shape | None:
    assert attrs.pop is not None
    if attrs.op not in REDUCE_OPS:
        raise Invalid("bad-attribute", "the op of a reduce is add, mul or max")
    if source.dtype not in NUMBERS:
        raise mismatch("dtype-mismatch", "reduce", [source])
    return source.shape[attrs.pop :] if 1 <= attrs.pop <= len(source.shape) else None


def _reshape(source: Node, attrs: Attrs) -> Shape | None:
    return attrs.shape if math.prod(_sizes("reshape", attrs)) == source.size else None


def _permute(source: Node, attrs: Attrs) -> Shape | None:
    assert attrs.order is not None
    if sorted(attrs.order) != list(range(len(source.shape))):
        return None
    return tuple(source.shape[axis] for axis in attrs.order)


def _pad(source: Node, attrs: Attrs) -> Shape | None:
    assert attrs.pads is not None
    if len(attrs.pads) != 2 * len(source.shape):
        return None
    return tuple(map(sum, zip(source.shape, attrs.pads[::2], attrs.pads[1::2], strict=True)))


# The result's shape, or None if the attributes do not fit the operand.
_RESULT_SHAPES: dict[str, Callable[[Node, Attrs], Shape | None]] = {
    "expand": _expand,
    "reduce": _reduce,
    "reshape": _reshape,
    "permute": _permute,
    "pad": _pad,
    "stage": lambda source, _: source.shape,
}


def _shape_op(_: Dialect, op: str, args: Args, attrs: Attrs) -> Type:
    need_kind(op, "value", *args)
    shape = _RESULT_SHAPES[op](args[0], attrs)
    if shape is None:
        lists = (spell_list(given) for given in (attrs.shape, attrs.order, attrs.pads) if given is not None)
        raise mismatch("shape-mismatch", op, args, f"{next(lists, f'pop={attrs.pop}')} does not fit")
    return Type("value", args[0].dtype, shape)


TYPING: dict[str, TypeRule] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(_RESULT_SHAPES, _shape_op),
    "param": _param,
    "stack": _stack,
    "index": _index,
    "call": _call,
    "assert": _assert,
    "buffer": _storage,
    "alloc": _storage,
    "shrink": _shrink,
    "load": _load,
    "store": _store,
    "after": _after,
    "range": _range,
    "end": _end,
}
