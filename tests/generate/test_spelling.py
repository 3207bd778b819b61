import re

import pytest

from fuzz.choices import seeded
from fuzz.generate.spelling import respell
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.dialects.bracket.grammar import has_name_against_word
from oracle.features import features_of, features_up_to
from oracle.interpreter.run import own_outputs
from oracle.literals import f32
from oracle.verdict import judge


def meaning(judgement):
    """All that a compiler can be asked about a program, without its names."""
    graph = judgement.graph
    asserts = [name for name, _ in graph.asserts]
    outputs = own_outputs(graph) if judgement.verdict == "pass" else {}
    return (
        judgement.verdict,
        judgement.failed and asserts.index(judgement.failed),
        len(asserts),
        {slot: buffer.tobytes() for slot, buffer in outputs.items()},
    )


def judged_cases(conformance_cases, name, step):
    for case in conformance_cases("random", name)[::step]:
        if case["verdict"] == "assert_fail" or (case["verdict"] == "pass" and case.get("outputs")):
            dialect = get_dialect(name, case["week"])
            yield case["id"], dialect, judge(case["source"], dialect)


def spellings(name, source, count=300, **options):
    dialect = get_dialect(name)
    program = dialect.parse(source)
    return [respell(seeded(seed), program, dialect, **options) for seed in range(count)]


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_a_respelt_program_keeps_its_meaning_and_its_features(conformance_cases, name):
    for seed, dialect, before in judged_cases(conformance_cases, name, 17):
        data = respell(seeded(seed), before.graph.program, dialect)
        after = judge(data, dialect)
        assert after.graph, (after.diagnostic, data)
        assert meaning(after) == meaning(before), data
        assert features_of(after.graph) == features_of(before.graph), data


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_disputed_spellings_and_granted_features_keep_the_meaning_too(conformance_cases, name):
    for seed, dialect, before in judged_cases(conformance_cases, name, 23):
        granted = features_up_to(dialect, 1)
        data = respell(seeded(seed), before.graph.program, dialect, disputed=True, features=granted)
        after = judge(data, dialect)
        assert after.graph, (after.diagnostic, data)
        assert meaning(after) == meaning(before), data
        assert features_of(after.graph) <= features_of(before.graph) | {"const", "stack"}, data


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_every_spelling_of_a_float_has_the_same_bits(name):
    values = [
        f32(float(text))
        for text in ["0.5", "5", "-0.0", "0.1", "1e-45", "3.4028235e38", "-inf", "16777216", "1e-20"]
    ]
    for data in spellings(name, "%out = stack " + " ".join(map(str, values))):
        graph = judge(data, get_dialect(name)).graph
        assert [node.literal for node in graph.names["out"].args] == values, data


SOURCES = {
    "classic": "%a = const 0.5\n%b = buffer 1 dtype=i32 slot=0 data=[0]\n%c = add %a 5.0\n%t = assert %c 5.5",
    "bracket": "%a = 0\n%b = stack %a 26\n%c = index %b 1\n%t = assert %c 26",
}
FIRM = {
    "classic": [rb"\r\n", rb"\t", rb"#.*\xc3", rb"\s\.5", rb"[eE][-+]\d", rb"\[-0", rb"slot=0+\s+dtype"],
    "bracket": [rb"\r\n", rb"0x0*1[aA]", rb"index%", rb"\[%", rb"=.*=.*=", rb"=\s*%\w+\n", rb"\s0+26"],
}
DISPUTED = [rb"\A\xef\xbb\xbf", rb"\A\xff\xfe", rb"data=0", rb"add%a"]


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_unusual_spellings_are_reached_and_none_is_a_header_for_the_grader(name):
    texts = spellings(name, SOURCES[name])
    assert [form for form in FIRM[name] if not any(re.search(form, text) for text in texts)] == []
    assert not any(re.search(rb"#\s*(render|simplify|time|max_bytes|expect)", text) for text in texts)


def test_disputed_classic_spellings_come_only_on_request():
    for disputed in (False, True):
        texts = spellings("classic", SOURCES["classic"], disputed=disputed)
        seen = [any(re.search(form, text) for text in texts) for form in DISPUTED]
        assert seen == [disputed] * len(seen)


def test_an_alias_follows_the_assert_only_on_request():
    for disputed in (False, True):
        texts = spellings("bracket", SOURCES["bracket"], disputed=disputed)
        last_ops = {get_dialect("bracket").parse(text.decode())[-1].op for text in texts}
        assert ("alias" in last_ops) == disputed


def test_few_bracket_files_have_a_name_against_a_word():
    texts = spellings("bracket", SOURCES["bracket"])
    assert 0 < sum(has_name_against_word(text.decode()) for text in texts) < 20
