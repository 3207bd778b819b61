from oracle.dialects import get_dialect
from oracle.literals import MAX, i32
from shrinker import count_statements
from shrinker.size import literal_cost, size_of


def test_a_list_counts_only_where_it_is_a_node():
    assert count_statements(b"%x = expand 1 [2] %t = assert %x [1 1]", get_dialect("bracket")) == 3


def test_text_that_does_not_parse_counts_by_lines_of_code():
    assert count_statements(b"# note\n\n%a = what\n\xff\n", get_dialect("classic")) == 2


def test_small_numbers_come_before_edge_values_and_those_before_arbitrary_ones():
    costs = [literal_cost(i32(number)) for number in (0, 1, -1, 2, MAX, 123456)]
    assert costs == sorted(set(costs))


def test_a_simpler_operand_counts_whatever_the_assert_then_expects():
    texts = ("%x = mod -1 65536\n%t = assert %x 65535", "%x = mod -36 65536\n%t = assert %x 65500")
    simpler, other = (size_of(get_dialect("classic").parse(text)) for text in texts)
    assert simpler < other
