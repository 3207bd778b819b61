"""The manual's worked examples, through the model and through every form."""

import numpy as np
import pytest

from fuzz.families.streams import (
    FORMS,
    Buffer,
    Descriptor,
    Kernel,
    Refusal,
    SparseStream,
    Stream,
    bind,
    compress,
    expect,
    lower,
    pack,
    unpack,
    visited,
)
from oracle.interpreter.arrays import bits_of

ROLLED = [form for form in FORMS if form != "unrolled"]
SPARSE_WORDS = [0x00100003, 0x00000000, 0x00030201, 0x00000111, 0x80000000, 0x07060504]
BLOCK = [1, -1, 0.5, 3, -0.01, 0.01, 0, 2.75]


def stream(name, element, length, vector, descriptor=None):
    return Stream(Buffer(name, element, length), element, vector, descriptor)


def copying(source, element, steps=1):
    return Kernel(steps, [(stream("y", element, steps * source.vector, source.vector), source.pop())])


@pytest.fixture
def results(interpret, dialect):
    """The model's results, once every form has been seen to give them."""

    def run(binding, forms=FORMS, week=6):
        modelled = expect(binding, dialect)
        for form in forms:
            buffers = interpret(lower(binding, dialect, week, form), dialect)
            for name, words in modelled.items():
                assert bits_of(buffers[name]).tolist() == bits_of(words).tolist(), form
        return modelled

    return run


def test_a_plain_stream_has_as_many_pops_as_vectors():
    source = stream("a", "int16", 1024, 32)
    assert visited(source.walk) == list(range(32))
    with pytest.raises(Refusal, match="33 pops are more than the 32 positions of a"):
        copying(source, "int16", steps=33)


def test_steps_count_vectors_and_not_elements(results):
    source = stream("a", "int16", 256, 32, Descriptor((2, 4), (2, 2), (2, 1)))
    binding = bind(copying(source, "int32", steps=8), a=pack("int16", range(256)))
    assert results(binding, ("nested", "tensor"))["y"].tolist() == list(range(256))


@pytest.mark.parametrize(
    ("descriptor", "vectors"),
    [
        (Descriptor((3, 1), (2, 3)), [0, 3, 1, 4, 2, 5]),
        (Descriptor((2, 0), (3, 1)), [0, 1, 2, 0, 1, 2]),
        (Descriptor((3, 1), (2, 0)), [0, 0, 1, 1, 2, 2]),
        (Descriptor((2, 3), (3, -1), base=2), [2, 1, 0, 5, 4, 3]),
        (Descriptor((1, 2**40), (6, 1)), [0, 1, 2, 3, 4, 5]),
    ],
)
def test_the_last_pair_is_innermost_and_steps_may_be_zero_or_negative(results, descriptor, vectors):
    assert visited(descriptor) == vectors
    binding = bind(copying(stream("a", "int32", 6, 1, descriptor), "int32", steps=6), a=range(6))
    assert results(binding)["y"].tolist() == vectors


def test_a_descriptor_above_rank_3_is_flattened(results):
    source = stream("a", "int32", 48, 1, Descriptor((2, 4), (2, 0), (6, 8), (4, 1)))
    popped = results(bind(copying(source, "int32", steps=96), a=range(48)), ROLLED)
    assert popped["y"].tolist()[:6] == [0, 1, 2, 3, 8, 9]
    assert popped["cursors"].tolist() == [96, 96]


def test_of_two_pushes_to_one_place_the_later_wins(results):
    source, sink = stream("a", "int32", 2, 1), stream("y", "int32", 2, 1, Descriptor((2, 0)))
    in_one_step = Kernel(1, [(sink, source.pop(0)), (sink, source.pop(1))])
    for kernel in (in_one_step, Kernel(2, [(sink, source.pop())])):
        assert results(bind(kernel, a=[7, 8], y=[-1, -1]))["y"].tolist() == [8, -1]


def test_a_pop_past_the_end_is_refused():
    with pytest.raises(Refusal, match="steps: 7 pops"):
        copying(stream("a", "int32", 8, 1, Descriptor((3, 1), (2, 3))), "int32", steps=7)


@pytest.mark.parametrize(
    ("element", "values"),
    [
        ("int8", [1, 2, -1, -128]),
        ("uint8", [1, 2, 255, 128]),
        ("int16", [513, -32513]),
        ("uint16", [513, 33023]),
    ],
)
def test_narrow_integers_are_packed_little_endian(results, element, values):
    assert unpack(element, [0x80FF0201]).tolist() == values
    narrow, wide = (stream("a", each, len(values), len(values)) for each in (element, "int32"))
    assert results(bind(copying(narrow, "int32"), a=[0x80FF0201]))["y"].tolist() == values
    assert results(bind(copying(wide, element), a=values))["y"].view(np.uint32).tolist() == [0x80FF0201]


def test_bfloat16_is_the_upper_half_of_an_f32(results):
    widened = bind(copying(stream("a", "bfloat16", 2, 2), "float32"), a=[0xC0203F80])
    assert results(widened)["y"].tolist() == [1.0, -2.5]
    narrowed = bind(copying(stream("a", "float32", 2, 2), "bfloat16"), a=[1.0077, np.nan])
    assert results(narrowed)["y"].tolist() == [0x7FC03F80]
    with pytest.raises(Refusal, match="week: this kernel needs bitcast, which comes in week 6"):
        lower(widened, week=5)


def test_two_sparse_chunks_expand_to_128_bytes_and_advance_24(results):
    source = SparseStream(Buffer("a", "int8", 24), "int8", 128)
    outputs = results(bind(copying(source, "int32"), a=SPARSE_WORDS), ("nested", "tensor"))
    present = np.flatnonzero(outputs["y"])
    assert present.tolist() == [0, 1, 20, 64, 68, 72, 127]
    assert outputs["y"][present].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert outputs["cursors"][0] == 24
    assert compress("int8", outputs["y"]).view(np.uint32).tolist() == SPARSE_WORDS


def test_mask_bits_count_bytes_even_for_16_bit_elements(results):
    source = SparseStream(Buffer("a", "uint16", 6), "uint16", 4, width=8)
    assert results(bind(copying(source, "int32"), a=[0b110010, 0, 0x030201]))["y"].tolist() == [
        256,
        0,
        770,
        0,
    ]


def test_a_block_takes_the_largest_exponent_and_rounds_down(results):
    words = pack("block8", BLOCK * 4)
    assert words.view(np.uint8)[0] == 128
    assert words.view(np.int8)[1:9].tolist() == [32, -32, 16, 96, -1, 0, 0, 88]
    assert unpack("block8", words).tolist()[:8] == [1, -1, 0.5, 3, -0.03125, 0, 0, 2.75]
    assert pack("block8", BLOCK * 8).nbytes == 72
    encoding = bind(copying(stream("a", "float32", 32, 32), "block8"), a=BLOCK * 4)
    assert results(encoding, ROLLED)["y"].tolist() == words.tolist()


def test_a_tiny_negative_number_beside_a_huge_one_still_rounds_down(results):
    encoding = bind(copying(stream("a", "float32", 64, 64), "block16"), a=[1e38, -1e-45, -0.0, -1e38] * 16)
    assert results(encoding, ("counter", "tensor"))["y"].view(np.int8)[1:5].tolist() == [75, -1, 0, -76]


@pytest.mark.parametrize("week", [5, 6])
def test_blocks_decode_exactly_at_the_ends_of_the_range_with_or_without_bitcast(results, week):
    exponents, mantissas = (7, 128, 253, 133), [1, -128, 127, 0] * 4
    data = np.array([[exponent, *mantissas] for exponent in exponents]).astype(np.uint8)
    binding = bind(copying(stream("a", "block16", 64, 64), "float32"), a=data.ravel().view("<i4"))
    wanted = [m * 2.0 ** (exponent - 133) for exponent in exponents for m in mantissas]
    assert results(binding, ("cursor", "tensor"), week)["y"].tolist() == wanted


def test_blocks_of_both_sizes_meet_in_one_body(results):
    a, b, sink = stream("a", "block8", 64, 64), stream("b", "block16", 64, 64), stream("y", "float32", 64, 64)
    values = np.arange(64) - 20
    binding = bind(
        Kernel(1, [(sink, a.pop() + b.pop())]), a=pack("block8", values), b=pack("block16", values)
    )
    assert results(binding, ("nested",))["y"].tolist() == (2 * values).tolist()


A, Y = stream("a", "int8", 8, 4), stream("y", "int8", 8, 4)


@pytest.mark.parametrize(
    ("argument", "attempt"),
    [
        ("element", lambda: Buffer("a", "int4", 8)),
        ("length", lambda: Buffer("a", "block8", 12)),
        ("pushes", lambda: Kernel(1, [(SparseStream(A.buffer, "int8", 4), 0)])),
        ("width", lambda: SparseStream(A.buffer, "int8", 4, width=12)),
        ("vector", lambda: Kernel(1, [(stream("y", "int8", 8, 8), A.pop())])),
        ("y", lambda: Kernel(1, [(Y, A.pop().cast("f32"))])),
        ("y", lambda: Kernel(1, [(Y, Y.pop())])),
        ("a", lambda: bind(Kernel(1, [(Y, A.pop())]))),
        ("a", lambda: bind(Kernel(1, [(Y, A.pop())]), a=range(8))),
        ("a", lambda: bind(Kernel(1, [(Y, A.pop())]), a=[0, 2**32])),
        ("values", lambda: pack("int8", [128])),
        ("values", lambda: compress("int8", [1, 1, 1, 0])),
        ("y", lambda: expect(bind(Kernel(1, [(stream("y", "block8", 32, 32), np.inf)])))),
    ],
)
def test_other_bad_input_is_refused_by_name(argument, attempt):
    with pytest.raises(Refusal) as refusal:
        attempt()
    assert refusal.value.argument == argument
