"""The driver, built once for all workers, where no confined code can alter it."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fuzz.errors import SetupError
from fuzz.native.failures import build_failure
from fuzz.native.toolchain import STANDARD, Toolchain
from fuzz.process import Finished, Sandbox, scratch_dir
from fuzz.process.scope import shared_dir


def driver_object(toolchain: Toolchain) -> Path:
    """For linking with kernels."""
    return object_of(toolchain, toolchain.platform.driver)


def object_of(toolchain: Toolchain, source: Path, *more: str) -> Path:
    """Of one of our own C files."""
    # zig cc sanitizes unoptimised C unless it is told not to.
    flags = [STANDARD, *toolchain.platform.relocatable, "-fno-sanitize=undefined", *more]
    built = _once(toolchain, f"{source.stem}.o", [*flags, "-c", str(source)])
    if isinstance(built, Finished):
        cause = build_failure(built).message.partition("\n")[0]
        cure = "install the C library's headers, or name another compiler with --cc"
        raise SetupError(f"{toolchain.name} cannot build a plain C program ({cause}): {cure}")
    return built


def driver_program(toolchain: Toolchain) -> Path | Finished:
    """The driver, in which kernels find libm and `uir_parallel_for`. Else the link that failed."""
    libraries = ["-rdynamic", "-Wl,--no-as-needed", *toolchain.platform.linking, "-ldl"]
    return _once(toolchain, "driver", [str(driver_object(toolchain)), *libraries])


def _once(toolchain: Toolchain, name: str, arguments: Sequence[str]) -> Path | Finished:
    key = hashlib.sha256(repr(toolchain.command).encode()).hexdigest()[:12]
    path = shared_dir() / f"{key}-{name}"
    if not path.exists():
        with scratch_dir() as folder:
            finished = replace(toolchain, sandbox=Sandbox()).compile([*arguments, "-o", name], folder)
            if finished.code != 0:
                return finished
            # Windows refuses if another worker has been quicker, and is reading its own.
            with suppress(PermissionError):
                (folder / name).replace(path)
    return path
