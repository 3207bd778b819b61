"""Expression trees as people write them, on two or three variables and a few constants that lie close.

The core language has no difference, negation or minimum, so an optimiser looks for the ops that spell them.
"""

from collections.abc import Callable

from fuzz.generate.draft import Draft
from oracle.graph import Node


class Tree:
    """Grows one tree. A subtree often has the form of the one before it, which is what invites a rewrite."""

    def __init__(self, draft: Draft, x: Node, variables: list[Node]) -> None:
        self._draft, self._choices, self._dtype = draft, draft.choices, x.dtype
        self._variables = [x, x, *(each for each in variables if each.type == x.type and each is not x)]
        base = self._choices.pick((0, 1, 2, 3, 4, -1, -3, 7))
        self._numbers = (base, base, base + 1, base + 1, base - 1, -base, 2)
        self._forms: dict[Callable[[int], Node], int] = {
            self._binary("add"): 4,
            self._binary("mul"): 5,
            self._binary("max"): 2,
            self._difference: 5,
            self._negation: 3,
            self._minimum: 1,
            self._selection: 4,
            self._by_a_constant: 3 * (x.dtype == "i32"),
        }
        self._last: Callable[[int], Node] | None = None

    def grown(self, depth: int) -> Node:
        choices = self._choices
        if depth <= 0:
            return choices.pick(self._variables) if choices.chance(0.7) else self._constant()
        self._last = form = (
            self._last if self._last and choices.chance(0.35) else choices.weighted(self._forms)
        )
        return form(depth - 1)

    def _constant(self) -> Node:
        return self._draft.constant(self._dtype, self._choices.pick(self._numbers))

    def _pair(self, depth: int) -> list[Node]:
        return self._choices.shuffled([self.grown(depth), self.grown(depth * self._choices.chance(0.6))])

    def _negated(self, x: Node) -> Node:
        return self._draft.emit("mul", x, self._draft.constant(self._dtype, -1))

    def _binary(self, op: str) -> Callable[[int], Node]:
        return lambda depth: self._draft.emit(op, *self._pair(depth))

    def _difference(self, depth: int) -> Node:
        a, b = self._pair(depth)
        return self._draft.emit("add", a, self._negated(b))

    def _negation(self, depth: int) -> Node:
        return self._negated(self.grown(depth))

    def _minimum(self, depth: int) -> Node:
        return self._negated(self._draft.emit("max", *map(self._negated, self._pair(depth))))

    def _by_a_constant(self, depth: int) -> Node:
        op, number = self._choices.pick(("div", "mod", "shl")), self._choices.pick(self._numbers)
        return self._draft.emit(op, self.grown(depth), abs(number) if op == "shl" else number or 5)

    def _test(self) -> Node:
        sides = [self._variables[0], self._constant() if self._choices.chance(0.75) else self.grown(0)]
        return self._draft.emit("cmplt", *sides[:: self._choices.pick((1, 1, -1))])

    def _selection(self, depth: int) -> Node:
        test = self._test()
        test = (
            self._draft.emit("xor", test, self._draft.constant("bool", True))
            if self._choices.chance(0.15)
            else test
        )
        return self._draft.emit("where", test, *self._pair(depth))

    def lanes(self) -> Node:
        """One op for each lane of a stack, with operands in common, which invites doing it on vectors."""
        draft, choices = self._draft, self._choices
        op, shared = choices.pick(("add", "mul", "max", "cmplt", "cmplt")), self._variables[0]
        lanes = [
            draft.emit(op, *choices.shuffled([shared, self.grown(0)])) for _ in range(choices.between(2, 4))
        ]
        return draft.emit("index", draft.emit("stack", *lanes), choices.below(len(lanes)))
