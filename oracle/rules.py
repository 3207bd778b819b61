"""Every rule that a program can break. The names are stable: findings and JSON output hold them."""

from typing import NamedTuple


class Rule(NamedTuple):
    stage: str
    week: int  # The first week in which a program can break it.
    sentence: str


def _stage(stage: str, rows: dict[str, tuple[int, str]]) -> dict[str, Rule]:
    return {name: Rule(stage, week, sentence) for name, (week, sentence) in rows.items()}


_TEXT = {
    "bad-encoding": (1, "a file is UTF-8 text"),
    "bad-syntax": (1, "a statement is %NAME = OP, then operands, then attributes"),
    "bad-literal": (1, "an operand is a %NAME or a literal in the language's own number syntax"),
    "integer-out-of-range": (1, "an i32 literal lies in [-2147483648, 2147483647]"),
    "unknown-op": (1, "an op is one of the language's ops"),
    "operand-after-attribute": (1, "attributes come after all operands"),
    "repeated-attribute": (1, "an attribute key appears once in a statement"),
    "unknown-attribute": (1, "an op takes only its own attribute keys"),
    "missing-attribute": (1, "an op needs all of its required attributes"),
    "bad-attribute": (1, "an attribute's value has the form and range that its op allows"),
    "undefined-name": (1, "a name is defined above its uses"),
    "redefined-name": (1, "a name is defined once"),
    "empty-program": (1, "a file holds at least one binding"),
    "bad-list": (1, "a list operand is last, flat and made of literals"),
    "bad-data": (2, "a buffer's data has one literal of the buffer's dtype for each element"),
    "bad-data-file": (6, "a data file exists, has the stated hash and holds exactly the buffer's elements"),
}
_TYPES = {
    "operand-count": (1, "an op takes its own number of operands"),
    "operand-kind": (1, "values, memory, effects and assertions each go only where the op asks for one"),
    "dtype-mismatch": (1, "operands have the dtypes that the op takes, and nothing converts by itself"),
    "shape-mismatch": (1, "operands have the shapes that the op takes, and nothing broadcasts by itself"),
    "missing-argument": (1, "a call has an argument for each param of its body"),
    "argument-type": (1, "an argument has its param's dtype and shape"),
    "param-conflict": (1, "the params on one slot agree"),
    "memory-in-body": (2, "the body of a call does not reach memory"),
    "bad-limits": (1, "limits are two literals of the param's dtype, low then high, on i32 or bool"),
    "assert-not-literal": (1, "an assert's second operand is a literal or a stack of literals"),
    "later-week": (1, "week 1 has no f32, and only scalars in stacks, params, calls and asserts"),
    "bad-gradient": (6, "gradient takes an f32 scalar and an f32 value that is not a literal"),
    "not-differentiable": (6, "every op between x and y has a derivative"),
    "bad-axis": (7, "an axis is loop, upcast, thread, global, local, warp or device"),
    "axis-bound": (7, "the bound of an upcast, local, warp or device loop is a literal that its axis allows"),
    "mma-operands": (9, "an mma takes memory of i32, i8 and i8, each a version or a view of shape []"),
    "mma-stride": (9, "each row stride of an mma is a decimal multiple of 16, and at least 16"),
}
_BOUNDS = {
    "view-out-of-bounds": (2, "the offset's interval keeps a view inside its parent"),
    "slice-out-of-bounds": (5, "each offset's interval keeps a value shrink inside its axis"),
    "index-unproven": (1, "each index's interval lies inside its axis"),
    "argument-outside-limits": (1, "an argument's interval lies inside its param's limits"),
    "mma-out-of-bounds": (9, "the intervals of its terms keep each tile of an mma inside its storage"),
    "mma-misaligned": (9, "each term of a tile's offset is a known multiple of 32 bytes"),
}
_ORDERING = {
    "duplicate-slot": (2, "no two buffers share a slot"),
    "two-stores-one-version": (2, "at most one store targets a version"),
    "after-wrong-store": (2, "an after names a store that targets its own version"),
    "store-never-sequenced": (2, "some after names every store"),
    "ordering-cycle": (2, "each load can run before the store that overwrites its version"),
    "open-range": (3, "only scalar arithmetic, stack, index, shrink and memory ops may depend on a counter"),
    "after-wrong-loop": (3, "an after names a loop whose stores to its storage start from its own version"),
    "end-unused-range": (3, "an end's range is open in at least one of its effects"),
    "range-ended-twice": (3, "at most one end closes a range"),
    "range-never-ended": (3, "an end closes every range that a store depends on"),
    "two-afters-one-version": (3, "at most one after outside all loops follows a version"),
    "loops-not-nested": (3, "the loops that a node must be inside enclose one another"),
}
_NESTING = {
    "nested-parallel-loops": (7, "no thread loop or kernel lies inside another"),
    "phase-outside-kernel": (8, "a local or warp loop lies inside a kernel, which is a global loop"),
    "nested-phases": (8, "no local or warp loop lies inside another"),
    "store-outside-phase": (8, "a store inside a kernel lies inside a local loop"),
    "block-size-mismatch": (8, "all local and warp loops of a kernel have the same number of threads"),
    "mma-outside-warp": (9, "an mma inside a kernel lies inside a warp loop"),
    "device-inside-loop": (10, "a device loop lies inside no loop"),
    "thread-inside-device": (10, "no thread loop lies inside a device loop"),
}
# These are about each storage that a parallel loop writes, and every access to it inside the loop.
_RACES = {
    "slice-terms": (7, "in a thread or device loop, exactly one term of the offset depends on its range"),
    "slice-stride": (7, "in a thread or device loop, the range's term is the range times a positive literal"),
    "slice-overlap": (7, "in a thread or device loop, the other terms keep an access inside its slice"),
    "slice-mismatch": (7, "in a thread or device loop, all accesses to a written storage have one stride"),
    "shard-too-long": (10, "the shards of all devices fit in their storage"),
    "digit-form": (8, "a term that depends on a kernel's or phase's range is it, its div or its mod, scaled"),
    "digit-coefficient": (8, "in a kernel or phase, every digit of an offset has a positive coefficient"),
    "digit-missing": (8, "in a kernel or phase, the digits of an offset determine the iteration"),
    "digit-overlap": (8, "in a kernel or phase, each digit's coefficient exceeds all that the smaller reach"),
    "digit-mismatch": (8, "in a kernel or phase, all accesses to a written storage have the same terms"),
}
_KERNEL_FORM = {
    "not-kernel-form": (
        8,
        "render-cuda takes only programs whose every store, load and alloc is in a kernel",
    ),
}
_RUN = {
    "division-by-zero": (1, "div and mod by zero are faults"),
    "shift-out-of-range": (1, "a shift count outside 0..31 is a fault"),
    "cast-out-of-range": (1, "casting NaN, an infinity or a value beyond i32 to i32 is a fault"),
    "index-out-of-range": (1, "an index outside its axis is a fault"),
    "unbound-param": (1, "a param has a value only inside a call"),
    "value-never-computed": (3, "a value that sits in a loop with no iterations cannot be used after it"),
}
_TEST_FILE = {
    "assert-count": (1, "a test has exactly one assert"),
    "assert-not-last": (1, "a test's last binding names its assert"),
    "unreachable-binding": (1, "every binding of a test feeds its assert"),
}
_BUDGET = {
    "too-many-bytes": (1, "a week 1 test has at most 4,096 bytes"),
    "too-many-nodes": (1, "a week 1 test has fewer than 100 nodes"),
    "too-many-edges": (1, "a week 1 test has fewer than 300 edges"),
    "too-costly": (1, "a week 1 test costs less than 1,000,000"),
}

RULES: dict[str, Rule] = {
    **_stage("text", _TEXT),
    **_stage("types", _TYPES),
    **_stage("bounds", _BOUNDS),
    **_stage("ordering", _ORDERING),
    **_stage("nesting", _NESTING),
    **_stage("races", _RACES),
    **_stage("form", _KERNEL_FORM),
    **_stage("run", _RUN),
    **_stage("test", _TEST_FILE),
    **_stage("budget", _BUDGET),
}
