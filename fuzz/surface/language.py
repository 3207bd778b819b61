"""What is known of a judge's language. learning.py finds it out."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fuzz.surface.lens import Lens, Type
from fuzz.surface.names import calls, flattened
from fuzz.surface.tree import Path, Term, write
from oracle.literals import DType
from oracle.program import Shape

# An op, and which operand of it: the first, the second, or any later one.
Slot = tuple[str, int]


class Site(NamedTuple):
    """An operand of a call, or the value of a binding."""

    path: Path
    term: Term
    slot: Slot
    sort: str  # What stands there: the op that makes it, the dtype of a literal, or "list".


def sites_of(body: Term) -> list[Site]:
    sites: list[Site] = []
    sorts: dict[str, str] = {}

    def visit(term: Term, path: Path, slot: Slot | None) -> str:
        if term.kind == "binding":
            sorts[term.text] = visit(term.parts[0], (*path, 0), ("", 0))
            return sorts[term.text]
        inner = [
            visit(
                part,
                (*path, at),
                (term.text or "list", min(at, 2)) if term.kind != "list" or part.kind != "word" else None,
            )
            for at, part in enumerate(term.parts)
            if part.kind != "attribute"
        ]
        if term.kind == "word":
            sort = (
                "bool"
                if term.text in ("true", "false")
                else "i32"
                if _INTEGER.fullmatch(term.text)
                else "f32"
            )
        else:
            sort = {"name": sorts.get(term.text, ""), "list": "list", "block": "".join(inner[-1:])}.get(
                term.kind, term.text
            )
        if slot is not None:
            sites.append(Site(path, term, slot, sort))
        return sort

    visit(body, (), None)
    return sites


_INTEGER = re.compile(r"-?\d+|0x\w+")


@dataclass(frozen=True)
class Specimen:
    """A body to make others from. `expected` has the subject's type, and its value if that is known."""

    body: Term
    type: Type
    expected: Term
    is_accepted: bool = True

    @cached_property
    def sites(self) -> list[Site]:
        return sites_of(self.body)

    @cached_property
    def traits(self) -> list[tuple[str, ...]]:
        """Its structure, piece by piece: an op with its operands' count, one's sort, or its rank."""
        found: list[tuple[str, ...]] = [
            (each.text, str(min(len(each.operands), 5))) for each in calls(self.body)
        ]
        found += [(site.slot[0], str(site.slot[1]), site.sort) for site in self.sites if site.slot[0]]
        found += [(self.sites[-1].sort, self.type.dtype, "x" * len(self.type.shape))]
        return [*dict.fromkeys(found)]


class ScalarOp(NamedTuple):
    """An op that takes literals of these dtypes."""

    example: Term  # For its name and attributes.
    operands: tuple[DType, ...]
    result: DType


class ArrayOp(NamedTuple):
    """A call whose first operand had this shape, which says what its lists of integers may be."""

    example: Term
    dtype: DType
    shape: Shape


@dataclass
class Fits:
    """Which sorts each slot has been seen to take, in programs that the judge accepted."""

    taken: defaultdict[Slot, set[str]] = field(default_factory=lambda: defaultdict(set))
    _slots: defaultdict[str, set[Slot]] = field(default_factory=lambda: defaultdict(set))

    def note(self, specimen: Specimen) -> None:
        for site in specimen.sites if specimen.is_accepted else ():
            if site.slot[0]:
                self.taken[site.slot].add(site.sort)
                self._slots[site.sort].add(site.slot)

    def weight(self, site: Site, sort: str) -> int:
        """How likely it is that this sort can stand for the one at the site."""
        if sort == site.sort or sort in self.taken[site.slot]:
            return 40
        return 1 if self._slots[sort].isdisjoint(self._slots[site.sort]) else 10


@dataclass
class Language:
    """All of it has been seen in the user's tests, or tried on the judge."""

    forms: frozenset[str] = frozenset()  # Of "nested", "block" and "comma", those that it reads.
    lens: Lens = field(default_factory=Lens)
    specimens: list[Specimen] = field(default_factory=list)
    scalar_ops: list[ScalarOp] = field(default_factory=list)
    array_ops: list[ArrayOp] = field(default_factory=list)
    labels: set[tuple[str, str]] = field(default_factory=set)  # An op, and a key that only numbers it.

    def text(self, file: Term) -> bytes:
        return write(file if "nested" in self.forms else flattened(file))

    @property
    def scalar_names(self) -> set[str]:
        return {each.example.text for each in self.scalar_ops}

    @property
    def ops(self) -> set[str]:
        return {*self.examples, *self.scalar_names}

    @cached_property
    def examples(self) -> dict[str, list[Term]]:
        """The calls of each op."""
        found: defaultdict[str, dict[Term, None]] = defaultdict(dict)
        for each in (term for specimen in self.specimens for term in calls(specimen.body)):
            found[each.text][each] = None
        return {op: list(found[op]) for op in sorted(found)}
