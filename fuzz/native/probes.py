"""Prove on planted bugs that a toolchain sees what it should."""

from dataclasses import replace

import numpy as np

from fuzz.errors import SetupError
from fuzz.native.batch import run_alone, run_batch
from fuzz.native.driver import Driver
from fuzz.native.kernel import Kernel
from fuzz.native.toolchain import Toolchain, find_toolchain
from fuzz.process import Sandbox, join_command
from fuzz.process.scope import require_room_to_build

_ADDS_ONE = "#include <stdint.h>\nvoid kernel(int32_t *b) { b[0] = b[0] + 1; }\n"
_READS_AT_INDEX = "#include <stdint.h>\nvoid kernel(int32_t *b) { b[0] = b[b[0]]; }\n"
_SECONDS = 10
_STRICT_SECONDS = 2


def checked_toolchain(cc: str | None, sandbox: Sandbox) -> Toolchain:
    """The C compiler, once it is shown to trap, knowing whether it has a strict build."""
    require_room_to_build()
    toolchain = replace(find_toolchain(cc), sandbox=sandbox)
    self_test(toolchain)
    return replace(toolchain, has_strict_build=strict_available(toolchain))


def self_test(toolchain: Toolchain) -> None:
    """Raise SetupError unless 41 + 1 gives 42 and INT32_MAX + 1 traps."""
    kernel = Kernel(_ADDS_ONE, [np.array([[41], [2**31 - 1]], np.int32)], 2)
    (run,) = run_batch(toolchain, [kernel], seconds=_SECONDS)
    failure, compiler = run.failure, join_command(*toolchain.command)
    if failure is not None and failure.row != 1:
        cause = failure.message.partition("\n")[0]
        cure = "let --wrap use the temporary folder" if toolchain.sandbox.wrap else "name another with --cc"
        does = "build" if failure.kind == "build" else "run"
        raise SetupError(f"with {compiler}, a correct kernel does not {does} ({cause}): {cure}")
    if failure is None or failure.kind != "trap" or run.outputs[0][0, 0] != 42:
        raise SetupError(f"a planted overflow does not trap with {compiler}: name a working clang with --cc")


def strict_available(toolchain: Toolchain) -> bool:
    """Whether the strict build passes a read in range and reports one out of range."""
    kernel = Kernel(_READS_AT_INDEX, [np.array([[0], [1]], np.int32)], 2)
    # Some releases hang before `main`, so there is one try, and a short one.
    run, _ = run_alone(Driver(toolchain, "strict", _STRICT_SECONDS, start_seconds=_STRICT_SECONDS), kernel)
    return run.failure is not None and (run.failure.kind, run.failure.row) == ("sanitizer", 1)
