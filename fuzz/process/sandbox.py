"""What other people's code runs inside: builds, compilers, the C compiler on their output, and kernels."""

import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fuzz.process.command import Finished, Limits, run
from fuzz.process.command_line import anchored, split_command

# A shell or bubblewrap reports that its command died of signal N as this exit code plus N.
SIGNAL_BASE = 128


@dataclass(frozen=True)
class Sandbox:
    """The words of --wrap, which go before each command."""

    wrap: tuple[str, ...] = ()

    @classmethod
    def named(cls, wrap: str | None) -> "Sandbox":
        return cls(() if wrap is None else anchored(split_command(wrap, "--wrap")))

    def run(
        self,
        argv: Sequence[str | os.PathLike[str]],
        limits: Limits,
        scratch: Path,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Finished:
        """As `process.run`. `scratch` holds the command's input and output files."""
        finished = run([*self.wrap, *argv], limits, cwd=cwd, env=env)
        is_signal = self.wrap and finished.code - SIGNAL_BASE in signal.valid_signals()
        return replace(finished, code=SIGNAL_BASE - finished.code) if is_signal else finished
