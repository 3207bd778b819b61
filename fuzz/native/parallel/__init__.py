"""Runs parallel kernels: on the CPU with a hook on every access, which finds races, or on a GPU."""

from fuzz.native.parallel.gpu import Gpu, find_gpu, run_on_gpu
from fuzz.native.parallel.hooked import (
    HOOKED_SECONDS,
    may_depend_on_signs,
    run_cuda,
    run_threads,
    why_no_cuda,
    why_no_threads,
)
from fuzz.native.parallel.reports import Fault, WatchedRun

__all__ = [
    "HOOKED_SECONDS",
    "Fault",
    "Gpu",
    "WatchedRun",
    "find_gpu",
    "may_depend_on_signs",
    "run_cuda",
    "run_on_gpu",
    "run_threads",
    "why_no_cuda",
    "why_no_threads",
]
