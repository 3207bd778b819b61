"""C++ that includes CUDA texts untouched, and gives each an entry which the driver can call."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fuzz.native import packing
from fuzz.native.kernel import C_TYPES, Kernel


class Text(NamedTuple):
    """A kernel, and the macros that are to be defined while it is read."""

    kernel: Kernel
    macros: tuple[tuple[str, str], ...] = ()


def file_name(number: int, is_alone: bool) -> str:
    return "kernel.cu" if is_alone else f"{packing.file_name(number)}u"


def unit(texts: Mapping[int, Text], prelude: str, after_headers: Sequence[str], *, is_alone: bool) -> str:
    """Texts that share a unit get a namespace each, so their headers have to be read before."""
    directives = (line for text in texts.values() for line in text.kernel.text.directives)
    headers = sorted(
        {line.text for line in directives if line.name == "include" and line.text.startswith("<")}
    )
    lines = [f'#include "{prelude}"']
    lines += [f"#if __has_include({header})\n#include {header}\n#endif" for header in headers]
    lines += after_headers
    for number, (kernel, macros) in texts.items():
        space = "" if is_alone else packing.symbol(number, "space")
        touched = dict.fromkeys(
            [*(name for name, _ in macros), *(macro.name for macro in kernel.text.macros)]
        )
        lines += [f'#pragma push_macro("{name}")' for name in touched]
        lines += [f"#define {name} {meaning}" for name, meaning in macros]
        types = [f"{C_TYPES[array.dtype.name]} *" for array in kernel.inputs]
        # The grader's driver declares it so, and C++ takes other types for another function.
        text = [f"void kernel({', '.join(types)});", f'#include "{file_name(number, is_alone)}"']
        lines += text if is_alone else [f"namespace {space} {{", *text, "}"]
        lines += [f'#pragma pop_macro("{name}")' for name in touched]
        sizes = (array.shape[1] * array.itemsize for array in kernel.inputs)
        arguments = (f"({types[at]})uirfuzz_buffer(b{at}, {size}, {at})" for at, size in enumerate(sizes))
        parameters = ", ".join(f"void *b{at}" for at in range(len(types)))
        call = f"{space}::kernel({', '.join(arguments)}); uirfuzz_finish();"
        lines.append(f'extern "C" void {packing.symbol(number)}({parameters}) {{ {call} }}')
    return "\n".join(lines) + "\n"


def files_of(texts: Mapping[int, Text], *, is_alone: bool) -> dict[str, str]:
    return {file_name(number, is_alone): text.kernel.source for number, text in texts.items()}
