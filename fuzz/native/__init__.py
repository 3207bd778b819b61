"""Build and run C kernels, and check the rules on their text. A kernel's C is never edited."""

from fuzz.native.batch import run_batch
from fuzz.native.grader import harness_source, run_as_grader
from fuzz.native.kernel import Failure, Kernel, KernelRun
from fuzz.native.probes import checked_toolchain, self_test, strict_available
from fuzz.native.rules import (
    foreign_calls,
    host_functions_in_kernels,
    instructs_optimiser,
    loop_words,
    recursive_functions,
    signature_problem,
)
from fuzz.native.sanitizer import SanitizerReport, sanitizer_message
from fuzz.native.timing import run_timed
from fuzz.native.toolchain import NoCCompiler, Toolchain, find_toolchain

__all__ = [
    "Failure",
    "Kernel",
    "KernelRun",
    "NoCCompiler",
    "SanitizerReport",
    "Toolchain",
    "checked_toolchain",
    "find_toolchain",
    "foreign_calls",
    "harness_source",
    "host_functions_in_kernels",
    "instructs_optimiser",
    "loop_words",
    "recursive_functions",
    "run_as_grader",
    "run_batch",
    "run_timed",
    "sanitizer_message",
    "self_test",
    "signature_problem",
    "strict_available",
]
