import hashlib

import pytest

from oracle.check import read
from oracle.dialects import get_dialect
from oracle.features import features_in, week_of
from oracle.interpreter.run import own_outputs
from oracle.limits import Refused
from oracle.verdict import judge
from shrinker import count_statements, shrink, triggers

CLASSIC = get_dialect("classic")
BRACKET = get_dialect("bracket")
WEEK_1 = get_dialect("bracket", 1)


def program(text):
    return "".join(line.strip() + "\n" for line in text.split(";")).encode()


def chain(length):
    links = [
        f"%v{at} = {'xor' if at == length // 3 else 'add'} %v{at - 1} {at % 7}" for at in range(1, length)
    ]
    return program(";".join(["%v0 = add 1 1", *links, f"%t = assert %v{length - 1} -5"]))


def shrunk(source, fails, dialect=CLASSIC, **options):
    assert fails(source)
    result = shrink(source, dialect, lambda candidates: map(fails, candidates), **options)
    assert fails(result.source)
    return result


def has(*words):
    return lambda source: all(word.encode() in source for word in words)


def outputs(source, dialect=CLASSIC):
    return [item for array in own_outputs(read(source, dialect)).values() for item in array.tolist()]


ARITHMETIC = program("%x = add 20 3; %y = div %x 5; %z = mul %y 3; %t = assert %z 12")


def test_a_passing_program_gets_new_expected_values():
    assert shrunk(ARITHMETIC, has("div", "assert")).source == program("%a = div 0 1; %b = assert %a 0")


def test_a_failing_assert_keeps_its_near_miss():
    source = program(
        "%x = add 1.5 2.0; %v = stack 1.0 2.0 %x; %w = stack 1.0 2.0 3.5000002; %t = assert %v %w"
    )

    def is_one_ulp_off_at_the_end(text):
        graph = read(text, CLASSIC)
        left, right = ([item.literal for item in side.args] for side in graph.asserts[0][1].args)
        if len(left) < 2 or len(left) != len(right) or None in right or b"." not in text:
            return False
        return left[0] == right[0] and (not left[-1] or right[-1].bits - left[-1].bits == 1)

    assert shrunk(source, is_one_ulp_off_at_the_end).source.endswith(b"0.0 1e-45\n%c = assert %a %b\n")


def test_every_candidate_keeps_the_verdict_the_rule_and_the_week(conformance_cases):
    for name in ("classic", "bracket"):
        for case in conformance_cases("random", name)[::300]:
            source, dialect = case["source"].encode(), get_dialect(name, case["week"])
            seen = []

            def fails(text, seen=seen, source=source):
                seen.append(text)
                return len(text) * 3 >= len(source)

            shrunk(source, fails, dialect, should_stop=lambda seen=seen: len(seen) > 20)
            assert len({(judge(text, dialect).verdict, judge(text, dialect).rule) for text in seen}) == 1
            weeks = [week_of(features_in(text, dialect), dialect) for text in seen]
            assert max(weeks) == weeks[0]


def test_a_broken_bracket_test_keeps_its_fault_under_the_assert():
    source = program("%i = index [1 9] 0; %x = index [1 2 3] %i; %y = mul %x 3; %t = assert %y 6")
    result = shrunk(source, has(), WEEK_1)
    assert judge(result.source, WEEK_1).rule == "index-unproven"
    *_, fault, check = WEEK_1.parse(result.source.decode())
    assert (fault.op, check.op, check.operands[0]) == ("index", "assert", fault.name)
    assert result.statements <= 5 and result.calls <= 3


def test_rendered_programs_stay_free_of_faults():
    source = program(
        "%b = buffer 2 dtype=i32 slot=4 data=[9 3]; %v = shrink %b 1 shape=[]; %x = load %v;"
        "%y = div 7 %x; %s = store %v %y; %n = after %b %s"
    )
    result = shrunk(source, has("div", "load", "store"), command="render")
    assert len(outputs(result.source)) == 1 and b"slot=0" in result.source


def test_simplify_keeps_the_name_of_the_result():
    source = program("%p = param 3 dtype=i32; %x = add %p 4; %y = xor %x %x; %out = mul %y 9")
    result = shrunk(source, has("xor", "param"), command="simplify")
    assert result.source == program("%a = param 0 dtype=i32; %out = xor 0 %a")


def test_calls_are_inlined():
    source = program("%p = param 0 dtype=i32; %f = shl %p 2; %r = call %f 3 9; %t = assert %r 12")
    assert shrunk(source, has("shl", "assert")).statements == 2


def test_sugar_is_expanded_only_if_the_failure_is_inside_it():
    source = program("%x = fdiv 3.0 2.0; %t = assert %x 1.5")
    assert b"fdiv" not in shrunk(source, lambda text: "recip" in triggers(text, CLASSIC)).source
    assert shrunk(source, has("fdiv")).source == program("%a = fdiv 0.0 0.0")


def test_a_loop_is_peeled_down_to_the_iteration_that_matters():
    source = program(
        "%b = buffer 1 dtype=i32 slot=0 data=[1]; %v = shrink %b 0 shape=[]; %x = load %v; %r = range 9;"
        "%k = add %r 2; %y = mul %x %k; %s = store %v %y; %e = end %s %r; %n = after %b %e"
    )
    result = shrunk(source, lambda text: b"mul" in text and 3628800 in outputs(text), command="render")
    assert result.source.count(b"mul 362880 10") == 1 and b"range" not in result.source


def test_dimensions_go():
    source = program(
        "%b = buffer 6 [1 2 3 4 5 6] dtype=i32 slot=0; %x = load %b; %m = reshape %x [2 3];"
        "%p = permute %m [1 0]; %y = xor %p %p; %z = reduce %y op=add; %t = assert %z [0 0]"
    )
    assert shrunk(source, has("xor"), BRACKET).source == program("%a = xor 0 0; %b = assert %a 0")


def test_a_data_file_becomes_the_one_element_that_matters(tmp_path):
    contents = b"".join(number.to_bytes(4, "little") for number in range(5000))
    (tmp_path / "in.bin").write_bytes(contents)
    source = program(
        f"%b = buffer 5000 dtype=i32 slot=0 url=in.bin sha256={hashlib.sha256(contents).hexdigest()};"
        "%v = shrink %b 4321 shape=[]; %x = load %v; %t = assert %x 4321"
    )
    result = shrunk(source, has("load", "assert", "4321"), folder=tmp_path)
    assert result.source.startswith(b"%a = buffer 1 dtype=i32 slot=0 data=[4321]\n")


def test_an_over_budget_program_ends_at_the_edge():
    result = shrunk(chain(100), has(), WEEK_1)
    assert judge(result.source, WEEK_1).diagnostic.facts.startswith("100 nodes")


@pytest.mark.parametrize("dialect", [CLASSIC, BRACKET], ids=["classic", "bracket"])
@pytest.mark.parametrize("blemish", [b"+5", b"005", b"5\r", b"5 # \xff"])
def test_a_failure_that_hangs_on_spelling_keeps_it(dialect, blemish):
    source = chain(30).replace(b"%v11 5", b"%v11 " + blemish)
    result = shrunk(source, lambda text: blemish in text and b"assert" in text, dialect)
    assert judge(result.source, dialect).rule == judge(source, dialect).rule
    assert result.statements <= 2


@pytest.mark.parametrize("dialect", [CLASSIC, BRACKET], ids=["classic", "bracket"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_failure_that_hangs_on_a_byte_order_mark_keeps_it(dialect, encoding):
    mark = "\ufeff".encode(encoding)
    source = mark + chain(30).decode().encode(encoding)
    result = shrunk(source, lambda text: text.startswith(mark) and "xor".encode(encoding) in text, dialect)
    assert judge(result.source, dialect).rule == judge(source, dialect).rule
    assert result.statements <= 2


def test_a_utf16_file_whose_failure_hangs_on_spelling_alone_comes_back_as_utf8():
    source = chain(30).decode().replace("%v11 5", "%v11 005").encode("utf-16")
    result = shrunk(source, lambda text: b"005" in text.replace(b"\0", b""))
    assert b"\0" not in result.source
    assert result.statements <= 2


def test_any_bytes_shrink_when_there_is_no_command():
    assert shrunk(bytes(range(256)) * 4, lambda text: b"\xf0" in text, command=None).source.strip() == b"\xf0"


@pytest.mark.parametrize(
    ("source", "what"),
    [(b"%a = " + b"[" * 100_000 + b"]" * 100_000, "nested brackets"), (b"%a=1\n" * 500_001, "statements")],
    ids=["deep", "long"],
)
def test_a_text_past_a_limit_is_refused_before_any_test(source, what):
    with pytest.raises(Refused, match=what):
        shrink(source, BRACKET, lambda candidates: 1 // 0, command=None)


def test_the_callers_filter_comes_before_the_test():
    def fails(text):
        assert b"mul" in text
        return True

    assert shrunk(ARITHMETIC, fails, allowed=has("mul")).statements == 1


def test_a_stopped_shrink_keeps_its_best_so_far():
    progress = []
    result = shrunk(
        chain(200), has("xor"), on_progress=progress.append, should_stop=lambda: len(progress) > 2
    )
    assert (result.source, result.finished) == (progress[-1], False)
    sizes = [count_statements(text, CLASSIC) for text in progress]
    assert sizes == sorted(sizes, reverse=True) and sizes[-1] < 200


def test_an_eager_test_sees_no_text_twice_and_no_batch_too_long():
    batches = []

    def test(candidates):
        batches.append(candidates)
        return [b"xor" in text and text.count(b"add") > 3 for text in candidates]

    result = shrink(chain(40), CLASSIC, test, batch_size=2)
    texts = [text for batch in batches for text in batch]
    assert len(texts) == len(set(texts)) == result.calls
    assert max(map(len, batches)) == 2


def test_easy_edits_are_made_several_to_a_batch_and_end_where_single_ones_do():
    source = program("%v = stack 11 12 13 14 15 16 17 18; %w = stack 1 2 3 4 5 6 7 9; %t = assert %v %w")
    source += b"".join(b"%%u%d = assert %d 0\n" % (at, at + 5) for at in range(24))

    def batches_and_result(**sizes):
        batches = []

        def test(candidates):
            batches.append(candidates)
            return [text.count(b"assert") >= 25 for text in candidates]

        result = shrink(source, CLASSIC, test, **sizes)
        return len(batches), result.source

    (singly, plain), (together, same) = batches_and_result(batch_size=1), batches_and_result(least_batch=3)
    assert same == plain and 3 * together < singly


def test_a_failure_that_does_not_repeat_leaves_the_source_alone():
    assert shrink(ARITHMETIC, CLASSIC, lambda candidates: [False] * len(candidates)).source == ARITHMETIC


def test_a_long_program_takes_few_tests():
    result = shrunk(chain(2000), has("xor"))
    assert result.statements == 2 and result.calls < 40


def test_a_wide_stack_of_results_is_halved_before_its_items_are_tried_one_by_one():
    ops = ["xor" if at == 37 else "add" for at in range(64)]
    lines = [f"%p{at} = param {at} dtype=i32; %v{at} = {op} %p{at} 5" for at, op in enumerate(ops)]
    source = program(";".join([*lines, "%out = stack " + " ".join(f"%v{at}" for at in range(64))]))
    result = shrunk(source, has("xor"), command="simplify")
    assert result.statements == 1 and result.calls <= 25


@pytest.mark.parametrize(("faulty", "op"), [({"log2", "sqrt"}, "log2"), ({"sqrt"}, "sqrt")])
def test_sqrt_gives_way_to_the_op_in_its_formula_that_fails_too(faulty, op):
    source = b"%x=sqrt 4.0\n%t=assert %x 2.0\n"
    small = shrunk(source, lambda text: bool(faulty & triggers(text, BRACKET)), BRACKET).source
    assert triggers(small, BRACKET) == {op}


@pytest.mark.parametrize(
    "text",
    [
        "%b = buffer 2 dtype=i32 slot=0; %v = shrink %b 1 shape=[{}]; %x = load %v; %y = index %x 0",
        "%b = alloc {} dtype=i32; %x = load %b; %y = add %x %x; %z = reduce %y op=add; %t = assert %z true",
        "%x = expand 1 shape=[{}]; %y = mul %x %x; %t = assert %y 1.0",
    ],
)
def test_a_broken_program_with_a_vast_value_is_shrunk_without_making_that_value(text):
    vast = str(2**62 - 1)
    source = program(text.format(vast))
    result = shrink(source, CLASSIC, lambda texts: [vast.encode() in each for each in texts])
    assert result.finished and vast.encode() in result.source and len(result.source) <= len(source)


def test_a_failure_that_needs_a_high_slot_keeps_no_buffer_below_it():
    source = program(";".join(f"%b{slot} = buffer 1 dtype=i32 slot={slot}" for slot in range(12)))
    assert shrunk(source, has("slot=11")).statements == 1
