"""`render-cuda` and threads under the hooks: right text passes, and each kind of fault is named."""

import csv
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from corpus import regressions
from fuzz.checks.commands import COMMANDS, RENDER, RENDER_CUDA
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import NotJudged, Passed, failures_in
from fuzz.compilers.translations import TRANSLATIONS
from fuzz.findings.records import source_of
from fuzz.mutants import MUTANTS
from fuzz.mutants.catching import RecordedCompiler, deviations
from fuzz.native import Kernel, find_toolchain
from fuzz.native.parallel import Gpu, run_on_gpu
from fuzz.process import Finished
from fuzz.source import Source
from oracle.interpreter.arrays import initial_buffers
from tests.targets import target_of

# Each thread stores its index in shared memory, and then copies the other's cell out.
SWAP = b"""%o = buffer 4 dtype=i32 slot=0
%s = alloc 2 dtype=i32
%g = range 2 axis=global
%t = range 2 axis=local
%mine = shrink %s %t []
%put = store %mine %g
%first = end %put %t
%s1 = after %s %first
%u = range 2 axis=local
%other = xor %u 1
%at = mod %other 2
%theirs = shrink %s1 %at []
%got = load %theirs
%row = mul %g 2
%cell = add %row %u
%to = shrink %o %cell []
%out = store %to %got
%second = end %out %u
%kernel = end %second %g
%o1 = after %o %kernel
"""
SWAP_CUDA = """#include <stdint.h>
__global__ void swap(int32_t *o) {
  __shared__ int32_t s[2];
  int t = threadIdx.x, g = blockIdx.x;
  s[t] = g;
  __syncthreads();
  o[g * 2 + t] = s[t ^ 1];
}
void kernel(int32_t *o) {
  UIR_LAUNCH(swap, 2, 2, o);
}
"""
# Valid, and yet both blocks write o[1].
ROW_12 = (
    b"%o = buffer 8 dtype=i32 slot=0;%a = alloc 8 dtype=i32;%i = range 2;%g = range 2 axis=global;"
    b"%t = range 1 axis=local;%u = range 1 axis=local;%c = shrink %a %t [];%x = load %c;%y = add %x 1;"
    b"%s = store %c %y;%e = end %s %t;%m = after %a %e;%c0 = shrink %m 0 [];%z = load %c0;%k = mod %z 2;"
    b"%gu = add %g %u;%at = add %gu %k;%to = shrink %o %at [];%g2 = mul %g 2;%v = add %g2 %i;"
    b"%w = store %to %v;%f = end %w %u;%loop = end %e %f %i;%kernel = end %loop %g;%n = after %o %kernel"
).replace(b";", b"\n")


@pytest.fixture(scope="module")
def target():
    return target_of("bracket", 10, toolchain=find_toolchain())


def outcomes_of(target, command, answers, mode=None):
    """`answers` pairs programs with what a compiler does for each."""
    with Harness(target) as harness:
        cases = {harness.case(source): finished for source, finished in answers}
        own = harness.with_target(replace(target, compiler=RecordedCompiler(cases)))
        return command.outcomes(own, [*cases], mode or own.target.search(checks=command.checks))


def printing(text):
    return Finished(0, text.encode(), b"", 0.0)


@pytest.mark.parametrize("origin", ["random", "course"])
def test_the_built_in_c_and_cuda_give_the_references_outputs_with_no_race(conformance_cases, target, origin):
    every = [case for case in conformance_cases(origin, "parallel") if "outputs" in case]
    some = every[:: 1 if os.environ.get("UIRFUZZ_ALL_CASES") or origin == "course" else 12]
    with Harness(target.demanding(includes_disputed=True)) as harness:
        cases = [harness.case(Source(case["source"].encode())) for case in some]
        takes = [case for case, stated in zip(cases, some, strict=True) if stated.get("cuda")]
        mode = harness.target.screening(most_packed=1, is_optimised=False)
        found = RENDER.outcomes(harness, cases, replace(mode, checks=("render", "threads")))
        found += RENDER_CUDA.outcomes(harness, takes, mode)
    assert takes and [each for each in found if each != Passed()] == []


FAULTS = [
    ("  __syncthreads();\n", "", "race", "race"),
    ("^ 1];", "^ 1]; if (t) __syncthreads();", "race", "barrier"),
    ("  s[t] = g;", "  s[t] = g; if (g && !t) o[0] = 0;", "race", "block-race"),
    ("  s[t] = g;", "  s[t] = s[t] * 0 + g;", "uninitialised-memory", "unset"),
    ("s[t ^ 1];", "s[t ^ 1] + (t ? 0 : *(volatile int32_t *)(o + 4) & 0);", "undefined-behaviour", "range"),
    ("s[t ^ 1];", "s[t ^ 1] + (threadIdx.x - 5 > 0);", "wrong-output", "unsigned"),
    ("2, 2, o);", "2, 2, o); o[0] = 0;", "cuda-misuse", "host"),
    ("2, 2, o);", "2, 2, o); UIR_ALLOC(0, 4);", "cuda-misuse", "leak"),
    ("2, 2, o);", "2, 1025, o);", "cuda-misuse", "launch"),
    (
        "s[2];",
        "s[12289]; for (int i = 2 + threadIdx.x; i < 12289; i += 2) s[i] = 0;",
        "cuda-misuse",
        "launch",
    ),
    (
        "__global__",
        "int one() { return 1; } __global__ void k() { one(); } __global__",
        "cuda-misuse",
        "host-call",
    ),
    ("blockIdx.x;", "blockIdx.x + 0 * gridDim.x;", "build-error", ""),
]


def test_each_fault_of_a_text_is_named_and_the_right_text_passes(target):
    texts = [SWAP_CUDA, *(SWAP_CUDA.replace(old, new) for old, new, _, _ in FAULTS)]
    answers = [(Source(SWAP), printing(text)) for text in texts]
    right, *wrong = outcomes_of(target, RENDER_CUDA, answers, target.screening(most_packed=1))
    assert right == Passed()
    found = [(failure.kind, failure.detail) for each in wrong for failure in failures_in(each)]
    assert [(kind, detail * (kind != "build-error")) for kind, detail in found] == [f[2:] for f in FAULTS]


def test_a_shared_array_that_is_never_read_may_be_of_any_size_since_nvcc_drops_it(target):
    unread = "s[2]; __shared__ int32_t u[12289]; for (int i = threadIdx.x; i < 12289; i += 2) u[i] = 0;"
    answers = [(Source(SWAP), printing(SWAP_CUDA.replace("s[2];", unread)))]
    assert outcomes_of(target, RENDER_CUDA, answers, target.final()) == [Passed()]


@pytest.mark.skipif(not shutil.which("addr2line"), reason="addr2line is not installed")
def test_a_race_names_both_accesses_with_their_threads_and_lines(target):
    answers = [(Source(SWAP), printing(SWAP_CUDA.replace("__syncthreads();", "")))]
    (failure,) = failures_in(*outcomes_of(target, RENDER_CUDA, answers, target.final()))
    assert re.findall(r"thread (\d)", failure.summary) in (["0", "1"], ["1", "0"])
    assert sorted(re.findall(r"on line (\d+)", failure.summary)) == ["5", "7"]


def test_a_program_in_the_hole_of_the_digit_rule_is_not_judged(target):
    with Harness(target.demanding(includes_disputed=True)) as harness:
        outcome = RENDER_CUDA.outcome(harness, harness.case(Source(ROW_12)), harness.target.final())
    assert outcome == NotJudged("language_race")


def test_prove_puts_that_race_down_to_the_language(fuzz, tmp_path):
    (tmp_path / "a.uir").write_bytes(ROW_12)
    ran = fuzz("prove a.uir --json")
    (found,) = ran.json["language_races"]
    assert (ran.code, found["name"], found["race"]["cell"]) == (0, "g", 1)


@pytest.mark.parametrize(
    ("offset", "rule", "found"),
    [
        ("add %r2 %i", None, "safe"),
        ("add %r %i", "slice-overlap", "racy"),
        ("add %i4 %r", "slice-overlap", "safe but unprovable"),
    ],
)
def test_prove_classes_a_thread_loop(fuzz, tmp_path, offset, rule, found):
    text = (
        "%o = buffer 8 dtype=i32 slot=0;%r = range 2 axis=thread;%i = range 2;%r2 = mul %r 2;%i4 = mul %i 4;"
        f"%at = {offset};%v = shrink %o %at [];%s = store %v 1;%e = end %s %i;%f = end %e %r;%n = after %o %f"
    )
    (tmp_path / "a.uir").write_text(text.replace(";", "\n"))
    (loop,) = fuzz("prove a.uir --json").json["loops"]
    assert (loop["rule"], loop["class"]) == (rule, found)


def test_each_parallel_mutant_fails_its_regression_and_the_built_in_compiler_passes(target):
    entries = [each for each in regressions().entries()[0] if each.record.extra.get("mutant") in MUTANTS]
    entries = [each for each in entries if MUTANTS[each.record.extra["mutant"]].week > 6]
    assert len(entries) >= 30
    for name, command in COMMANDS.items():
        own = [each for each in entries if each.record.command == name]
        with Harness(target) as harness:
            asked = [deviations(harness, [e.record.extra["mutant"]], source_of(e), name) for e in own]
            mode = target.screening(checks=command.checks, most_packed=1, is_optimised=False)
            sound = command.outcomes(harness, [harness.case(source_of(each)) for each in own], mode)
        wrong = outcomes_of(target, command, [(each.source, each.finished) for (each,) in asked], mode)
        assert sound == [Passed()] * len(own)
        assert [failures_in(each)[0].kind for each in wrong] == [each.record.kind for each in own]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_nvcc_builds_a_batch_with_tiles_and_devices_for_a_named_architecture(target):
    wanted = ("shared-unaligned", "replicas-never-freed")
    with Harness(target) as harness:
        entries = (each for each in regressions().entries()[0] if each.record.extra.get("mutant") in wanted)
        graphs = [harness.case(source_of(each)).graph for each in entries]
    kernels = [Kernel(TRANSLATIONS["render-cuda"](g, False), initial_buffers(g), 1) for g in graphs]
    runs = run_on_gpu(target.toolchain, Gpu(shutil.which("nvcc"), "sm_80"), kernels)
    # Without a GPU each program starts, and stops at the first status that it checks.
    assert [run.run.failure is None or run.faults[0].kind == "gpu" for run in runs] == [True, True]


def test_gpu_says_what_is_missing(fuzz, monkeypatch):
    monkeypatch.setattr("fuzz.native.parallel.gpu._gpu_count", lambda: 0)
    ran = fuzz("campaign --week 8 --gpu --programs 1")
    assert ran.code == 2 and "there is no NVIDIA GPU" in ran.err


@pytest.mark.parametrize(
    ("header", "edit", "code", "said"),
    [
        ("# cuda", "s/__syncthreads();//", 1, "race"),
        ("# cuda speed: 0.5", "", 0, "all that the grader asks without a GPU"),
        ("# speed: 1000000", "", 0, "may be too slow"),
    ],
)
def test_check_obeys_the_headers_of_the_parallel_weeks(fuzz, script, tmp_path, header, edit, code, said):
    script(f'out=$(fuzz oracle --dialect bracket --week 8 "$@") || exit; echo "$out" | sed \'{edit}\'')
    (tmp_path / "a.uir").write_bytes(f"{header}\n".encode() + SWAP)
    ran = fuzz("check a.uir --compiler ./mlc --dialect bracket --week 8")
    assert ran.code == code and said in ran.out


def test_explain_says_whether_a_file_is_in_kernel_form(fuzz, tmp_path):
    (tmp_path / "a.uir").write_bytes(SWAP)
    (tmp_path / "b.uir").write_bytes(
        b"# cuda\n" + SWAP + b"%c = shrink %o1 0 []\n%w = store %c 1\n%o2 = after %o1 %w\n"
    )
    takes, refuses = (fuzz(f"explain {name}.uir --json").json for name in "ab")
    assert (takes["week"], takes["cuda"], takes["outputs"]) == (8, True, {"0": [0, 0, 1, 1]})
    assert (refuses["cuda"], refuses["header"]["rule"]) == (False, "not-kernel-form")


def test_the_doctor_finds_week_10_and_a_short_campaign_has_no_finding(fuzz):
    compiler = "--compiler 'fuzz oracle --dialect bracket --week 10'"
    ran = fuzz(f"campaign {compiler} --only render-cuda --programs 24 --seed 1 --json")
    assert (ran.code, ran.json["week"]) == (0, 10) and ran.json["kernels"] >= 8


def test_a_week_10_suite_and_generated_tests_have_cuda(fuzz, script):
    script('fuzz mutants run inputs-never-sharded "$@"', "ann/mlc")
    flags = "--week 10 --only render-cuda --seed 1"
    graded = fuzz(f"grade ann --compiler ./mlc --dialect bracket {flags} --programs 12 --no-shrink --jobs 1")
    (row,) = csv.DictReader(Path("grades/results.csv").read_text().splitlines())
    assert 0 < int(row["render-cuda_passed"]) < int(row["render-cuda_total"]) == 12, graded.out
    fuzz(f"generate {flags} --count 4 --out tests")
    assert [path.read_text()[:6] for path in Path("tests").glob("*.uir")] == ["# cuda"] * 4


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
def test_the_built_in_cuda_has_exact_floats_that_gcc_takes_too():
    chain = b"%f = cast %got dtype=f32\n%m = add %f 1e-42\n%l = log2 %m\n%bits = bitcast %l dtype=i32\n%row ="
    source = Source(SWAP.replace(b"%row =", chain).replace(b"%to %got", b"%to %bits"))
    with Harness(target_of("bracket", 8, toolchain=find_toolchain("gcc"))) as harness:
        assert RENDER_CUDA.outcome(harness, harness.case(source), harness.target.final()) == Passed()


def test_a_kernel_with_other_parameters_fails_alike_whatever_its_buffers(target):
    text = printing(SWAP_CUDA.replace("kernel(int32_t *o)", "kernel(int32_t *o, char)"))
    answers = [(Source(SWAP), text), (Source(b"%spare = buffer 1 dtype=f32 slot=9\n" + SWAP), text)]
    outcomes = outcomes_of(target, RENDER_CUDA, answers, target.screening(most_packed=1))
    one, other = (failure for each in outcomes for failure in failures_in(each))
    assert one.kind == "build-error" and one.signature == other.signature
