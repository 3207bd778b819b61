"""Builds kernels for ThreadSanitizer, and links them with hooks.c in place of its library."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fuzz.native import packing
from fuzz.native.batch import settle
from fuzz.native.driver import PROGRAM, Driver, with_driver, write_anew
from fuzz.native.failures import build_failure
from fuzz.native.kernel import Kernel, failed_run
from fuzz.native.parallel import units
from fuzz.native.parallel.reports import WatchedRun, read
from fuzz.native.parallel.units import Text
from fuzz.native.platforms import line_to_install_clang
from fuzz.native.prebuilt import object_of
from fuzz.native.toolchain import BUILD_LIMITS, STANDARD, Toolchain
from fuzz.process import Finished, scratch_dir

# Builds the driver's program from: the numbers of some kernels, whether that is one alone, and a folder.
Build = Callable[[Sequence[int], bool, Path], Finished]

_HERE = Path(__file__).parent
HOOKED_SECONDS = 5
_HOOKS = ("-O0", "-ffp-contract=off", "-w")
_BY_FAMILY = {
    # clang would leave out the read of `x += 1`, which may be of unset memory.
    "clang": (
        # Asked for in the plain way, it is refused on a system that lacks the library.
        "-Xclang",
        "-fsanitize=thread",
        "-mllvm",
        "-tsan-instrument-read-before-write",
        "-ftrivial-auto-var-init=pattern",
        "-ferror-limit=0",
    ),
    # The red zones have to stay between the arrays of shared memory.
    "gcc": ("-fsanitize=thread", "-fno-toplevel-reorder", "-ftrivial-auto-var-init=pattern"),
}
_TRAPS = {
    "clang": ("-fsanitize=undefined", "-fno-sanitize=function,vptr", "-fsanitize-trap=undefined"),
    "gcc": ("-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"),
}
_CPP = ("-x", "c++", "-std=c++14", "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics")
# The C library's own copies would pass the hooks by.
_COPIES = [
    f"#define {prefix}{name} uirfuzz_{hook}"
    for prefix in ("", "__builtin_")
    for name, hook in (("memcpy", "memcpy"), ("memmove", "memcpy"), ("memset", "memset"))
]
_THREAD_RACE = """void uir_parallel_for(int32_t, void (*)(int32_t, void *), void *);
static void both_write(int32_t i, void *b) { *(int32_t *)b = i; }
void kernel(int32_t *b) { uir_parallel_for(2, both_write, b); }
"""
_CUDA_RACE = """__global__ void both_write(int32_t *b) { b[0] = threadIdx.x; }
void kernel(int32_t *b) { UIR_LAUNCH(both_write, 1, 2, b); UIR_SYNC(); }
"""
_INDEX = r"(?:threadIdx|blockIdx|blockDim) \. x"
_MADE_SIGNED = re.compile(rf"\( (?:int|int32_t) \) {_INDEX}|\b(?:int|int32_t) \w+ = {_INDEX} ;")


def may_depend_on_signs(kernel: Kernel) -> bool:
    """Whether some built-in index is used without first being made an int."""
    words = " ".join([*kernel.text.code, *(word for macro in kernel.text.macros for word in macro.body)])
    return re.search("threadIdx|blockIdx|blockDim", _MADE_SIGNED.sub("", words)) is not None


def _text(kernel: Kernel, is_unsigned: bool) -> Text:
    code = [";", *kernel.text.code]
    # A red zone would take for itself whatever comes before `__shared__` in a declaration.
    is_first = all(code[at - 1] in ";{}" for at, word in enumerate(code) if word == "__shared__")
    is_guarded = is_first and not any("__shared__" in macro.body for macro in kernel.text.macros)
    shared = f"UIRFUZZ_{'GUARDED' if is_guarded else 'PLAIN'}_SHARED"
    indices = "uirfuzz_unsigned" if is_unsigned else "uirfuzz_signed"
    return Text(kernel, (("__shared__", shared), ("UIRFUZZ_INDICES", indices)))


def run_cuda(
    toolchain: Toolchain, jobs: Sequence[tuple[Kernel, bool]], *, traps: bool = True, with_lines: bool = False
) -> list[WatchedRun]:
    """Each kernel comes with whether its indices are unsigned. `with_lines` builds each alone."""
    texts = [_text(*job) for job in jobs]
    flags = [*_CPP, *_TRAPS[toolchain.name] * traps]

    def build(numbers: Sequence[int], is_alone: bool, folder: Path) -> Finished:
        own = {number: texts[number] for number in numbers}
        files = {name: (_HERE / name).read_text() for name in ("hooks.h", "emulated.h")}
        files |= units.files_of(own, is_alone=is_alone)
        files["unit.cc"] = units.unit(own, "emulated.h", _COPIES, is_alone=is_alone)
        needs_library = any({"std", "new"} & {*text.kernel.text.code} for text in own.values())
        own_flags = [*flags, *["-DUIRFUZZ_ALONE", "-gdwarf-4"] * is_alone]
        return _build(toolchain, files, ["unit.cc"], own_flags, ["-lstdc++"] * needs_library, numbers, folder)

    return run_built(toolchain, [text.kernel for text in texts], build, HOOKED_SECONDS, each_alone=with_lines)


def why_no_cuda(toolchain: Toolchain) -> str | None:
    """None if the hooks see a planted race. Otherwise a failure to build would be blamed on the compiler."""
    return _why_unseen(toolchain, "run CUDA as C++", *run_cuda(toolchain, [(_racing(_CUDA_RACE), False)]))


def why_no_threads(toolchain: Toolchain) -> str | None:
    """Likewise. A failure to build would be taken for C with no race."""
    return _why_unseen(toolchain, "watch threads", *run_threads(toolchain, [_racing(_THREAD_RACE)]))


def _racing(source: str) -> Kernel:
    return Kernel(f"#include <stdint.h>\n{source}", [np.zeros((1, 1), np.int32)], 1)


def _why_unseen(toolchain: Toolchain, task: str, watched: WatchedRun) -> str | None:
    if any(fault.kind.endswith("race") for fault in watched.faults):
        return None
    failure = watched.run.failure
    cause = failure.message.partition("\n")[0] if failure else "a planted race is not seen"
    return f"{toolchain} cannot {task} here ({cause}): run `{line_to_install_clang()}`"


def run_threads(
    toolchain: Toolchain, kernels: Sequence[Kernel], *, with_lines: bool = False
) -> list[WatchedRun]:
    """For C that calls `uir_parallel_for`."""
    renamed = [f"-D{line.split()[1]}={line.split()[2]}" for line in _COPIES]
    flags = [
        STANDARD,
        "-fgnu89-inline",
        "-U_FORTIFY_SOURCE",
        "-include",
        "hooks.h",
        *renamed,
    ]

    def build(numbers: Sequence[int], is_alone: bool, folder: Path) -> Finished:
        files = {"hooks.h": (_HERE / "hooks.h").read_text()}
        if is_alone:
            files["kernel.c"] = kernels[numbers[0]].source
            own = [*flags, "-gdwarf-4", f"-Dkernel={packing.symbol(numbers[0])}"]
            return _build(toolchain, files, ["kernel.c"], own, [], numbers, folder)
        texts = packing.translation_units({number: kernels[number].text for number in numbers})
        sources = {f"unit{at}.c": text for at, text in enumerate(texts)}
        files |= {packing.file_name(number): kernels[number].source for number in numbers}
        return _build(toolchain, files | sources, [*sources], flags, [], numbers, folder)

    return run_built(toolchain, kernels, build, HOOKED_SECONDS, each_alone=with_lines)


def _build(
    toolchain: Toolchain,
    files: Mapping[str, str],
    sources: Sequence[str],
    flags: Sequence[str],
    libraries: Sequence[str],
    numbers: Sequence[int],
    folder: Path,
) -> Finished:
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    objects = [str(Path(name).with_suffix(".o")) for name in sources]
    # One at a time, since `zig cc` names and joins the objects of several in its own way.
    for source, target in zip(sources, objects, strict=True):
        compiled = toolchain.compile(
            [*_HOOKS, *_BY_FAMILY[toolchain.name], *flags, "-c", source, "-o", target], folder
        )
        if compiled.code != 0:
            return compiled
    write_anew(folder / "hooks.o", object_of(toolchain, _HERE / "hooks.c", "-O2").read_bytes())
    # At fixed addresses, an address in the running program is one in its file.
    link = [*toolchain.platform.fixed_addresses, *libraries]
    driver = with_driver(toolchain, [*map(packing.symbol, numbers)], folder, has_threads=True)
    return toolchain.compile([*objects, "hooks.o", *driver, *link], folder)


def run_built(
    toolchain: Toolchain, kernels: Sequence[Kernel], build: Build, seconds: float, *, each_alone: bool = False
) -> list[WatchedRun]:
    """As many kernels from one build as will build together."""
    driver = Driver(toolchain, "quick", seconds)

    def together(numbers: Sequence[int]) -> tuple[dict[int, WatchedRun], set[int]]:
        with scratch_dir() as folder:
            built = build(numbers, False, folder)
            if built.code != 0:
                return {}, packing.suspects(built.stderr.decode(errors="replace")).intersection(numbers)
            runs = driver.run([(packing.symbol(number), kernels[number]) for number in numbers], folder)
        return {number: read(*run) for number, run in zip(numbers, runs, strict=True)}, set()

    def alone(number: int) -> WatchedRun:
        with scratch_dir() as folder:
            if (built := build([number], True, folder)).code != 0:
                return WatchedRun(failed_run(kernels[number], build_failure(built)))
            (run,) = driver.run([(packing.symbol(number), kernels[number])], folder)
            return read(*run, partial(_line_at, toolchain, folder))

    numbers = range(len(kernels))
    runs = {number: alone(number) for number in numbers} if each_alone else settle(numbers, together, alone)
    return [runs[number] for number in numbers]


def _line_at(toolchain: Toolchain, folder: Path, address: str) -> int:
    if shutil.which("addr2line") is None:
        return 0
    words = ["addr2line", "-e", toolchain.platform.program(PROGRAM), address]
    said = toolchain.sandbox.run(words, BUILD_LIMITS, folder, cwd=folder)
    found = re.search(rb"kernel\.cu?:(\d+)", said.stdout)
    return int(found[1]) if found else 0
