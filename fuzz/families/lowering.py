"""What the two families' lowerings share: writing a body, and choosing a form."""

from collections.abc import Callable, Sequence

from fuzz.families.body import Body, Instruction
from fuzz.families.refusal import Refusal
from fuzz.families.target import primitive_of
from fuzz.families.writer import Value, Writer, value_of
from oracle.literals import Literal, literal
from oracle.ops import OPS


def write_body(
    w: Writer, body: Body, read: Callable[[Instruction, list[Value]], Value], live: Value | None = None
) -> list[Value]:
    """Each instruction's value. Evaluation is strict, so where `live` is false no op is left to fault."""
    values: list[Value] = []
    for instruction in body.instructions:
        operands = [values[at] for at in instruction.args]
        if isinstance(instruction.leaf, Literal):
            values.append(value_of(instruction.leaf))
        elif instruction.leaf is not None:
            values.append(read(instruction, operands))
        else:
            signature, last = body.signature(instruction), operands[-1]
            primitive_of(w.target.dialect, signature)
            if live is not None and w.target.can_fault(signature) and not _is_harmless(instruction, last):
                operands[-1] = w.op("where", live, last, value_of(literal(last.dtype, 1)))
            dtype = instruction.dtype if OPS[instruction.op].required else None
            values.append(w.op(instruction.op, *operands, dtype=dtype))
    return values


def _is_harmless(instruction: Instruction, operand: Value) -> bool:
    known = operand.operand
    if not isinstance(known, Literal) or known.dtype != "i32":
        return False
    return 0 <= known.bits < 32 if instruction.op == "shl" else known.bits != 0


def chosen_form(form: str | None, known: Sequence[str], default: str) -> str:
    if form is not None and form not in known:
        raise Refusal("form", f"there is no form {form!r}; choose from {', '.join(known)}")
    return form or default
