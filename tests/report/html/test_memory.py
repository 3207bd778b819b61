import pytest

import corpus
from fuzz.report.html.cells import Scene, Span, draw
from fuzz.report.html.memory import scenes_of

LOADS = "%a = buffer 2 dtype=i32 slot=0; %b = buffer 2 dtype=i32 slot=1; %x = load %b; %s = store %a %x"


def extents(scene):
    return [(span.style, span.first, span.last) for span in scene.spans]


def rows(scene):
    return {name: [text_of(cell) for cell in range(scene.size)] for name, text_of in scene.rows.items()}


def test_a_wrong_cell_is_shown_with_the_oracles_values_and_nested_offsets_added():
    (scene,) = scenes_of(corpus.regressions().get("wrong-output-11a346"))
    assert rows(scene) == {"before": ["0", "1"], "expected": ["0", "1"], "actual": ["0", "0"]}
    assert (scene.wrong, extents(scene)) == (1, [("load", 1, 1), ("store", 1, 1)])


def test_a_store_in_a_loop_covers_the_cells_it_reaches_and_the_memory_read_is_shown_too(save):
    program = (
        "%a = buffer 4 dtype=i32 slot=3 data=[5 5 5 5]; %t = alloc 2 dtype=i32; %u = shrink %t 1 shape=[]; "
        "%x = load %u; %i = range 3; %v = shrink %a %i shape=[]; %s = store %v %x; %e = end %s %i; "
        "%n = after %a %e"
    )
    written, read = scenes_of(save(program, summary="slot 3, element 1: expected 0", actual="7"))
    assert rows(written) == {"before": list("5555"), "expected": list("0005"), "actual": list("07??")}
    assert extents(written) == [("store", 0, 2)]
    assert (rows(read), extents(read)) == ({"before": ["0", "0"]}, [("load", 1, 1)])


def test_a_view_is_drawn_against_its_parent_at_both_ends_of_its_interval(save):
    parent = "%a = buffer 9 dtype=i32 slot=0; %p = shrink %a 2 shape=[4]"
    (scene,) = scenes_of(save(f"{parent}; %i = range 4; %v = shrink %p %i shape=[2]"))
    assert (scene.size, extents(scene)) == (4, [("view", 0, 1), ("outside", 3, 4)])


def test_a_view_that_was_wrongly_refused_is_shown_to_fit(save):
    program = "%a = buffer 4 dtype=i32 slot=0; %v = shrink %a 2 shape=[2]"
    (scene,) = scenes_of(save(program, signature="run/wrong-verdict/pass->invalid"))
    assert extents(scene) == [("view", 2, 3)]


def test_a_broken_ordering_names_the_version_of_each_access():
    (scene,) = scenes_of(corpus.regressions().get("wrong-verdict-7ae471"))
    labels = ["%c stores to %a via %b", "%f loads %d via %e", "%i loads %a via %h"]
    assert [span.label for span in scene.spans] == labels


@pytest.mark.parametrize(
    ("said", "start", "cell"),
    [
        ("READ of size 4, 0 bytes to the right of 8-byte region", "%b", 2),
        ("READ of size 4, 4 bytes before 8-byte region", "%b", -1),
        ("WRITE of size 4, 4 bytes after 8-byte region", "%a", 3),
        ("index 2 out of bounds for type 'int32_t[2]'", "An array", 2),
    ],
)
def test_a_stray_access_is_placed_by_the_sanitizers_words(save, said, start, cell):
    (scene,) = scenes_of(save(f"{LOADS}; %n = after %a %s", summary=f"undefined behaviour: {said}"))
    assert scene.caption.startswith(start)
    assert extents(scene)[0] == ("outside", cell, cell)


@pytest.mark.parametrize(
    "program",
    [
        "%a = = =",
        "%t = assert 1 2",
        "%a = buffer 1 dtype=f32 slot=0; %b = stack 1.5; %c = store %a %b; %d = after %a %c",
        "%a = buffer 60000000 dtype=i32 slot=0",
        "%a = buffer 2 dtype=i32 slot=1",
    ],
)
def test_there_is_no_picture_where_it_would_say_nothing_or_cost_much(save, program):
    assert scenes_of(save(program, summary="slot 0, element 0: expected 1")) == []


def test_a_long_buffer_is_drawn_as_a_few_cells_that_include_the_wrong_one():
    spans = [Span(f"store {at}", 40 * at, 40 * at + 9, "store") for at in range(100)]
    drawing = draw(Scene("", 4096, spans, {"actual": lambda cell: "0.5"}, wrong=3005))
    assert len(drawing.boxes) <= 13 and drawing.width < 500 and drawing.height < 260
    assert {"0", "3005", "4095", "store 75", "and 95 more"} <= {label.text for label in drawing.labels}
    assert all(0 <= box.x <= box.x + box.width <= drawing.width for box in drawing.boxes)
