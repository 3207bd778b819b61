import numpy as np

from fuzz.generate.inputs import input_rows
from oracle.check import read
from oracle.dialects import get_dialect
from oracle.literals import MIN

GRAPH = read(
    b"%f = buffer 3 dtype=f32 slot=5 data=[1.5 2.5 3.5]\n%i = buffer 4 dtype=i32 slot=2\n%x = add 12345 1\n",
    get_dialect(),
)


def test_the_first_row_is_the_programs_own_data_in_slot_order():
    integers, floats = input_rows(GRAPH, seed=1)
    assert (integers[0].tolist(), floats[0].tolist()) == ([0, 0, 0, 0], [1.5, 2.5, 3.5])


def test_the_other_rows_hold_edge_values_and_neighbours_of_the_programs_literals():
    integers, floats = input_rows(GRAPH, seed=1)
    assert len(integers) == len(floats) > 32
    assert MIN in integers and -1 in integers
    assert np.isin([12344, 12345, 12346], integers).any()
    assert np.isnan(floats).any() and np.isinf(floats).any() and np.signbit(floats[floats == 0]).any()
