"""Between the bracket dialect's bindings and statements, in which list operands are attributes."""

from collections.abc import Callable
from typing import Any

from oracle.diagnostics import Invalid, excerpt
from oracle.dialects import text
from oracle.dialects.bracket.grammar import KEYS, Binding, parse_bindings
from oracle.limits import Refused
from oracle.literals import Literal
from oracle.program import NO_ATTRS, Attrs, Operand, Program, Statement, spell_list, spell_operand

# The attribute that each of these ops writes as its last operand.
_LIST_OPERAND = {"shrink": "shape", "expand": "shape", "reshape": "shape", "permute": "order", "pad": "pads"}
# Ops whose operands are all static, with how many they may have.
_LEAF_OPERANDS = {"param": (1, 2), "buffer": (1, 2), "alloc": (1,)}


def _parse_stride(word: str) -> int:
    try:
        return text.parse_natural(word)
    except Invalid as error:
        raise Invalid("mma-stride", error.diagnostic.facts) from None


_VALUE_PARSERS: dict[str, Callable[[str], Any]] = {
    "dtype": text.parse_dtype,
    **dict.fromkeys(("slot", "pop"), text.parse_natural),
    **dict.fromkeys(("lda", "ldb", "ldc"), _parse_stride),
}


class _Lowering:
    def __init__(self) -> None:
        self.statements: dict[str, Statement] = {}
        self.literals: dict[Operand, Literal] = {}
        self.lists: dict[Operand, tuple[Operand, ...]] = {}

    def add(self, binding: Binding) -> None:
        name, op, operands, attributes, line = binding
        values = {key: _VALUE_PARSERS.get(key, str)(value) for key, value in attributes.items()}
        if op == "alias":
            op = self._alias(name, operands[0])
        elif op in ("list", "stack"):
            self.lists[name] = operands
        elif op in _LEAF_OPERANDS:
            self._leaf(op, operands, values)
            operands = ()
        elif op in _LIST_OPERAND:
            if len(operands) < 2:
                raise Invalid("operand-count", f"{op} takes a value and then a list")
            values[_LIST_OPERAND[op]] = self._naturals(operands[-1])
            operands = operands[:-1]
        self.statements[name] = Statement(name, op, operands, Attrs(**values) if values else NO_ATTRS, line)

    def _alias(self, name: str, target: Operand) -> str:
        value = self._literal(target)
        if value is not None:
            self.literals[name] = value
        if target in self.lists:
            self.lists[name] = self.lists[target]
        return "const" if isinstance(target, Literal) else "alias"

    def _leaf(self, op: str, operands: tuple[Operand, ...], values: dict[str, Any]) -> None:
        if len(operands) not in _LEAF_OPERANDS[op]:
            raise Invalid("operand-count", f"{op} cannot take {len(operands)} operand(s)")
        if op == "param":
            space = values.pop("addrspace", None)
            if space is None:
                raise Invalid("missing-attribute", "param needs its addrspace")
            if space != "ALU":
                raise Invalid("bad-attribute", f"a param's addrspace is ALU, not {excerpt(space)}")
            values["shape"] = self._naturals(operands[0]) or None
        else:
            size = self._literal(operands[0])
            if size is None or size.dtype != "i32":
                raise Invalid("bad-attribute", f"the size of this {op} is not an i32 literal")
            values["size"] = size.bits
        if len(operands) == 2:
            values["limits" if op == "param" else "data"] = self._items(operands[1])

    def _literal(self, operand: Operand) -> Literal | None:
        return operand if isinstance(operand, Literal) else self.literals.get(operand)

    def _items(self, operand: Operand) -> tuple[Literal, ...]:
        if operand not in self.lists:
            raise Invalid("bad-list", f"{spell_operand(operand)} is not a list")
        items = tuple(filter(None, map(self._literal, self.lists[operand])))
        if len(items) != len(self.lists[operand]):
            raise Invalid("bad-list", "this list has an element that is not a literal")
        assert isinstance(operand, str)
        if self.statements[operand].is_inline:
            del self.statements[operand]
        return items

    def _naturals(self, operand: Operand) -> tuple[int, ...]:
        items = self._items(operand)
        if any(item.dtype != "i32" or item.bits < 0 for item in items):
            raise Invalid("bad-list", f"{excerpt(spell_list(items))} holds more than non-negative i32 values")
        return tuple(item.bits for item in items)


def parse(source: str, is_week_1: bool = False) -> Program:
    lowering = _Lowering()
    for binding in parse_bindings(source, is_week_1):
        try:
            lowering.add(binding)
        except Invalid as error:
            raise error.at(binding.line) from None
        except Refused:
            if not is_week_1:
                raise
            raise Invalid("bad-attribute", "this value is unknown in week 1", binding.line) from None
        if is_week_1 and binding.attributes.get("dtype") == "i8":
            raise Invalid("bad-attribute", "the dtype i8 is unknown in week 1", binding.line)
    return tuple(lowering.statements.values())


def format_program(program: Program) -> str:
    lines = []
    inline: dict[Operand, str] = {}
    for statement in program:
        operands = [inline.get(operand) or spell_operand(operand) for operand in statement.operands]
        if statement.op == "list":
            body = spell_list(tuple(operands))
        elif statement.op in ("const", "alias"):
            body = " ".join(operands)
        else:
            body = " ".join([statement.op, *operands, *_static_words(statement)])
        if statement.is_inline:
            inline[statement.name] = body
        else:
            lines.append(f"%{statement.name} = {body}\n")
    return "".join(lines)


def _static_words(statement: Statement) -> list[str]:
    attrs = statement.attrs
    if attrs is NO_ATTRS and statement.op != "param":
        return []
    shape = attrs.shape or () if statement.op == "param" else attrs.shape
    words = [] if attrs.size is None else [str(attrs.size)]
    lists = (shape, attrs.order, attrs.pads, attrs.data, attrs.limits)
    words += [spell_list(items) for items in lists if items is not None]
    for key in KEYS.get(statement.op, ()):
        value = "ALU" if key == "addrspace" else getattr(attrs, key)
        if value is not None:
            words.append(f"{key}={value}")
    return words
