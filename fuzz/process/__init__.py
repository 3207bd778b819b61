"""Every child process starts here, and none outlives its owner. This is not a security sandbox."""

from fuzz.process.command import Finished, Limits, run
from fuzz.process.scratch import scratch_dir, scratch_root
from fuzz.process.text import describe_exit, printable
from fuzz.process.worker import Worker, WorkerLost, notify, wait

__all__ = [
    "Finished",
    "Limits",
    "Worker",
    "WorkerLost",
    "describe_exit",
    "notify",
    "printable",
    "run",
    "scratch_dir",
    "scratch_root",
    "wait",
]
