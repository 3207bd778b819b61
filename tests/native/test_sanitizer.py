import numpy as np

from fuzz.native import Kernel, SanitizerReport, sanitizer_message


def kernel(line, value):
    return Kernel(f"void kernel(int *b) {{\n  {line}\n}}\n", [np.array([[value]], np.int32)], 1)


def test_an_overflow_is_explained_with_its_line(strict_toolchain):
    message = "signed integer overflow: 2147483647 + 1 cannot be represented in type 'int'"
    expected = SanitizerReport("signed-integer-overflow", message, 2, "b[0] += 1;")
    assert sanitizer_message(strict_toolchain, kernel("b[0] += 1;", 2**31 - 1)) == expected


def test_a_read_out_of_range_is_explained_without_addresses(strict_toolchain):
    report = sanitizer_message(strict_toolchain, kernel("b[0] = b[b[0]];", 1), strict=True)
    assert (report.check, report.line_number) == ("heap-buffer-overflow", 2)
    assert "0x" not in report.message
    assert "/" not in report.message


def test_a_correct_kernel_has_no_report(strict_toolchain):
    assert sanitizer_message(strict_toolchain, kernel("b[0] += 1;", 1)) is None
