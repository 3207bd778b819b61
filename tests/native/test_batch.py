import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

from fuzz.native import Kernel, Toolchain, run_as_grader, run_batch

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("math", "stdint", "stdio", "stdlib", "string"))
OURS = re.compile("driver|table")


def kernel(body, top="", headers=HEADERS, values=(0, 1, 2)):
    source = f"{headers}{top}\nvoid kernel(int32_t *b) {{ {body} }}\n"
    return Kernel(source, [np.array(values, np.int32).reshape(-1, 1)], len(values))


def results(runs):
    return [run.failure.kind if run.failure else run.outputs[0].ravel().tolist() for run in runs]


@pytest.fixture
def builds(monkeypatch):
    """The number of C files in each real build of kernels."""
    counts = []
    compile_for_real = Toolchain.compile

    def counting(self, arguments, *more):
        if units := sum(argument.endswith(".c") and not OURS.search(argument) for argument in arguments):
            counts.append(units)
        return compile_for_real(self, arguments, *more)

    monkeypatch.setattr(Toolchain, "compile", counting)
    return counts


def test_buffers_move_as_raw_bits(toolchain):
    floats = np.array([[0x7FA00001, 0x80000000], [1, 0xFFC12345]], np.uint32).view(np.float32)
    flags = np.broadcast_to(np.array([True, False, True]), (2, 3))
    source = "void kernel(_Bool *a, int *empty, float *b) { *(char *)a = 2; }"
    (run,) = run_batch(toolchain, [Kernel(source, [flags, np.zeros((2, 0), np.int32), floats], 2)])
    assert run.outputs[0].tolist() == [[2, 0, 1]] * 2
    assert run.outputs[1].shape == (2, 0)
    assert (run.outputs[2].dtype, run.outputs[2].tobytes()) == (np.float32, floats.tobytes())


def test_a_kernel_may_have_no_buffers_or_hundreds(toolchain):
    parameters = ", ".join(f"int *b{index}" for index in range(300))
    inputs = [np.full((1, 1), index, np.int32) for index in range(300)]
    many = Kernel(f"void kernel({parameters}) {{ *b0 = *b299 + *b7; }}", inputs, 1)
    none, run = run_batch(toolchain, [Kernel("void kernel(void) {}", [], 3), many])
    assert (none.outputs, none.failure, run.outputs[0].item()) == ([], None, 306)


def test_kernels_with_the_same_names_share_one_translation_unit(toolchain, builds):
    top = """
#pragma STDC FP_CONTRACT OFF
#define STEP {0}
#define INLINE static inline
#ifndef ONCE
#define ONCE {0}
#endif
typedef struct pair {{ int first, second; }} pair;
typedef int (*action)(int);
union bits {{ float f; int i; }};
enum colour {{ RED = {0}, GREEN }};
static const int table[2] = {{1, {0}}}, *last = &table[1];
int scratch[{0}] __attribute__((aligned(16)));
int plain = 1, *pointer = &plain;
int helper(int);
INLINE int twice(int x) {{ return 2 * x; }}
__attribute__((noinline)) int helper(int x) {{ return twice(x) + STEP; }}
"""
    body = "pair p = {RED, *last}; action f = helper; b[0] = f(b[0]) + p.first + p.second + ONCE;"
    runs = run_batch(toolchain, [kernel(body, top.format(step)) for step in (1, 10)])
    assert results(runs) == [[4, 6, 8], [40, 42, 44]]
    assert builds == [1]


def test_helpers_made_by_macros_still_work(toolchain):
    top = "#define MAKE(name, n) int add_##name(int x) {{ return x + n; }}\nMAKE(some, {})"
    runs = run_batch(toolchain, [kernel("b[0] = add_some(b[0]);", top.format(n)) for n in (1, 5)])
    assert results(runs) == [[1, 2, 3], [5, 6, 7]]


def test_a_kernel_borrows_nothing_from_its_neighbours(toolchain):
    lender = kernel("b[0] = helper();", "#define TEN 10\ntypedef int word;\nint helper(void) { return TEN; }")
    borrowers = [kernel(body) for body in ("b[0] = TEN;", "word w = 1;", "b[0] = helper();")]
    runs = run_batch(toolchain, [lender, *borrowers, kernel("", headers=""), kernel("b[0] = 1;")])
    assert results(runs) == [[10] * 3, "build", "build", "build", "build", [1] * 3]
    assert runs[1].failure.message.startswith("kernel.c:7:")
    assert "uirfuzz" not in runs[3].failure.message


def test_a_macro_of_a_header_is_restored_for_the_next_kernel(toolchain):
    redefines = kernel("b[0] = INT32_MAX;", "#undef INT32_MAX\n#define INT32_MAX 1")
    runs = run_batch(toolchain, [redefines, kernel("b[0] = INT32_MAX;")])
    assert results(runs) == [[1] * 3, [2**31 - 1] * 3]


def test_what_does_not_build_alone_does_not_build_in_a_batch(toolchain):
    clashes = [kernel("", "static int div(int a) { return a; }") for _ in range(2)]
    broken = [kernel("{"), kernel("", "int main(void) { return 0; }"), kernel("", "static")]
    runs = run_batch(toolchain, [*clashes, *broken, kernel("")])
    assert results(runs) == ["build"] * 5 + [[0, 1, 2]]


@pytest.mark.parametrize(
    ("misdeed", "kind"),
    [
        ("b[0] += INT32_MAX;", "trap"),
        ("abort();", "crash"),
        ("exit(0);", "crash"),
        ("for (volatile int x = 0; !x;) {}", "hang"),
        ('printf("x");', "stdout"),
        ('for (;;) puts("x");', "stdout"),
    ],
)
def test_a_failure_is_pinned_on_its_kernel_and_row(toolchain, misdeed, kind):
    good = kernel('b[0] += 5; fputs("noise", stderr);')
    bad = kernel(f"if (b[0] == 1) {{ {misdeed} }} b[0] = 7;")
    runs = run_batch(toolchain, [good, bad, good], seconds=1 if kind == "hang" else 10)
    assert results(runs) == [[5, 6, 7], kind, [5, 6, 7]]
    assert (runs[1].failure.row, runs[1].outputs[0][0, 0]) == (1, 7)


def test_a_kernel_that_eats_memory_is_stopped(toolchain, monkeypatch):
    monkeypatch.setattr("fuzz.native.driver.MEMORY_BYTES", 32 << 20)
    body = "volatile char *p = malloc(100 << 20); for (int i = 0;; i = (i + 4096) % (100 << 20)) p[i] = 1;"
    assert results(run_batch(toolchain, [kernel(body), kernel("")], seconds=10)) == ["memory", [0, 1, 2]]


def test_isolated_rows_do_not_share_static_variables(toolchain):
    counter = kernel("static int calls; b[0] = ++calls;")
    assert results(run_batch(toolchain, [counter])) == [[1, 2, 3]]
    assert results(run_batch(toolchain, [counter], isolate_rows=True)) == [[1, 1, 1]]


def test_the_strict_build_sees_what_the_grader_cannot(strict_toolchain):
    masked = kernel("int32_t x = b[b[0]]; b[0] = b[0] < 1 ? x : 0;")
    uninitialised = kernel("int32_t t[4]; b[0] = t[b[0]];")
    inlined = kernel("b[0] = next(b[0]);", "inline int next(int x) { return x + 1; }")
    runs = run_batch(strict_toolchain, [masked, uninitialised, inlined], strict=True, seconds=10)
    assert (runs[0].failure.kind, runs[0].failure.row) == ("sanitizer", 1)
    assert "heap-buffer-overflow: READ of size 4" in runs[0].failure.message
    assert runs[1].outputs[0].tobytes() in (b"\xaa" * 12, b"\xfe" * 12)
    assert results(runs[2:]) == [[1, 2, 3]]


def test_a_quick_build_traps_and_links_inline_helpers_as_the_graders_does(toolchain, builds):
    overflows = kernel("b[0] += INT32_MAX;")
    inlined = kernel("b[0] = next(b[0]);", "inline int next(int x) { return x + 1; }")
    exported = kernel("b[0] = last(b[0]);", "extern inline int last(int x) { return x - 1; }")
    assert results(run_batch(toolchain, [overflows, inlined], quick=True)) == ["trap", [1, 2, 3]]
    assert builds == [1]
    assert results(run_batch(toolchain, [exported], quick=True)) == [[-1, 0, 1]]


def test_a_quick_build_reaches_the_maths_library_and_its_own_helpers_first(toolchain, builds):
    rounds = kernel("b[0] = floorf(b[0] + 1.5f);")
    # The pragma keeps this file's names as they are.
    shadows = kernel("b[0] = getpid();", '_Pragma("once") int getpid(void) { return -7; }')
    assert results(run_batch(toolchain, [rounds, shadows], quick=True)) == [[1, 2, 3], [-7] * 3]
    assert builds == [2]


def test_a_quick_build_that_cannot_be_loaded_is_linked_the_ordinary_way(toolchain):
    unresolved = kernel("b[0] = nowhere();", "int nowhere(void);")
    runs = run_batch(toolchain, [unresolved, kernel("b[0] = 1;")], quick=True)
    assert results(runs) == ["build", [1] * 3]
    assert "nowhere" in runs[0].failure.message


@pytest.mark.posix
@pytest.mark.parametrize(
    ("is_hasty", "quick", "build_count"), [(False, [False, True, False], 5), (True, [True] * 3, 2)]
)
def test_c_that_the_optimiser_overruns_on_is_run_unoptimised(
    toolchain, tmp_path, builds, is_hasty, quick, build_count
):
    # Too much output stands in for too much time, which takes a minute.
    (tmp_path / "cc").write_text(
        'case "$*" in *-O0*) ;; *) grep -qs HARD ./*.c && exec head -c 40000000 /dev/zero ;; esac\n'
        f'exec {shlex.join(toolchain.command)} "$@"\n'
    )
    overrunning = replace(toolchain, command=("sh", str(tmp_path / "cc")), is_hasty=is_hasty)
    hard = kernel("for (int i = 0; i < 3; i++) *b += 1; /* HARD */")
    runs = run_batch(overrunning, [kernel("*b = 7;"), hard, kernel("*b = 8;")])
    assert results(runs) == [[7] * 3, [3, 4, 5], [8] * 3]
    assert ([run.is_quick for run in runs], len(builds)) == (quick, build_count)
    assert results([run_as_grader(overrunning, hard)]) == [[3]]


def test_a_hasty_build_holds_little_c_and_waits_by_its_size(toolchain, tmp_path, builds):
    hasty = replace(toolchain, is_hasty=True)
    runs = run_batch(hasty, [kernel(f"*b = {at}; /* {'x' * 30_000} */") for at in range(3)])
    assert (results(runs), len(builds)) == ([[at] * 3 for at in range(3)], 2)
    (tmp_path / "kernel.c").write_text("x" * 30_000)
    assert [each.limits_to_optimise(tmp_path).seconds for each in (hasty, toolchain)] == [4, 60]


@pytest.mark.parametrize(
    "declared",
    [
        "static int32_t n[1] = {4}",
        "static _Thread_local int32_t n[1] = {4}",
        "static int32_t n[1 << 18] = {4}",
    ],
)
def test_isolated_rows_of_a_quick_build_start_from_the_same_static_variables(toolchain, declared):
    counter = kernel(f"{declared}; static int32_t m; b[0] = ++n[0] + ++m;")
    assert results(run_batch(toolchain, [counter] * 2, quick=True, isolate_rows=True)) == [[6, 6, 6]] * 2
