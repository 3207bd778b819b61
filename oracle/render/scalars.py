"""How C spells each dtype, literal and primitive. Operands in a template need no parentheses."""

import math

from oracle.literals import MIN, DType, Literal

C_TYPES: dict[DType, str] = {"bool": "bool", "i32": "int32_t", "f32": "float", "i8": "int8_t"}

# Functions that these name are in `oracle.render.helpers`.
TEMPLATES: dict[str, str] = {
    "add_i32": "(int32_t)((uint32_t){0} + (uint32_t){1})",
    "mul_i32": "(int32_t)((uint32_t){0} * (uint32_t){1})",
    "max_i32": "{0} > {1} ? {0} : {1}",
    "add_f32": "{0} + {1}",
    "mul_f32": "{0} * {1}",
    "max_f32": "max_f32({0}, {1})",
    "cmplt_i32": "{0} < {1}",
    "cmplt_f32": "{0} < {1}",
    "cmplt_bool": "!{0} & {1}",
    "xor_i32": "{0} ^ {1}",
    "xor_bool": "{0} != {1}",
    "or": "{0} | {1}",
    "and": "{0} & {1}",
    "shl_checked": "(int32_t)((uint32_t){0} << {1})",
    "shl_masked": "(int32_t)((uint32_t){0} << ({1} & 31))",
    "div_trunc": "div_trunc({0}, {1})",
    "mod_trunc": "mod_trunc({0}, {1})",
    "div_floor": "div_floor({0}, {1})",
    "mod_floor": "mod_floor({0}, {1})",
    "where": "{0} ? {1} : {2}",
    "cast_same": "{0}",
    "identity": "{0}",
    "bool_to_i32": "(int32_t){0}",
    "i32_to_i8": "(int8_t){0}",
    "i8_to_i32": "(int32_t){0}",
    "bool_to_f32": "(float){0}",
    "i32_to_f32": "(float){0}",
    "i32_to_bool": "{0} != 0",
    "f32_to_bool": "{0} != 0.0f",
    "f32_to_i32_checked": "(int32_t){0}",
    "f32_to_i32_clamped": "clamp_to_i32({0})",
    "bits_to_f32": "from_bits({0})",
    "f32_to_bits": "to_bits({0})",
    "recip": "1.0f / {0}",
    "exp2": "exp2_f32({0})",
    "log2": "log2_f32({0})",
    "sqrt": "sqrt_f32({0})",
    "sin": "sin_f32({0})",
}


def c_literal(literal: Literal) -> str:
    """A constant expression that can stand as an operand."""
    if literal.dtype == "bool":
        return "true" if literal.bits else "false"
    if literal.dtype == "f32":
        return _c_float(literal.value)
    if literal.bits == MIN:
        return "INT32_MIN"
    return f"({literal.bits})" if literal.bits < 0 else str(literal.bits)


def _c_float(value: float) -> str:
    # NAN and INFINITY would need <math.h>, which takes longer to parse than most kernels.
    if math.isnan(value):
        return "(0.0f / 0.0f)"
    if math.isinf(value):
        return "(1.0f / 0.0f)" if value > 0 else "(-1.0f / 0.0f)"
    # Nine digits identify an f32 however the reader rounds.
    digits = f"{value:.9g}"
    text = f"{digits}f" if "." in digits or "e" in digits else f"{digits}.0f"
    return f"({text})" if text.startswith("-") else text
