"""Programs of weeks 7-10, whose loops keep the rules on nesting and races by construction."""

from fuzz.generate.parallel.bytes import byte_sweep
from fuzz.generate.parallel.not_kernels import out_of_kernel_form
from fuzz.generate.parallel.plans import parallel, parallel_nest
from fuzz.generate.parallel.smallest import smallest_kernel, smallest_kernels

__all__ = [
    "byte_sweep",
    "out_of_kernel_form",
    "parallel",
    "parallel_nest",
    "smallest_kernel",
    "smallest_kernels",
]
