"""The C compiler, and the flags of each kind of build."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fuzz.errors import SetupError
from fuzz.native.backend import Backend, C
from fuzz.process import Finished, Limits, Sandbox, anchored, run, split_command
from fuzz.process.scope import has_address_limit
from fuzz.text import printable

Build = Literal["grader", "quick", "diagnosing", "strict", "strict-optimised"]

BUILD_LIMITS = Limits(seconds=60, memory_bytes=4 << 30)

_TRAP = {"clang": ("-fsanitize-trap=undefined",), "gcc": ("-fsanitize-undefined-trap-on-error",)}
_EXTRA_CHECKS = {
    # gcc 14 only warns of this part of a warning that `Backend.flags` makes an error.
    "clang": ("-Wno-error=incompatible-pointer-types-discards-qualifiers",),
    "gcc": ("-fsanitize=float-cast-overflow",),
}
# gcc's pattern is false as a bool and tiny as a float, so with gcc the driver fills the stack.
_FILL = {"clang": ("-ftrivial-auto-var-init=pattern",), "gcc": ()}
_REPORT = ("-fno-sanitize-recover=all",)
_STRICT = (*_REPORT, "-fsanitize=address")


@dataclass(frozen=True)
class Toolchain:
    """A C compiler. `name` is its family, "clang" or "gcc"."""

    command: tuple[str, ...]
    name: str
    version: str
    sandbox: Sandbox = field(
        default_factory=Sandbox
    )  # For the compiler, and for the programs that it builds.
    overrides: tuple[str, ...] = ()  # Flags that come last, and so win.
    has_strict_build: bool = False  # Whether AddressSanitizer has been seen to work.
    backend: Backend = C

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def flags(self, build: Build = "grader") -> tuple[str, ...]:
        particular = {
            "grader": _TRAP[self.name],
            # The last flag gives each `inline` helper a body, which nothing else does without inlining.
            "quick": (*_TRAP[self.name], "-O0", "-fgnu89-inline"),
            "diagnosing": _REPORT,
            # Optimising would drop a read out of range whose value is then masked.
            "strict": (*_STRICT, *_FILL[self.name], "-O0"),
            "strict-optimised": (*_STRICT, *_FILL[self.name]),
        }
        # Older AddressSanitizers collide at random with a relocated program on recent Linux kernels.
        fixed_address = ("-no-pie",) if build not in ("grader", "quick") and sys.platform == "linux" else ()
        common = (self.backend.standard, *self.backend.flags, *_EXTRA_CHECKS[self.name])
        return (*common, *particular[build], *fixed_address, *self.overrides)

    @property
    def sanitizer_cure(self) -> str:
        """What to do where AddressSanitizer does not work."""
        if has_address_limit():
            return "it reserves terabytes of addresses, so lift `ulimit -v`"
        if Path(self.command[0]).stem == "zig":
            return "zig cc has none, so install clang"
        return "install libclang-rt-dev" if self.name == "clang" else "install libasan"

    def compile(self, arguments: Sequence[str], folder: Path, limits: Limits = BUILD_LIMITS) -> Finished:
        """Run the compiler in `folder`, where its temporary files go too."""
        environment = {"TMPDIR": str(folder), "LC_ALL": "C", "ZIG_LOCAL_CACHE_DIR": str(folder / "zig")}
        return self.sandbox.run([*self.command, *arguments], limits, folder, cwd=folder, env=environment)


def find_toolchain(cc: str | None = None) -> Toolchain:
    """The compiler that `cc` names (a path or a command line), else clang, gcc, or the zig extra's."""
    cc = cc or shutil.which("clang") or shutil.which("gcc") or _zig()
    if cc is None:
        raise SetupError(
            "no C compiler found: install clang (or gcc), run `pip install ziglang`, or name one with --cc"
        )
    command = anchored(split_command(cc, "--cc"))
    finished = run([*command, "-dM", "-E", "-x", "c", os.devnull], BUILD_LIMITS)
    macros = dict(re.findall(r"#define (\w+) (\d+)", finished.stdout.decode(errors="replace")))
    if "__clang__" in macros:
        name, parts = "clang", ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")
    elif "__GNUC__" in macros:
        name, parts = "gcc", ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
    else:
        said = printable(finished.stderr.strip().partition(b"\n")[0], 120) or f"it {finished.describe()}"
        raise SetupError(f"{cc!r} does not work like clang or gcc ({said}): name one of them with --cc")
    version = ".".join(macros.get(part, "0") for part in parts)
    return Toolchain(command, name, version)


def _zig() -> str | None:
    """`zig cc` is a clang. Left to itself it would build for this very processor, as the grader does not."""
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        return None
    return shlex.join([str(Path(package.origin).with_name("zig")), "cc", "-mcpu=baseline"])
