"""Types, shapes and bounds proofs, one node at a time."""

from .intervals import interval_of
from .ir import EFFECTS, ELEMENTWISE, MEMORY, VERSIONS, require, walk

DTYPES = ("i32", "f32", "bool")

BINARY_DTYPES = {
    "add": DTYPES,
    "mul": DTYPES,
    "max": DTYPES,
    "cmplt": DTYPES,
    "xor": ("i32", "bool"),
    "shl": ("i32",),
    "div": ("i32",),
    "mod": ("i32",),
}


def is_value(node):
    """Memory, effects, asserts and the marker `[]` are not values."""
    return node.dtype is not None and node.op not in MEMORY


def same_type(a, b):
    return a.dtype == b.dtype and a.shape == b.shape


def need_operands(node, *counts):
    require(len(node.src) in counts, f"wrong number of operands for {node.op}")


def need_values(nodes):
    require(all(is_value(node) for node in nodes), "expected a value")


def need_i32_scalar(node):
    require(is_value(node) and node.dtype == "i32" and node.shape == (), "expected an i32 scalar")


def dtype_attr(node):
    require(node.attrs.get("dtype") in DTYPES, f"{node.op} needs a dtype")
    return node.attrs["dtype"]


def need_slot(node):
    require(isinstance(node.attrs.get("slot"), int), f"{node.op} needs a slot number")


def literal_list(node, dtype):
    """The values of a list operand."""
    require(node.op == "stack", "expected a list")
    require(all(item.op == "const" for item in node.src), "a list operand holds only literals")
    require(all(item.dtype == dtype for item in node.src), f"expected a list of {dtype}")
    return [item.value for item in node.src]


def shape_list(node):
    sizes = literal_list(node, "i32")
    require(len(sizes) <= 1 and all(size >= 1 for size in sizes), "a shape is [] or [n]")
    return tuple(sizes)


def check_elementwise(node):
    op, src = node.op, node.src
    need_operands(node, {"cast": 1, "recip": 1, "where": 3}.get(op, 2))
    need_values(src)
    node.shape = src[0].shape
    require(all(operand.shape == node.shape for operand in src), f"{op} of different shapes")
    if op == "cast":
        node.dtype = dtype_attr(node)
    elif op == "recip":
        require(src[0].dtype == "f32", "recip needs an f32")
        node.dtype = "f32"
    elif op == "where":
        require(src[0].dtype == "bool", "the condition must be a bool")
        require(src[1].dtype == src[2].dtype, "the arms of where differ in dtype")
        node.dtype = src[1].dtype
    else:
        require(src[0].dtype == src[1].dtype, f"{op} of different dtypes")
        require(src[0].dtype in BINARY_DTYPES[op], f"{op} does not take {src[0].dtype}")
        node.dtype = "bool" if op == "cmplt" else src[0].dtype
    require(node.shape == () or not node.open, f"vector {op} inside a loop")


def check_stack(node):
    if not node.src:
        return
    need_values(node.src)
    first = node.src[0]
    require(all(same_type(item, first) for item in node.src), "stack of different types")
    node.dtype, node.shape = first.dtype, (len(node.src), *first.shape)


def check_index(node):
    require(len(node.src) >= 2, "index needs a value and an index")
    value, *indices = node.src
    need_values([value])
    require(len(indices) <= len(value.shape), "too many indices")
    for index, size in zip(indices, value.shape, strict=False):
        need_i32_scalar(index)
        lo, hi = index.interval
        require(lo >= 0 and hi < size, "index is not proven to be in range")
    node.dtype, node.shape = value.dtype, value.shape[len(indices) :]


def check_param(node):
    need_operands(node, 1, 2)
    need_slot(node)
    require(node.attrs.get("addrspace") == "ALU", "a param needs addrspace=ALU")
    node.dtype, node.shape = dtype_attr(node), shape_list(node.src[0])
    if len(node.src) == 2:
        require(node.dtype != "f32", "an f32 param has no limits")
        limits = literal_list(node.src[1], node.dtype)
        require(len(limits) == 2 and limits[0] <= limits[1], "limits are [lo hi]")


def check_call(node):
    require(node.src, "call needs a body")
    need_values(node.src)
    require(not node.open, "call inside a loop")
    body, *args = node.src
    cone = walk([body])
    require(not any(inner.op in MEMORY for inner in cone), "a body must not reach memory")
    seen = set()
    for param in (inner for inner in cone if inner.op == "param"):
        slot = param.attrs["slot"]
        require(slot not in seen, f"two params with slot {slot}")
        seen.add(slot)
        require(slot < len(args), f"no argument for slot {slot}")
        require(same_type(param, args[slot]), f"argument {slot} has the wrong type")
        lo, hi = args[slot].interval
        require(param.interval[0] <= lo and hi <= param.interval[1], "argument outside the limits")
    node.dtype, node.shape = body.dtype, body.shape


def check_assert(node):
    need_operands(node, 2)
    need_values(node.src)
    require(same_type(*node.src), "assert of different types")
    require(not node.open, "assert inside a loop")
    expected = walk([node.src[1]])
    require(all(part.op in ("const", "stack") for part in expected), "assert needs a literal")


def check_storage(node):
    need_operands(node, *((1, 2) if node.op == "buffer" else (1,)))
    size = node.src[0]
    require(size.op == "const" and size.dtype == "i32" and size.value >= 1, "bad size")
    node.dtype, node.shape = dtype_attr(node), (size.value,)
    if node.op == "buffer":
        need_slot(node)
    if len(node.src) == 2:
        data = literal_list(node.src[1], node.dtype)
        require(len(data) == size.value, "the data has the wrong length")


def check_shrink(node):
    need_operands(node, 3)
    parent, offset, shape = node.src
    require(parent.op in MEMORY, "shrink needs memory")
    need_i32_scalar(offset)
    node.dtype, node.shape = parent.dtype, shape_list(shape)
    lo, hi = offset.interval
    require(lo >= 0, "the offset may be negative")
    require(hi + node.size <= parent.size, "the view may run past the end")


def check_load(node):
    need_operands(node, 1)
    require(node.src[0].op in MEMORY, "load needs memory")
    node.dtype, node.shape = node.src[0].dtype, node.src[0].shape


def check_store(node):
    need_operands(node, 2)
    target, value = node.src
    require(target.op in MEMORY, "store needs memory")
    need_values([value])
    require(same_type(target, value), "the stored value has the wrong type")


def check_after(node):
    need_operands(node, 2)
    version, effect = node.src
    require(version.op in VERSIONS, "after needs a version")
    require(effect.op in EFFECTS, "after needs an effect")
    node.dtype, node.shape = version.dtype, version.shape


def check_range(node):
    need_operands(node, 1)
    need_i32_scalar(node.src[0])
    require(not node.src[0].open, "the bound of a range depends on a loop")
    node.dtype = "i32"


def check_end(node):
    require(len(node.src) >= 2, "end needs an effect and a range")
    *effects, loop = node.src
    require(loop.op == "range", "end needs a range")
    require(all(effect.op in EFFECTS for effect in effects), "end needs effects")
    require(any(loop in effect.open for effect in effects), "no effect uses the range")


RULES = {
    "stack": check_stack,
    "index": check_index,
    "param": check_param,
    "call": check_call,
    "assert": check_assert,
    "buffer": check_storage,
    "alloc": check_storage,
    "shrink": check_shrink,
    "load": check_load,
    "store": check_store,
    "after": check_after,
    "range": check_range,
    "end": check_end,
}


def open_ranges(node):
    if node.op == "range":
        return frozenset([node])
    ranges = frozenset().union(*(operand.open for operand in node.src))
    if node.op == "end":
        return ranges - set(node.src[-1:])
    return ranges


def check_node(node):
    """Give a node its open ranges, type and interval, or raise Invalid."""
    node.open = open_ranges(node)
    if node.op in ELEMENTWISE:
        check_elementwise(node)
    elif node.op != "const":
        RULES[node.op](node)
    if is_value(node):
        node.interval = interval_of(node)


def check_test_file(program):
    """Apply the extra rules of the verdict command, and return the assert."""
    asserts = [binding.node for binding in program.bindings if binding.op == "assert"]
    require(len(asserts) == 1, "a test has exactly one assert")
    root = asserts[0]
    require(program.bindings[-1].node is root, "the assert must come last")
    reachable = set(walk([root], lambda node: node.src))
    for binding in program.bindings:
        require(binding.node in reachable, f"%{binding.name} does not feed the assert")
    require(not any(node.op == "param" for node in walk([root])), "param outside a call")
    return root
