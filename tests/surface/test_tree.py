import pytest

from fuzz.surface.names import cut_out, flattened, nested, pruned, with_unique_names
from fuzz.surface.traits import count_ops, official_form, surface_triggers
from fuzz.surface.tree import Unreadable, read, write


def rewritten(change, text):
    return write(change(read(text.encode()))).decode().strip().replace("\n", "; ")


@pytest.mark.parametrize(
    "text",
    [
        "%a = 1",
        "%a = nothing",
        "%m = after %m (store (index %m 0) -7) slot=0 axes=[0 1]",
        "%a = { %b = [[1.5 nan] [true %c]] %d = add %b (f) }",
    ],
)
def test_a_plain_text_is_written_as_it_was_read(text):
    assert write(read(text.encode())) == f"{text}\n".encode()


def test_commas_comments_line_ends_and_a_byte_order_mark_change_nothing():
    assert read(b"\xef\xbb\xbf%a\r\n = add [1, 2], # ) ]\r\n(neg 3)") == read(b"%a = add [1 2] (neg 3)")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"", "line 1: expected a binding, and found the end"),
        (b"%a = 1\n%b = (add 1", "line 2: expected ), and found the end"),
        (b"%a = (1 2)", "expected an op"),
        (b"%a = [1 }", "expected ]"),
        (b"%a = 1 2", "expected a binding"),
        (b"%a = " + b"[" * 5000, "levels of nesting"),
        (b"%a = \xff", "not UTF-8"),
    ],
)
def test_a_text_outside_the_grammar_is_refused_with_its_line(text, complaint):
    with pytest.raises(Unreadable, match=complaint.replace(")", r"\)")):
        read(text)


def test_a_name_that_shadows_another_gets_one_of_its_own():
    unique = rewritten(with_unique_names, "%x = 1 %y = { %x = add %x 1 %z = %x } %t = f %x %y")
    assert unique == "%v0 = 1; %v1 = { %v2 = add %v0 1 %v3 = %v2 }; %v4 = f %v0 %v1"


def test_nesting_undoes_flattening():
    text = "%a = f 1; %t = g (h %a [(k 2)]) %a"
    assert (
        rewritten(flattened, text.replace(";", "")) == "%a = f 1; %v0 = k 2; %v1 = h %a [%v0]; %t = g %v1 %a"
    )
    assert rewritten(lambda file: nested(flattened(file)), text.replace(";", "")) == text


def test_a_term_is_cut_out_with_what_it_uses_and_with_the_effects_that_are_kept():
    text = "%a = 1 %b = 2 %e = poke %b %t = f (g %a) %b"
    assert rewritten(lambda file: cut_out(file, (3, 0, 0)), text) == "%a = 1; %t = g %a"
    assert rewritten(lambda file: pruned(file, {"e"}), text).count(";") == 3


def test_a_test_is_measured_by_its_ops():
    text = b"%x = 1 %t = assert { %x = max nan (f 2) } 3 # why"
    assert (count_ops(text), surface_triggers(text)) == (
        3,
        {"max", "f", "nan", "block", "name-reused", "comment"},
    )


@pytest.mark.parametrize(
    ("text", "form", "is_sure"),
    [
        (b"%t = assert (add 1 1) 2", "nested terms", True),
        (b"%t = assert { %a = 1 } 1", "a block", True),
        (b"%a = add 1 1\n# CONTENTS: 2", "a # CONTENTS: comment", True),
        (b"%a = [1, 2]", "commas between values", False),
        (b"%m = extern [4] slot=0 dtype=i32", "the op extern", False),
        (b"%i = range 4 slot=0", "a range with a slot", False),
        (b"%a = [1 2] # (add 1, 2)", None, True),
        (b"%t = assert (1) 1", None, True),
    ],
)
def test_the_official_forms_are_told_from_ours(text, form, is_sure):
    assert official_form(text, may_be_a_slip=False) == form
    assert official_form(text, may_be_a_slip=True) == (form if is_sure else None)
