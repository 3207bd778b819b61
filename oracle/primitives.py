"""The scalar operations that ops stand for.

A dialect maps (op, operand dtype, result dtype) to a primitive's name; a missing key is a type error. The
interpreter, the Z3 encoding and the C renderer each give every primitive a meaning of their own.
"""

from oracle.literals import DTYPES, DType

Signature = tuple[str, DType, DType]

COMMON_PRIMITIVES: dict[Signature, str] = {
    ("add", "i32", "i32"): "add_i32",
    ("add", "f32", "f32"): "add_f32",
    ("mul", "i32", "i32"): "mul_i32",
    ("mul", "f32", "f32"): "mul_f32",
    ("max", "i32", "i32"): "max_i32",
    ("max", "f32", "f32"): "max_f32",
    ("cmplt", "i32", "bool"): "cmplt_i32",
    ("cmplt", "f32", "bool"): "cmplt_f32",
    ("xor", "i32", "i32"): "xor_i32",
    ("xor", "bool", "bool"): "xor_bool",
    ("cast", "bool", "i32"): "bool_to_i32",
    ("cast", "bool", "f32"): "bool_to_f32",
    ("cast", "i32", "bool"): "i32_to_bool",
    ("cast", "i32", "f32"): "i32_to_f32",
    ("cast", "f32", "bool"): "f32_to_bool",
    ("bitcast", "i32", "f32"): "bits_to_f32",
    ("bitcast", "f32", "i32"): "f32_to_bits",
    ("bitcast", "i32", "i32"): "identity",
    ("bitcast", "f32", "f32"): "identity",
    **{(op, "f32", "f32"): op for op in ("recip", "exp2", "log2", "sqrt", "sin")},
    **{("where", dtype, dtype): "where" for dtype in DTYPES},
    **{("cast", dtype, dtype): "cast_same" for dtype in DTYPES},
    **{("detach", dtype, dtype): "identity" for dtype in DTYPES},
}

# An i8 is an i32 that is known to be small, so the casts from it are those from i32.
I8_PRIMITIVES: dict[Signature, str] = {
    ("cast", "i32", "i8"): "i32_to_i8",
    ("cast", "i8", "i32"): "i8_to_i32",
    ("cast", "i8", "f32"): "i32_to_f32",
    ("cast", "i8", "bool"): "i32_to_bool",
    ("cast", "i8", "i8"): "cast_same",
    ("where", "i8", "i8"): "where",
    ("detach", "i8", "i8"): "identity",
}

# What a reader has to know about each primitive, for reports.
MEANINGS: dict[str, str] = {
    "add_i32": "i32 add wraps modulo 2^32",
    "mul_i32": "i32 mul wraps modulo 2^32",
    "max_i32": "i32 max is the greater signed value",
    "add_f32": "f32 add is rounded to binary32 each time, and never fused or reordered",
    "mul_f32": "f32 mul is rounded to binary32 each time, and never fused or reordered",
    "max_f32": "f32 max is NaN if either operand is NaN, and of two zeros is -0.0 only if both are",
    "cmplt_i32": "cmplt is a signed a < b",
    "cmplt_f32": "f32 cmplt is a < b, and false with a NaN",
    "xor_i32": "xor is bitwise",
    "xor_bool": "bool xor is true if its operands differ",
    "or": "bool add and max are or",
    "and": "bool mul is and",
    "cmplt_bool": "bool cmplt is (not a) and b",
    "shl_checked": "shl is a * 2^b modulo 2^32",
    "shl_masked": "shl is a * 2^(b AND 31) modulo 2^32",
    "div_trunc": "div rounds toward zero, and MIN div -1 is MIN",
    "mod_trunc": "mod has the sign of its first operand, and MIN mod -1 is 0",
    "div_floor": "div rounds down, x div 0 is -1, and MIN div -1 is MIN",
    "mod_floor": "mod has the sign of its divisor, x mod 0 is x, and MIN mod -1 is 0",
    "bool_to_i32": "a cast from bool gives 0 or 1",
    "bool_to_f32": "a cast from bool gives 0.0 or 1.0",
    "i32_to_bool": "a cast to bool is a != 0",
    "f32_to_bool": "a cast to bool is a != 0, so NaN is true and -0.0 is false",
    "i32_to_f32": "a cast from i32 to f32 rounds to nearest, ties to even",
    "f32_to_i32_checked": "a cast from f32 to i32 rounds toward zero",
    "f32_to_i32_clamped": "a cast from f32 to i32 rounds toward zero and clamps, and NaN gives 0",
    "i32_to_i8": "a cast to i8 keeps the low 8 bits, as a signed number",
    "i8_to_i32": "a cast from i8 keeps the number, and so its sign",
    "bits_to_f32": "bitcast keeps the 32 bits",
    "f32_to_bits": "bitcast keeps the 32 bits, except that every NaN becomes 2143289344",
    "recip": "recip is 1/a correctly rounded, and a zero gives the infinity of its sign",
    "where": "where evaluates both arms and gives the first if the condition holds",
    "cast_same": "a cast to the same dtype changes nothing",
    "identity": "detach, and bitcast to the same dtype, change nothing",
    **{op: f"{op} follows the language's formula bit for bit" for op in ("exp2", "log2", "sqrt", "sin")},
}
