import pytest

from fuzz.findings.triggers import spellings
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Recipe


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%a = add 007 -010", {"leading-zero"}),
        ("%a = add 0x1F 1\r", {"hex-literal", "carriage-return"}),
        *((f"%a = add {form} 1.0", {"float-form"}) for form in (".5", "-5.", "5e3", "1.5E3", "5.e-1")),
        ("%a = add 1.5e+20 1.0", {"exponent-sign"}),
        ("%a =\tadd 1 1 # 007", {"tab", "comment"}),
        ("# render\n%a01 = stack 1e-07 100.05 -0.0", set()),
        ("%b = buffer 1 dtype=i32 slot=0 url=01.bin sha256=01e5", set()),
    ],
)
def test_each_odd_spelling_is_named(text, expected):
    assert spellings(text.encode()) == expected


@pytest.mark.parametrize("dialect", ["classic", "bracket"])
def test_a_printed_program_has_none_but_the_sign_of_an_exponent(dialect):
    samples = draw_batch("spellings", Recipe(dialect), ["valid"] * 20)
    used = {name for each in samples if not each.is_respelled for name in spellings(each.source.data)}
    assert used == {"exponent-sign"}
