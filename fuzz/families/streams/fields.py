"""Statements that take narrow elements out of words and put them in. They serve scalars and tensors alike."""

from fuzz.families.indexing import bounded, plus
from fuzz.families.movement import along, coordinates, flat, reduced, reshaped, spread
from fuzz.families.streams.elements import BLOCK_BIAS, EXPONENTS, WORD_BYTES, Element
from fuzz.families.writer import Index, Value, Writer, value_of
from oracle.literals import MIN

_F32_BIAS = 127
_FRACTION_BITS = 23


def shifted(w: Writer, word: Value, left: Index) -> Value:
    return word if left == 0 else w.op("shl", word, left)


def top_field(w: Writer, word: Value, bits: int, *, is_signed: bool) -> Value:
    """The highest `bits` bits. There is no right shift."""
    unit, half = 2 ** (32 - bits), 2 ** (bits - 1)
    if w.target.rounds_down:
        signed = w.op("div", word, unit)
        return signed if is_signed else w.op("mod", signed, 2 * half)
    # This div truncates, so it is given no negative number.
    is_negative = w.op("cmplt", word, 0)
    rest = w.op("div", w.op("where", is_negative, w.op("xor", word, MIN), word), unit)
    return w.op("where", is_negative, w.op("add", rest, -half if is_signed else half), rest)


def decoded(w: Writer, element: Element, word: Value) -> Value:
    """The narrow element at the top of a word. For a block type that is the mantissa."""
    field = top_field(w, word, element.bits, is_signed=element.is_signed)
    if element.dtype == "f32" and not element.block:
        return w.op("bitcast", w.op("shl", field, 16), dtype="f32")
    return field


def low_field(w: Writer, value: Value, bits: int) -> Value:
    """What stands for `value` in a word: the low bits of an integer, or the high ones of an f32."""
    if value.dtype == "f32":
        return top_field(w, w.op("bitcast", value, dtype="i32"), bits, is_signed=False)
    rest = w.op("mod", value, 2**bits)
    return rest if w.target.rounds_down else w.op("mod", w.op("add", rest, 2**bits), 2**bits)


def unsigned_byte(w: Writer, signed: Value) -> Value:
    return w.op("mod", w.op("add", signed, 256), 256)


def _power_of_two(w: Writer, biased: Value) -> Value:
    return w.op("bitcast", w.op("shl", biased, _FRACTION_BITS), dtype="f32")


def block_scale(w: Writer, exponent: Value) -> Value:
    if w.target.has("bitcast"):
        return _power_of_two(w, w.op("add", exponent, _F32_BIAS - BLOCK_BIAS))
    table = w.stack([2.0 ** (each - BLOCK_BIAS) for each in EXPONENTS])
    row = w.op("add", exponent, -EXPONENTS[0])
    if not exponent.shape:
        return w.emit("index", [table, value_of(bounded(w, row, len(EXPONENTS)))], "f32")
    # No op gathers, but the table rises: take the greatest entry that is not beyond the row.
    shape = (len(EXPONENTS), flat(w, row).shape[0])
    is_beyond = w.op("cmplt", along(w, row, 1, shape), coordinates(w, 0, shape))
    return reshaped(
        w, reduced(w, w.op("where", is_beyond, 0.0, along(w, table, 0, shape)), "max", [0]), row.shape
    )


def exponent_field(w: Writer, value: Value) -> Value:
    return top_field(w, w.op("shl", w.op("bitcast", value, dtype="i32"), 1), 8, is_signed=False)


def block_mantissa(w: Writer, value: Value, exponent: Value) -> Value:
    """Rounded down. The test is made at the value's own scale, where a tiny negative one is still below 0."""
    inverse = _power_of_two(w, w.op("add", w.op("mul", exponent, -1), BLOCK_BIAS + _F32_BIAS))
    truncated = w.op("cast", w.op("mul", value, inverse), dtype="i32")
    restored = w.op("mul", w.op("cast", truncated, dtype="f32"), block_scale(w, exponent))
    return w.op("where", w.op("cmplt", value, restored), w.op("add", truncated, -1), truncated)


def padded_cursor(w: Writer, cursor: Value) -> Value:
    """Rounded up to a whole word."""
    return w.op("mul", w.op("div", plus(w, cursor, WORD_BYTES - 1), WORD_BYTES), WORD_BYTES)


def split(w: Writer, words: Value, bits: int, word_bits: int = 32) -> Value:
    """For a vector of words: each field in turn, from the lowest, shifted to the top of a word."""
    shape = (words.shape[0], word_bits // bits)
    lefts = along(w, w.stack(range(32 - bits, 31 - word_bits, -bits)), 1, shape)
    return flat(w, w.op("shl", spread(w, words, (shape[0], 1), shape), lefts))


def joined(w: Writer, fields: Value, bits: int) -> Value:
    """The words that hold a vector of unsigned fields."""
    shape = (fields.shape[0] * bits // 32, 32 // bits)
    lefts = along(w, w.stack(range(0, 32, bits)), 1, shape)
    return reduced(w, w.op("shl", reshaped(w, fields, shape), lefts), "add", [1])
