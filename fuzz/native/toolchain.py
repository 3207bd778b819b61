"""The C compiler, and the flags of each kind of build."""

import importlib.util
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from fuzz.errors import SetupError
from fuzz.native.platforms import LINUX, Platform, behind_apples_stub, line_to_install_clang, platform_of
from fuzz.process import (
    Finished,
    Limits,
    Sandbox,
    anchored,
    join_command,
    run,
    scratch_dir,
    split_command,
    system,
)
from fuzz.text import printable

Build = Literal["grader", "quick", "diagnosing", "strict", "strict-optimised"]

BUILD_LIMITS = Limits(seconds=60, memory_bytes=4 << 30)
# About five times what optimising usually takes.
_HASTY_SECONDS, _HASTY_BYTES_A_SECOND = 2.0, 15_000

STANDARD = "-std=c11"
# Older compilers only warn of these, but a grader may have clang 16 or gcc 14.
_NOW_ERRORS = "implicit-function-declaration implicit-int int-conversion incompatible-pointer-types"
# The last flag gives each `inline` helper a body, which nothing else does without inlining.
UNOPTIMISED = ("-O0", "-fgnu89-inline")
# The grader's flags, less those that differ between clang and gcc.
_GRADERS = (
    "-O2",
    "-ffp-contract=off",
    "-fsanitize=undefined",
    *(f"-Werror={name}" for name in _NOW_ERRORS.split()),
)
_TRAP = {"clang": ("-fsanitize-trap=undefined",), "gcc": ("-fsanitize-undefined-trap-on-error",)}
_EXTRA_CHECKS = {
    # gcc 14 only warns of this part of a warning that `_GRADERS` makes an error.
    "clang": ("-Wno-error=incompatible-pointer-types-discards-qualifiers",),
    "gcc": ("-fsanitize=float-cast-overflow",),
}
# gcc's pattern is false as a bool and tiny as a float, so with gcc the driver fills the stack.
_FILL = {"clang": ("-ftrivial-auto-var-init=pattern",), "gcc": ()}
_REPORT = ("-fno-sanitize-recover=all",)
_STRICT = (*_REPORT, "-fsanitize=address")


class NoCCompiler(SetupError):
    """None was named, and this machine has none."""


@dataclass(frozen=True)
class Toolchain:
    """A C compiler. `name` is its family, "clang" or "gcc"."""

    command: tuple[str, ...]
    name: str
    version: str
    sandbox: Sandbox = field(default_factory=Sandbox)  # For the compiler, and for what it builds.
    overrides: tuple[str, ...] = ()  # Flags that come last, and so win.
    has_strict_build: bool = False  # Whether AddressSanitizer has been seen to work.
    platform: Platform = LINUX
    # Whether C that is slow to optimise is soon built unoptimised instead, and a hang is soon suspected.
    is_hasty: bool = False

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def flags(self, build: Build = "grader") -> tuple[str, ...]:
        particular = {
            "grader": _TRAP[self.name],
            "quick": (*_TRAP[self.name], *UNOPTIMISED),
            "diagnosing": _REPORT,
            # Optimising would drop a read out of range whose value is then masked.
            "strict": (*_STRICT, *_FILL[self.name], "-O0"),
            "strict-optimised": (*_STRICT, *_FILL[self.name]),
        }
        # Older AddressSanitizers collide at random with a relocated program on recent Linux kernels.
        fixed_address = self.platform.fixed_addresses * (build not in ("grader", "quick"))
        common = (STANDARD, *_GRADERS, *_EXTRA_CHECKS[self.name])
        return (*common, *particular[build], *fixed_address, *self.overrides)

    def limits_to_optimise(self, folder: Path) -> Limits:
        """For the C files in `folder`. clang can spend minutes on a dozen short loops that may trap."""
        if not self.is_hasty:
            return BUILD_LIMITS
        size = sum(file.stat().st_size for file in folder.glob("*.c"))
        return replace(BUILD_LIMITS, seconds=_HASTY_SECONDS + size / _HASTY_BYTES_A_SECOND)

    @property
    def sanitizer_cure(self) -> str:
        """What to do where AddressSanitizer does not work."""
        if system.has_address_limit():
            return "it reserves terabytes of addresses, so lift `ulimit -v`"
        if Path(self.command[0]).stem == "zig":
            return "zig cc has none, so install clang"
        return (
            self.platform.sanitizer_cure
            or f"install {'libclang-rt-dev' if self.name == 'clang' else 'libasan'}"
        )

    def compile(self, arguments: Sequence[str], folder: Path, limits: Limits = BUILD_LIMITS) -> Finished:
        """Run the compiler in `folder`, where its temporary files go too."""
        environment = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
        environment |= {"LC_ALL": "C", "ZIG_LOCAL_CACHE_DIR": str(folder / "zig")}
        built = self.sandbox.run([*self.command, *arguments], limits, folder, cwd=folder, env=environment)
        # Microsoft's linker complains on stdout.
        return (
            replace(built, stderr=built.stdout + built.stderr) if built.code and not built.exceeded else built
        )


def find_toolchain(cc: str | None = None) -> Toolchain:
    """The compiler that `cc` names (a path or a command line), else clang, gcc, or the zig extra's."""
    if cc:
        program, *flags = anchored(split_command(cc, "--cc"))
        return _identified((*(behind_apples_stub(program) or [program]), *flags))
    if (command := next(_installed_commands(), None)) is None:
        raise NoCCompiler(f"no C compiler was found: run `{line_to_install_clang()}`, or name one with --cc")
    return _identified(command)


def _installed_commands() -> Iterator[tuple[str, ...]]:
    for path in filter(None, map(shutil.which, ("clang", "gcc"))):
        yield from filter(None, [behind_apples_stub(path)])
    if (package := importlib.util.find_spec("ziglang")) and package.origin:
        # `zig cc` is a clang. Left to itself it would build for this very processor, as the grader does not.
        yield (str(Path(package.origin).with_name("zig")), "cc", "-mcpu=baseline")


def _identified(command: tuple[str, ...]) -> Toolchain:
    with scratch_dir() as folder:
        (folder / "empty.c").touch()
        finished = run([*command, "-dM", "-E", "empty.c"], BUILD_LIMITS, cwd=folder)
    macros = dict(re.findall(r"#define (\w+) (\d+)", finished.stdout.decode(errors="replace")))
    if "__clang__" in macros:
        name, parts = "clang", ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")
    elif "__GNUC__" in macros:
        name, parts = "gcc", ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
    else:
        said = printable(finished.stderr.strip().partition(b"\n")[0], 120) or f"it {finished.describe()}"
        raise SetupError(
            f"{join_command(*command)} does not work like clang or gcc ({said}): name one of them with --cc"
        )
    version = ".".join(macros.get(part, "0") for part in parts)
    return Toolchain(command, name, version, platform=platform_of(macros))
