"""The backend's driver, built once for a process and all its workers, which share the scratch root."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fuzz.errors import SetupError
from fuzz.native.failures import build_failure
from fuzz.native.toolchain import Toolchain
from fuzz.process import Finished, Sandbox, scratch_dir, scratch_root


def driver_object(toolchain: Toolchain) -> Path:
    """For linking with kernels."""
    # zig cc sanitizes unoptimised C unless it is told not to.
    flags = [toolchain.backend.standard, "-fPIE", "-fno-sanitize=undefined"]
    built = _once(toolchain, "driver.o", [*flags, "-c", str(toolchain.backend.driver)])
    if isinstance(built, Finished):
        cause = build_failure(built).message.partition("\n")[0]
        raise SetupError(
            f"{toolchain.name} cannot build a plain C program ({cause}): "
            "install the C library's headers, or name another compiler with --cc"
        )
    return built


def driver_program(toolchain: Toolchain) -> Path | Finished:
    """For loading kernels, which find the maths library in it. Else the link that failed."""
    libraries = ["-Wl,--no-as-needed", *toolchain.backend.libraries, "-ldl"]
    return _once(toolchain, "driver", [str(driver_object(toolchain)), *libraries])


def _once(toolchain: Toolchain, name: str, arguments: Sequence[str]) -> Path | Finished:
    key = hashlib.sha256(repr((toolchain.command, toolchain.backend)).encode()).hexdigest()[:12]
    path = scratch_root() / f"{key}-{name}"
    if not path.exists():
        with scratch_dir() as folder:
            finished = replace(toolchain, sandbox=Sandbox()).compile([*arguments, "-o", name], folder)
            if finished.code != 0:
                return finished
            (folder / name).replace(path)
    return path
