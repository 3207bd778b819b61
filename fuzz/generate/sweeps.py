"""Programs that are nothing but short chains, dozens of them, on a few shared variables.

A rewrite fires on one pair of ops with one relation between their operands, and there are thousands of
those. An ordinary program spends most of its statements on memory, and holds only a handful.
"""

from collections.abc import Callable
from contextlib import suppress

from fuzz.generate import memory, numbers
from fuzz.generate.calls import call_again, declare_param, has_limits, takes_vectors
from fuzz.generate.chain import Chain, fresh_value, tie
from fuzz.generate.draft import Draft, Place, Unavailable
from fuzz.generate.expressions import extend
from fuzz.generate.observe import hash_of
from fuzz.generate.positions import narrowed
from fuzz.generate.scalar_steps import SCALAR_STEPS
from fuzz.generate.shape_steps import SHAPE_STEPS
from oracle.graph import Node
from oracle.literals import MAX, MIN, DType, Literal, i32, literal

# Where a narrow interval may sit: at or across zero, and where f32 or i32 runs out.
_ANCHORS = (0, 0, 0, 1, -2, -9, 2**24, 2**24, -(2**24) - 8, 2**30 - 4, MAX - 9, MIN)
_NARROW = 2**31
_TENSOR_SHAPES = (
    ((2, 3), (3, 3), (3, 1), (2, 2), (4, 2)),
    ((2, 2, 2), (2, 3, 4), (3, 2, 3), (2, 1, 3)),
    ((4,), (6,), (2, 2, 2, 2), (3, 2)),
)
_TENSOR_MOTIFS = (
    *[(SHAPE_STEPS, SHAPE_STEPS)] * 4,
    *[(SCALAR_STEPS, SHAPE_STEPS), (SHAPE_STEPS, SCALAR_STEPS)] * 2,
    (SHAPE_STEPS, SCALAR_STEPS, SHAPE_STEPS),
)
_CALLS = 5
# Each ends in a loop, and the time that clang takes grows faster than the loops in one function.
_TENSOR_CHAINS = 9


class SweepChain(Chain):
    """Its operands are variables and literals, and each is most often tied to the one before."""

    kinship = (("any", 3), ("same", 2), ("kin", 5))

    def __init__(self, draft: Draft, start: Node, variables: list[Node]) -> None:
        super().__init__(draft, start)
        self.variables = variables
        self.operands: list[Node] = []
        self.steps = SCALAR_STEPS
        self.family = numbers.family(self.choices) if self.choices.chance(0.4) else None

    def companion(self, x: Node, dtype: DType | None = None) -> Node:
        dtype = dtype or x.dtype
        fitting = [node for node in self.operands if node.dtype == dtype and node.shape == x.shape]
        found = self.choices.weighted(_FURTHER if fitting else _FIRST)(self, x, dtype)
        if found is None:
            found = _constant(self, x, dtype)
        node = self.constant(found, x.shape) if isinstance(found, Literal) else found
        self.operands.append(node)
        return node

    def constant(self, value: Literal, shape: tuple[int, ...]) -> Node:
        self.constants.append(value)
        node = self.draft.literal(value)
        return self.draft.emit("expand", node, shape=shape) if shape else node


def _one_of(chain: SweepChain, nodes: list[Node], x: Node, dtype: DType) -> Node | None:
    fitting = [node for node in nodes if node.dtype == dtype and node.shape == x.shape]
    return chain.choices.pick(fitting) if fitting else None


def _constant(chain: SweepChain, x: Node, dtype: DType) -> Literal:
    if chain.family is None:
        return numbers.any_literal(chain.choices, dtype)
    return literal(dtype, chain.choices.pick(chain.family))


def _related(chain: SweepChain, x: Node, dtype: DType) -> Literal | None:
    if chain.family is not None or not chain.constants:
        return None
    return numbers.related(chain.choices, chain.constants[-1], dtype)


Source = Callable[[SweepChain, Node, DType], Node | Literal | None]
_FIRST: dict[Source, int] = {
    _constant: 66,
    lambda chain, x, dtype: _one_of(chain, chain.variables, x, dtype): 22,
    lambda chain, x, dtype: _one_of(chain, chain.members, x, dtype): 6,
    tie: 6,
}
_FURTHER: dict[Source, int] = {
    lambda chain, x, dtype: _one_of(chain, chain.operands[-2:], x, dtype): 30,
    _related: 30,
    _constant: 20,
    lambda chain, x, dtype: _one_of(chain, chain.members, x, dtype): 10,
    lambda chain, x, dtype: _one_of(chain, chain.variables, x, dtype): 5,
    tie: 5,
}


def _joined(chain: SweepChain, left: Node, right: Node) -> Node:
    if left.type != right.type or left.dtype == "bool":
        return left
    op = chain.choices.weighted({"add": 5, "mul": 2, "max": 1, "cmplt": 1})
    return chain.draft.emit(op, left, right)


def _straight(chain: SweepChain, x: Node) -> Node:
    return extend(chain, x, chain.choices.weighted({2: 7, 3: 2, 1: 1}), may_fork=False)


def _neutral(chain: SweepChain, x: Node) -> Node:
    """One op with a constant that seems to do nothing, or to decide everything."""
    chain.family = numbers.NEUTRAL
    return extend(chain, x, 1)


def _tested(chain: SweepChain, x: Node) -> Node:
    """Arithmetic under a test, which invites moving the arithmetic to the other side."""
    y = extend(chain, x, 1, keep_type=True)
    if chain.choices.chance(0.5):
        return chain.draft.emit("cast", y, dtype="bool")
    return chain.draft.emit("cmplt", *chain.choices.shuffled([y, chain.companion(y)]))


def _forked(chain: SweepChain, x: Node) -> Node:
    """Two uses of one value that meet again."""
    left = extend(chain, x, chain.choices.between(1, 2), may_fork=False)
    chain.ops = chain.ops[:1]
    return _joined(chain, left, extend(chain, x, 1, may_fork=False))


def _probed(chain: SweepChain, x: Node) -> Node:
    """A comparison at the very end of what a value's interval, or that of its source, allows."""
    if x.dtype == "i32" and "f32" in chain.draft.dtypes and chain.choices.chance(0.3):
        y = chain.draft.emit("cast", x, dtype="f32")
        y = chain.draft.emit("cast", y, dtype="i32") if x.interval.hi <= 2**30 else y
        chain.members.append(y)
    else:
        y = extend(chain, x, chain.choices.between(0, 2), keep_type=True, may_fork=False)
    limit = tie(chain, y, y.dtype) or _constant(chain, y, y.dtype)
    return chain.draft.emit("cmplt", *chain.choices.shuffled([y, chain.constant(limit, ())]))


def _with_narrow_ones(draft: Draft, variables: list[Node]) -> list[Node]:
    choices = draft.choices
    narrow = []
    for x in [x for x in variables if x.dtype == "i32" and _is_wide(x)][:2]:
        with suppress(Unavailable):
            small = narrowed(draft, x, choices.between(1, 9))
            anchor = choices.pick(_ANCHORS) - small.interval.lo
            narrow.append(draft.emit("add", small, anchor) if MIN <= anchor <= MAX and anchor else small)
    return variables + narrow


def _is_wide(x: Node) -> bool:
    return bool(x.interval.hi - x.interval.lo >= _NARROW)


def scalar_chains(draft: Draft, variables: list[Node], count: int) -> list[Node]:
    """None of them faults, whatever the variables hold, so that every input tests them all."""
    choices = draft.choices
    draft.is_total = True
    variables = _with_narrow_ones(draft, variables)
    weights = {x: 1 if x.dtype == "bool" else 6 if x.dtype == "f32" or _is_wide(x) else 3 for x in variables}
    results = []
    for _ in range(count):
        if draft.is_full:
            break
        x = choices.weighted(weights)
        is_number = x.dtype != "bool"
        is_narrow = x.dtype == "i32" and not _is_wide(x)
        motif = choices.weighted(
            {_straight: 8, _forked: 2, _neutral: 2, _tested: 2 * is_number, _probed: 10 * is_narrow}
        )
        with suppress(Unavailable):
            results.append(motif(SweepChain(draft, x, variables), x))
    draft.is_total = False
    return list(dict.fromkeys(results))


def sweep_dtypes(draft: Draft) -> list[DType]:
    """Of two variables that can meet, and now and then of a third."""
    dtype: DType = "f32" if "f32" in draft.dtypes and draft.choices.chance(0.35) else "i32"
    return [dtype, dtype, *([draft.choices.pick(draft.dtypes)] if draft.choices.chance(0.4) else [])]


def sweep_params(draft: Draft, dtypes: list[DType]) -> list[Node]:
    params = []
    for slot, dtype in enumerate(dtypes):
        model = draft.literal(numbers.subject(draft.choices, dtype))
        if slot and dtype == "i32" and has_limits(draft):
            model = draft.literal(i32(draft.choices.pick(_ANCHORS)))
        params.append(declare_param(draft, slot, model, may_limit=slot > 0))
        draft.assume(params[-1], draft.value(model))
    return params


def called_sweep(draft: Draft) -> None:
    """For the evaluator: the chains are a body, which is called on several edge values."""
    draft.require("param", "call")
    with draft.body():
        params = sweep_params(draft, sweep_dtypes(draft))
        results = scalar_chains(draft, params, 64)
        groups = [[x for x in results if x.dtype == dtype] for dtype in draft.dtypes]
        if takes_vectors(draft):
            bodies = [draft.emit("stack", *group) for group in groups if group]
        else:
            bodies = [hash_of(draft, results or params)]
    for _ in range(_CALLS if takes_vectors(draft) else 3):
        call_again(draft, bodies, params)


def loaded_sweep(draft: Draft) -> None:
    """For the C: the variables are loaded, so that a kernel's other inputs supply the edge values."""
    dtypes = sweep_dtypes(draft)
    variables = [memory.load_holding(draft, (numbers.subject(draft.choices, dtype),), ()) for dtype in dtypes]
    scalar_chains(draft, variables, 48)


def length_sweep(draft: Draft) -> None:
    """The same few things at many lengths, all on one side of where unrolling stops."""
    choices = draft.choices
    for length in choices.shuffled(choices.pick(numbers.LENGTH_BANDS))[:6]:
        draft.usual_length = length
        with suppress(Unavailable):
            value = memory.load(
                draft, Place(memory.new_input(draft, draft.any_dtype(numeric=True), length), ())
            )
            if draft.has("vector-arithmetic"):
                chain = SweepChain(draft, value, [value])
                chain.steps = choices.pick((SCALAR_STEPS, SHAPE_STEPS, SHAPE_STEPS))
                extend(chain, value, choices.below(3))


def tensor_sweep(draft: Draft) -> None:
    """Movement ops next to each other, and next to arithmetic, on small tensors."""
    choices = draft.choices
    draft.is_total = True
    dtype = draft.any_dtype(numeric=True)
    has_axes = draft.has("higher-rank", "reshape")
    shapes = [choices.pick(options) if has_axes else (choices.between(1, 9),) for options in _TENSOR_SHAPES]
    tensors = [fresh_value(draft, dtype, shape) for shape in shapes]
    for _ in range(_TENSOR_CHAINS):
        chain = SweepChain(draft, choices.pick(tensors), tensors)
        chain.steps = SHAPE_STEPS
        x = chain.members[0]
        with suppress(Unavailable):
            if choices.chance(0.2):
                _forked(chain, x)
                continue
            for table in choices.pick(_TENSOR_MOTIFS):
                chain.steps = table
                x = extend(chain, x, 1, may_fork=False)
