import numpy as np
import pytest

from fuzz.native import Kernel, harness_source, run_as_grader


def test_row_zero_comes_back_bit_for_bit(toolchain):
    floats = np.array([[0x7FA00001, 0x80000000] * 6] * 2, np.uint32).view(np.float32)
    integers = np.array([[-(2**31), 1], [0, 0]], np.int32)
    inputs = [floats, integers, np.array([[True, False]] * 2), np.zeros((2, 0), np.float32)]
    source = "void kernel(float *a, int *b, _Bool *c, float *d) { b[1] = -7; ((char *)c)[1] = 2; }"
    run = run_as_grader(toolchain, Kernel(source, inputs, 2))
    assert run.outputs[0].tobytes() == floats[0].tobytes()
    assert [output.tolist() for output in run.outputs[1:]] == [[[-(2**31), -7]], [[1, 2]], [[]]]


def test_a_kernel_without_buffers_passes(toolchain):
    assert run_as_grader(toolchain, Kernel("void kernel(void) {}", [], 1)).failure is None


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("b[0] <<= 31;", "trap"),
        ('printf("x");', "stdout"),
        ("exit(0);", "crash"),
        ("oops", "build"),
        ("for (volatile int x = 0; !x;) {}", "hang"),
    ],
)
def test_each_failure_has_its_kind(toolchain, body, kind):
    source = f"#include <stdio.h>\n#include <stdlib.h>\nvoid kernel(int *b) {{ {body} }}"
    kernel = Kernel(source, [np.array([[5]], np.int32)], 1)
    assert run_as_grader(toolchain, kernel, 0.1 if kind == "hang" else 10).failure.kind == kind


def test_the_harness_shows_floats_as_numbers():
    assert "/* 1.5 nan */" in harness_source(Kernel("", [np.array([[1.5, np.nan]], np.float32)], 1))
