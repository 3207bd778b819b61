"""The C reproduces the reference's outputs. UIRFUZZ_ALL_CASES=1 runs every case in every build."""

import os

import pytest

from fuzz.native import Kernel, find_toolchain, foreign_calls, loop_words, run_batch, strict_available
from oracle.check import read
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.features import may_use_for
from oracle.graph import slot_of
from oracle.interpreter.arrays import initial_buffers, to_json
from oracle.render import render

# One random case in this many is run.
STRIDES = {"grader": 5, "lean": 23, "strict": 29}


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
@pytest.mark.parametrize("build", STRIDES)
@pytest.mark.parametrize("origin", ["random", "course"])
def test_the_c_reproduces_the_recorded_outputs(conformance_cases, origin, build, dialect):
    toolchain = find_toolchain()
    if build == "strict" and not strict_available(toolchain):
        pytest.skip("this C compiler has no AddressSanitizer")
    cases = [case for case in conformance_cases(origin, dialect) if case.get("outputs")]
    if origin == "random" and os.environ.get("UIRFUZZ_ALL_CASES") != "1":
        cases = cases[:: STRIDES[build]]
    graphs = [read(case["source"].encode(), get_dialect(dialect, case["week"])) for case in cases]
    kernels = [Kernel(render(graph, lean=build == "lean"), initial_buffers(graph), 1) for graph in graphs]
    runs = run_batch(toolchain, kernels, strict=build == "strict")
    assert runs
    for case, graph, kernel, run in zip(cases, graphs, kernels, runs, strict=True):
        assert run.failure is None, case["id"]
        slots = [str(slot_of(buffer)) for buffer in graph.buffers]
        assert dict(zip(slots, map(to_json, run.outputs), strict=True)) == case["outputs"], case["id"]
        assert loop_words(kernel.source) <= ({"for"} if may_use_for(graph) else set()), case["id"]
        assert not foreign_calls(kernel.text), case["id"]
        assert len(kernel.source) <= 20_000, case["id"]
