"""What building a program takes on each system, and where its C compiler comes from."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from fuzz.process import Limits, run

OWN_C = Path(__file__).with_name("c")
# As on Linux and macOS, so that a kernel that fits one system's stack fits all.
_STACK_BYTES = 8 << 20
_INSTALLERS = {
    "apt-get": "sudo apt-get install clang libclang-rt-dev",
    "dnf": "sudo dnf install clang compiler-rt",
    "pacman": "sudo pacman -S clang compiler-rt",
    "zypper": "sudo zypper install clang",
    "apk": "apk add clang compiler-rt musl-dev",
    "xcode-select": "xcode-select --install",
    # Unlike LLVM's own installer, this one needs no Visual Studio.
    "winget": "winget install MartinStorsjo.LLVM-MinGW.UCRT",
}
_XCODE_LIMITS = Limits(seconds=60)


class Platform(NamedTuple):
    """The system that a C compiler builds for."""

    linking: tuple[str, ...]  # For any program.
    threads: tuple[str, ...] = ("-lpthread",)  # For linking one that starts threads.
    relocatable: tuple[str, ...] = ("-fPIE",)  # For an object that any program may link.
    fixed_addresses: tuple[str, ...] = ()
    sanitizer_cure: str | None = None  # If it is not a package's name.
    is_windows: bool = False

    def program(self, name: str) -> str:
        return f"{name}.exe" if self.is_windows else name

    @property
    def driver(self) -> Path:
        """The program that runs many kernels on many inputs."""
        return OWN_C / ("driver_windows.c" if self.is_windows else "driver_posix.c")


LINUX = Platform(("-lm",), fixed_addresses=("-no-pie",))
MACOS = Platform(
    ("-lm",), sanitizer_cure="an Xcode that is older than macOS hangs in it, so update the command line tools"
)
MINGW = Platform(
    ("-lm", f"-Wl,--stack,{_STACK_BYTES}"),
    threads=(),
    relocatable=(),
    sanitizer_cure=f"it comes with LLVM-MinGW: `{_INSTALLERS['winget']}`",
    is_windows=True,
)
# Its maths library is part of the C runtime, and -lm would look for a file.
MSVC = MINGW._replace(
    linking=(f"-Wl,/STACK:{_STACK_BYTES}",),
    sanitizer_cure="put the folder of clang's clang_rt.asan_dynamic DLL on the PATH",
)


def platform_of(macros: Collection[str]) -> Platform:
    """From those that the C compiler predefines."""
    marked = {"__MINGW32__": MINGW, "_WIN32": MSVC, "__APPLE__": MACOS}
    return next((platform for macro, platform in marked.items() if macro in macros), LINUX)


def line_to_install_clang() -> str:
    known = next((line for tool, line in _INSTALLERS.items() if shutil.which(tool)), None)
    return known or "pip install ziglang"


def behind_apples_stub(program: str) -> tuple[str, ...] | None:
    """The words that start a C compiler, or None for a stub with none behind it.

    A Mac has /usr/bin/clang and gcc whether or not it has a compiler. Without one they open a dialog. With
    one they look it up, and keep the answer in TMPDIR, which is new for each of our calls.
    """
    path = Path(shutil.which(program) or program)
    if not path.with_name("xcode-select").is_file():
        return (program,)
    if run([path.with_name("xcode-select"), "--print-path"], _XCODE_LIMITS).code != 0:
        return None
    questions = (("--find", path.name), ("--show-sdk-path",))
    answers = [run([path.with_name("xcrun"), *words], _XCODE_LIMITS) for words in questions]
    compiler, sdk = (answer.stdout.decode(errors="replace").strip() for answer in answers)
    return (program,) if any(answer.code for answer in answers) else (compiler, "-isysroot", sdk)
