"""Rules on the text of a kernel. Where the text leaves any doubt, the kernel passes."""

import re
from collections.abc import Iterator, Sequence

from fuzz.native.ctext import ANNOTATIONS, QUALIFIERS, CText, is_name, partners, without_comments
from fuzz.native.outline import Outline, outline_of
from fuzz.text import plural

_MATH_FUNCTIONS = """
    acos asin atan atan2 cos sin tan acosh asinh atanh cosh sinh tanh exp exp2 expm1 frexp ilogb ldexp log
    log10 log1p log2 logb modf scalbn scalbln cbrt fabs hypot pow sqrt erf erfc lgamma tgamma ceil floor
    nearbyint rint lrint llrint round lround llround trunc fmod remainder remquo copysign nan nextafter
    nexttoward fdim fmax fmin fma
"""
_MATH_MACROS = """
    fpclassify isfinite isinf isnan isnormal signbit isgreater isgreaterequal isless islessequal
    islessgreater isunordered
"""
_ALLOWED_CALLS = frozenset(
    {name + suffix for name in _MATH_FUNCTIONS.split() for suffix in ("", "f", "l")}
    | {*_MATH_MACROS.split(), "memcpy", "offsetof", "uir_parallel_for"}
)
_STANDARD_TYPE_OR_CONSTANT = re.compile(r"bool|\w+_t|U?INT(\d+|MAX)_C")

_OPTIMISER_WORDS = frozenset(
    {"_Pragma", "asm", "__asm", "__asm__", "__attribute", "_Noreturn"}
    | {"__builtin_assume", "__builtin_assume_aligned", "__builtin_constant_p"}
    | {"__OPTIMIZE__", "__NO_INLINE__"}
)
_HARMLESS_PRAGMA = re.compile(r"(?:GCC\s+|no)?unroll\b|STDC\s+FP_CONTRACT\s+OFF|(?:GCC|clang)\s+diagnostic")
_WANTED = {"bool": "bool", "i32": "int32_t", "f32": "float", "i8": "int8_t"}
# Each spelling of a pointee that is beyond doubt, with the dtypes whose bits it can stand for.
_POINTEES: dict[str, frozenset[str]] = {
    "float": frozenset({"f32"}),
    **dict.fromkeys(("bool", "_Bool"), frozenset({"bool"})),
    **dict.fromkeys(("char", "unsigned char", "uint8_t", "int8_t"), frozenset({"bool", "i8"})),
    **dict.fromkeys(("int", "int32_t", "uint32_t", "unsigned", "unsigned int"), frozenset({"i32"})),
    **dict.fromkeys(("double", "short", "long", "long long", "int16_t", "int64_t", "uint64_t"), frozenset()),
}


def loop_words(source: str) -> set[str]:
    return set(re.findall(r"\b(?:for|while|do|goto)\b", without_comments(source)))


def signature_problem(text: CText, dtypes: Sequence[str]) -> str | None:
    """What is surely wrong with the file's interface, for buffers of these dtypes in slot order."""
    macros = {macro.name for macro in text.macros}
    pasted = {token for macro in text.macros for token in macro.body}
    if "kernel" not in text.code and not pasted & {"kernel", "##"}:
        return "the C defines no function named kernel"
    outline = outline_of(text)
    if _has_conditional_code(text) or macros & {"kernel", "main"}:
        return None
    functions = {function.name: function for function in outline.functions}
    if "main" in functions:
        return "the C defines main, which belongs to the grader's driver"
    if "kernel" not in functions:
        return "the C defines no function named kernel" if outline.sure and "kernel" not in pasted else None
    parameters = functions["kernel"].parameters
    if any(token in macros for parameter in parameters for token in parameter):
        return None
    if len(parameters) != len(dtypes):
        return f"kernel takes {plural(len(parameters), 'parameter')} for {plural(len(dtypes), 'buffer')}"
    for number, (parameter, dtype) in enumerate(zip(parameters, dtypes, strict=True), 1):
        pointee = _pointee(parameter)
        if pointee in _POINTEES and pointee not in outline.defined and dtype not in _POINTEES[pointee]:
            return f"parameter {number} of kernel points to {pointee}, but its buffer holds {_WANTED[dtype]}"
    return None


def recursive_functions(text: CText) -> list[str]:
    """The functions that call themselves, directly or through others, in order of definition."""
    if _has_conditional_code(text):
        return []
    macros = {macro.name for macro in text.macros}
    calls = {function.name: set(_calls(function.body)) - macros for function in outline_of(text).functions}
    return [name for name in calls if name in _reachable(calls, name)]


def host_functions_in_kernels(text: CText) -> list[str]:
    """Those of a CUDA text that a kernel calls, directly or not, and that surely lack `__device__`."""
    outline = outline_of(text)
    if _has_conditional_code(text):
        return []
    macros = {macro.name for macro in text.macros}
    # nvcc lets a prototype, or a macro, say it instead.
    marks = {"__device__", "__global__", "constexpr", *macros}
    marked = {each.name for each in outline.functions if marks.intersection(each.specifiers)}
    marked |= {name for name, prototype in outline.announced.items() if marks.intersection(prototype.split())}
    calls = {each.name: set(_calls(each.body)) - macros for each in outline.functions}
    kernels = (each.name for each in outline.functions if "__global__" in each.specifiers)
    reached = set().union(*(_reachable(calls, name) for name in kernels))
    return [name for name in calls if name in reached - marked]


def foreign_calls(text: CText) -> list[str]:
    """The names called, other than <math.h>, memcpy and the file's own, in order of appearance."""
    outline = outline_of(text)
    if not outline.sure or _has_conditional_code(text):
        return []
    own = _own_names(text, outline)
    called = [name for function in outline.functions for name in _calls(function.body)]
    used = _used_macros(text)
    for macro in text.macros:
        if macro.name in used and "##" not in macro.body:
            called += [name for name in _calls(macro.body) if name not in (macro.parameters or ())]
    foreign = (name for name in called if name not in own and name not in _ALLOWED_CALLS)
    return [name for name in dict.fromkeys(foreign) if not _STANDARD_TYPE_OR_CONSTANT.fullmatch(name)]


def instructs_optimiser(text: CText) -> bool:
    """Whether the C may give the optimiser a promise or a liberty that no flag of ours can take back."""
    words = {*text.code, *(token for macro in text.macros for token in macro.body)}
    words.update(word for line in text.directives for word in re.findall(r"\w+", line.text))
    pragmas = (line.text for line in text.directives if line.name == "pragma")
    return not (words.isdisjoint(_OPTIMISER_WORDS) and all(map(_HARMLESS_PRAGMA.match, pragmas)))


def _has_conditional_code(text: CText) -> bool:
    """Whether an #if may switch code off. One that only guards directives does not count."""
    open_at: list[int] = []
    for directive in text.directives:
        if directive.name in ("if", "ifdef", "ifndef"):
            open_at.append(directive.position)
        elif directive.name == "endif" and open_at and open_at.pop() != directive.position:
            return True
    return False


def _pointee(parameter: list[str]) -> str | None:
    words = [token for token in parameter if token not in QUALIFIERS]
    if words.count("*") == 1:
        return " ".join(words[: words.index("*")])
    if words.count("[") == 1:
        return " ".join(words[: words.index("[") - 1])
    return None


def _calls(tokens: Sequence[str]) -> Iterator[str]:
    pairs = partners(tokens) or {}
    position = 0
    while position < len(tokens) - 1:
        token, previous = tokens[position], tokens[position - 1] if position else ""
        if tokens[position + 1] == "(":
            if token in ANNOTATIONS or token == "sizeof":
                position = pairs.get(position + 1, position)
            elif is_name(token) and previous not in (".", "->"):
                yield token
        position += 1


def _own_names(text: CText, outline: Outline) -> set[str]:
    """Whatever the file defines, and every name that it uses without calling it: a local type or pointer."""
    uncalled = {token for token, following in zip(text.code, text.code[1:], strict=False) if following != "("}
    return outline.defined | {macro.name for macro in text.macros} | uncalled


def _used_macros(text: CText) -> set[str]:
    mentions = {macro.name: set(macro.body) for macro in text.macros}
    return _reachable({**mentions, "": set(text.code)}, "")


def _reachable(edges: dict[str, set[str]], start: str) -> set[str]:
    seen: set[str] = set()
    frontier = [start]
    while frontier:
        fresh = edges.get(frontier.pop(), set()) - seen
        seen |= fresh
        frontier += fresh
    return seen
