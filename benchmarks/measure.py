"""What the benchmarks share: CPU time with every descendant counted, campaigns, and targets."""

import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

FUZZ = (sys.executable, "-m", "fuzz")
ROOT = Path(__file__).resolve().parent.parent
FIGURES_FILE = "figures.json"
_PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Cost:
    cpu: float = 0.0  # Of this process and all that it started.
    machine_cpu: float = 0.0  # Of the whole machine, which on a quiet one is a check on `cpu`.
    wall: float = 0.0


def _clocks() -> tuple[float, float, float]:
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    machine = psutil.cpu_times()
    ours = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return ours, machine.user + machine.nice + machine.system, time.monotonic()


@contextmanager
def measured() -> Iterator[Cost]:
    """A process counts only once it is waited for, so on Linux orphans are adopted and waited for here."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    own = psutil.Process()
    earlier = set(own.children())
    cost, before = Cost(), _clocks()
    yield cost
    while orphans := set(own.children()) - earlier:
        for orphan in orphans:
            with suppress(ChildProcessError):
                os.waitpid(orphan.pid, 0)
    cost.cpu, cost.machine_cpu, cost.wall = (
        end - start for start, end in zip(before, _clocks(), strict=True)
    )


@contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    """uirfuzz as it was at that commit."""
    with tempfile.TemporaryDirectory() as folder:
        files = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "x"], cwd=folder, input=files, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
        yield Path(folder)


def campaign(corpus: Path, *flags: object, cwd: Path | None = None, tree: Path = ROOT) -> dict[str, Any]:
    """The figures that `fuzz campaign --json` prints. Another `tree` needs a `cwd` outside this one."""
    command = [*FUZZ, "campaign", "--json", "--corpus", str(corpus), *map(str, flags)]
    env = {**os.environ, "PYTHONPATH": str(tree)}
    # Users' compilers and campaigns start from cached bytecode.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    finished = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if not finished.stdout:
        sys.exit(f"the campaign exited with {finished.returncode}:\n{finished.stderr}")
    figures: dict[str, Any] = json.loads(finished.stdout)
    if figures["disagreements"] or figures["errors"]:
        print(f"warning: our own checks failed in: fuzz {' '.join(command[len(FUZZ) :])}")
    return figures


def at_least(what: str, value: float, target: float) -> None:
    print(f"{what}: {value:.4g} (at least {target:g}: {'met' if value >= target else 'MISSED'})")


def at_most(what: str, value: float, target: float) -> None:
    print(f"{what}: {value:.4g} (at most {target:g}: {'met' if value <= target else 'MISSED'})")
