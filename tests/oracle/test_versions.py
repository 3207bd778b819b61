import numpy as np
import pytest

from oracle.check import read
from oracle.dialects import get_dialect
from oracle.flatten import flatten
from oracle.interpreter.versions import outputs_by_versions

BUFFERS = """
    %b = buffer 2 dtype=i32 slot=0; %c = buffer 2 dtype=i32 slot=1; %i = range 2
    %b0 = shrink %b 0 shape=[]; %c0 = shrink %c 0 shape=[]; %bi = shrink %b %i shape=[]
"""
ACCUMULATOR = """
    %n = load %b0; %r = range %n; %sum = load %c0; %more = add %sum %r
    %s = store %c0 %more; %e = end %s %r; %c1 = after %c %e
"""


def outputs(text, b=((1, 2),), c=((3, 4),)):
    flat = flatten(read((BUFFERS + text).replace(";", "\n").encode(), get_dialect()))
    found = outputs_by_versions(flat, [np.array(rows, np.int32) for rows in (b, c)], step_limit=1000)
    return found and [rows.tolist() for rows in found]


def test_a_load_sees_its_own_version_wherever_it_is_written():
    text = "%s = store %b0 9; %b1 = after %b %s; %x = load %b0; %t = store %c0 %x; %c1 = after %c %t"
    assert outputs(text) == [[[9, 2]], [[1, 4]]]


def test_a_loop_carries_its_version_for_as_many_trips_as_each_row_has():
    assert outputs(ACCUMULATOR, b=[[4, 0], [0, 0], [3, 0]], c=[[10, 0]] * 3)[1] == [[16, 0], [10, 0], [13, 0]]


def test_a_long_loop_has_no_answer():
    assert outputs(ACCUMULATOR, b=[[10**9, 0]]) is None


@pytest.mark.parametrize(
    "text",
    [
        "%ci = shrink %c %i shape=[]; %s = store %bi 0; %t = store %ci 0; %e = end %s %t %i;%n = after %b %e",
        "%w = store %c0 7; %s = store %bi 0; %e = end %s %w %i; %n = after %c %e; %m = after %c %w;"
        "%n1 = shrink %n 1 shape=[]; %t = store %n1 8; %k = after %n %t; %b1 = after %b %e;"
        "%x = load %k; %u = store %b1 %x; %b2 = after %b1 %u",
    ],
    ids=["a store off its buffer's chain", "a fork"],
)
def test_there_is_no_answer_where_the_versions_do_not_form_a_chain(text):
    assert outputs(text) is None
