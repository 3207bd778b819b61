"""The chains of a sweep: a few ways to put two or three ops together, with operands that are related."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce

from fuzz.generate import numbers
from fuzz.generate.chain import Chain, Step, alike, tie
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import extend
from fuzz.generate.idioms import Idioms
from fuzz.generate.positions import moved_to, narrowed
from fuzz.generate.scalar_steps import SCALAR_STEPS
from fuzz.generate.trees import Tree
from oracle.graph import Node
from oracle.interpreter.scalars import HAZARDS
from oracle.literals import MAX, MIN, DType, Literal, literal, wrap

# Where a narrow interval may sit: at or across zero, and where f32 or i32 runs out.
ANCHORS = (0, 0, 0, 1, -2, -9, 2**24, 2**24 + 1, -(2**24) - 8, 2**30 - 4, MAX - 9, MIN)
_NARROW = 2**31
_PROBES = 3
_IDIOM_SHARE = 0.5
# What one would take out of both sides of a sum or a comparison.
_FACTORS = (-1, -1, 2, 1, -2, 3)


class SweepChain(Chain):
    """Its operands are variables and literals, and each is most often tied to the one before."""

    kinship = (("any", 3), ("same", 2), ("kin", 5))

    def __init__(
        self, draft: Draft, start: Node, variables: list[Node], steps: list[Step] = SCALAR_STEPS
    ) -> None:
        super().__init__(draft, start, steps=steps)
        self.variables = variables
        self.operands: list[Node] = []
        self.family = numbers.family(self.choices) if self.choices.chance(0.4) else None

    def companion(self, x: Node, dtype: DType | None = None) -> Node:
        dtype = dtype or x.dtype
        source = self.choices.weighted(_FURTHER if alike(self.operands, x, dtype) else _FIRST)
        found = source(self, x, dtype) or _constant(self, x, dtype)
        node = self.constant(found, x.shape) if isinstance(found, Literal) else found
        if isinstance(found, Literal) and len(x.shape) == 1 and 1 < x.size < 10 and self.choices.chance(0.15):
            # A vector that is all but uniform.
            lanes = [self.draft.literal(found)] * x.size
            lanes[self.choices.below(x.size)] = self.draft.literal(numbers.neighbour(found, 1))
            node = self.draft.emit("stack", *lanes)
        self.operands.append(node)
        return node

    def constant(self, value: Literal, shape: tuple[int, ...]) -> Node:
        self.constants.append(value)
        return self.draft.uniform(value, shape)


def _one_of(chain: SweepChain, nodes: list[Node], x: Node, dtype: DType) -> Node | None:
    fitting = alike(nodes, x, dtype)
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


def joined(chain: SweepChain, left: Node, right: Node) -> Node:
    if left.type != right.type:
        return left
    is_square = len(left.shape) == 2 and len({*left.shape}) == 1 and left.dtype != "bool"
    if is_square and chain.draft.has("matmul") and chain.choices.chance(0.5):
        return chain.draft.emit("matmul", left, right)
    op = "xor" if left.dtype == "bool" else chain.choices.weighted({"add": 4, "mul": 2, "max": 2, "cmplt": 3})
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


def forked(chain: SweepChain, x: Node) -> Node:
    """Two uses of one value that meet again."""
    left = extend(chain, x, chain.choices.between(1, 2), may_fork=False)
    chain.ops = chain.ops[:1]
    return joined(chain, left, extend(chain, x, 1, may_fork=False))


def parallel(chain: SweepChain, x: Node) -> Node:
    """The same step on two variables, which invites doing it once, after they have met."""
    draft = chain.draft
    other = _one_of(chain, [y for y in chain.variables if y is not x], x, x.dtype)
    chain.family = _FACTORS if chain.choices.chance(0.5) else chain.family
    left = extend(chain, x, 1)
    is_spelled = all(operand.literal or operand in draft.names for operand in left.args)
    may_fault = left.primitive in HAZARDS and x is left.args[-1]
    if other is None or not is_spelled or x not in left.args or may_fault:
        return left
    # A pop of 1 is left unwritten, since the attribute comes in a later week than the op.
    attrs = left.attrs._replace(pop=None if left.attrs.pop == 1 else left.attrs.pop)._asdict()
    return joined(chain, left, draft.emit(left.op, *(other if y is x else y for y in left.args), **attrs))


def _probed(chain: SweepChain, x: Node) -> Node:
    """Comparisons at the very ends of what a value's interval, or that of its source, allows."""
    draft, choices = chain.draft, chain.choices
    if x.dtype == "i32" and choices.chance(0.5):
        x = _anchored(draft, x)
        chain.members.append(x)
    if x.dtype == "i32" and "f32" in draft.dtypes and choices.chance(0.3):
        y = draft.emit("cast", x, dtype="f32")
        y = draft.emit("cast", y, dtype="i32") if x.interval.hi <= 2**30 else y
        chain.members.append(y)
    else:
        y = extend(chain, x, choices.between(0, 2), keep_type=True, may_fork=False)

    def compared() -> Node:
        limit = tie(chain, y, y.dtype) or _constant(chain, y, y.dtype)
        return draft.emit("cmplt", *choices.shuffled([y, chain.constant(limit, ())]))

    first, *others = dict.fromkeys(compared() for _ in range(_PROBES))
    return reduce(partial(draft.emit, "xor"), others, first)


def _digit(chain: SweepChain, base: int) -> Node:
    """A value that lies in 0..base-1, or that only just does not."""
    draft, choices = chain.draft, chain.choices
    x = choices.pick([each for each in chain.variables if each.type == ("value", "i32", ())])
    if choices.chance(0.35):
        return draft.emit("mod", x, base * choices.pick((1, 1, 1, -1)))
    y = narrowed(draft, x, base - choices.pick((1, 1, 0, 2)))
    if choices.chance(0.3):
        # As a reversed index counts.
        return draft.emit("add", draft.emit("mul", y, -1), base - choices.pick((1, 0, 0)))
    return moved_to(draft, y, choices.pick((0, 0, 0, -1, 1, 1 - base)))


def affine(chain: SweepChain, x: Node) -> Node:
    """Index arithmetic: a sum of scaled variables under a test or a division by a related constant."""
    draft, choices = chain.draft, chain.choices
    base = choices.pick((2, 3, 4, 4, 5, 6, 8, 16))
    x = narrowed(draft, x, choices.between(1, 3)) if choices.chance(0.6) else x
    x = draft.emit("div", x, base) if _is_wide(x) and choices.chance(0.5) else x
    scale = base * choices.pick((1, 1, 1, 1, -1, 2))
    is_shift = scale in (2, 4, 8, 16) and choices.chance(0.15)
    total = draft.emit("shl", x, scale.bit_length() - 1) if is_shift else draft.emit("mul", x, scale)
    for _ in range(choices.weighted({1: 6, 2: 2})):
        term = (
            _digit(chain, base)
            if choices.chance(0.75)
            else draft.constant("i32", choices.between(-base, 2 * base))
        )
        term = draft.emit("mul", term, choices.pick((2, -1, base))) if choices.chance(0.15) else term
        total = draft.emit("add", *((term, total) if choices.chance(0.2) else (total, term)))
    # A bound tells most where x sits right on it.
    steps = x.interval.lo + choices.below(3) if not _is_wide(x) else choices.between(-1, 3)
    bound = draft.constant("i32", wrap(steps * scale + choices.pick((0, 0, 0, 0, 1, -1, base - 1))))
    op = choices.weighted({"cmplt": 4, "div": 3, "mod": 3, "max": 1})
    if op in ("cmplt", "max"):
        return draft.emit(op, *((bound, total) if choices.chance(0.25) else (total, bound)))
    for _ in range(choices.weighted({1: 3, 2: 1})):
        divisor = choices.pick((base, base, base, 2 * base, max(2, base // 2), -base, base + 1))
        total, op = draft.emit(op, total, divisor), choices.pick(("div", "mod"))
    return total


def _tree(chain: SweepChain, x: Node) -> Node:
    tree = Tree(chain.draft, x, chain.variables)
    has_lanes = chain.draft.may_stack_anything and chain.choices.chance(0.12)
    return tree.lanes() if has_lanes else tree.grown(chain.choices.pick((2, 2, 2, 3)))


def _anchored(draft: Draft, narrow: Node) -> Node:
    return moved_to(draft, narrow, draft.choices.pick(ANCHORS))


def _with_narrow_ones(draft: Draft, variables: list[Node]) -> list[Node]:
    choices = draft.choices
    narrow = []
    for x in [x for x in variables if x.dtype == "i32" and _is_wide(x)][:2]:
        with suppress(Unavailable):
            narrow.append(_anchored(draft, narrowed(draft, x, choices.between(1, 9))))
    return variables + narrow


def _is_wide(x: Node) -> bool:
    return bool(x.interval.hi - x.interval.lo >= _NARROW)


# Those that suit any variable.
_MOTIFS: dict[Callable[[SweepChain, Node], Node], int] = {_straight: 8, forked: 2, parallel: 3, _neutral: 2}


def scalar_chains(draft: Draft, variables: list[Node], count: int) -> list[Node]:
    """None of them faults, whatever the variables hold, so that every input tests them all."""
    choices = draft.choices
    draft.is_total = True
    idioms, own = Idioms(draft, variables), [x for x in variables if x.dtype != "bool" and x.literal is None]
    variables = _with_narrow_ones(draft, variables)
    weights = {x: 1 if x.dtype == "bool" else 6 if x.dtype == "f32" or _is_wide(x) else 3 for x in variables}
    results = []
    for _ in range(count):
        if draft.is_full:
            break
        if own and choices.chance(_IDIOM_SHARE):
            x = choices.pick(own)
            with suppress(Unavailable):
                is_ranged = x.dtype == "i32" and choices.chance(0.25)
                results += [idioms.ranged(x)] if is_ranged else idioms.idiom(x)
            continue
        x = choices.weighted(weights)
        is_narrow = x.dtype == "i32" and not _is_wide(x)
        special = {_tested: 2 * (x.dtype != "bool"), _probed: 10 * is_narrow, affine: 4 * (x.dtype == "i32")}
        motif = choices.weighted(_MOTIFS | special | {_tree: 4 * (x.dtype != "bool")})
        with suppress(Unavailable):
            results.append(motif(SweepChain(draft, x, variables), x))
    draft.is_total = False
    return list(dict.fromkeys(results))
