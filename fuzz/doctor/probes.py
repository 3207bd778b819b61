"""The smallest program that shows whether a compiler has a feature."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fuzz.checks.command import Command
from fuzz.process import scratch_dir
from fuzz.source import Source
from oracle.check import check
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.features import features_of, features_up_to, week_of
from oracle.graph import Graph
from oracle.interpreter.arrays import to_literals
from oracle.interpreter.run import Evaluator
from oracle.literals import i32
from oracle.ops import LAST_WEEK
from oracle.program import Attrs, Statement

DATA_FILES = {"five.bin": (5).to_bytes(4, "little")}
_SHA256 = hashlib.sha256(DATA_FILES["five.bin"]).hexdigest()
_BUFFER = "%b = buffer 2 dtype=i32 slot=0 data=[5 6]"
_VECTOR = "%v = stack 1 2"
_MATRIX = f"{_VECTOR}; %m = stack %v %v"
_LOAD = "%w = shrink %n 0 shape=[]; %x = load %w"

# Features that come together, and statements in the classic dialect that compute a scalar %x with them.
_PROBES: dict[str, str] = {
    "const": "%x = const 7",
    **{
        op: f"%x = {op} 7 2"
        for op in ("add", "mul", "max", "cmplt", "xor", "shl", "div", "mod", "sub", "cmpeq")
    },
    "where": "%x = where true 7 2",
    "cast": "%x = cast true dtype=i32",
    "f32": "%x = const 1.5",
    "stack index": f"{_VECTOR}; %x = index %v 1",
    "param call": "%p = param 0 dtype=i32; %x = call %p 7",
    "buffer shrink load": f"{_BUFFER}; %w = shrink %b 1 shape=[]; %x = load %w",
    "alloc": f"%n = alloc 1 dtype=i32; {_LOAD}",
    "store after": f"{_BUFFER}; %u = shrink %b 0 shape=[]; %s = store %u 7; %n = after %b %s; {_LOAD}",
    "range end": f"{_BUFFER}; %r = range 2; %u = shrink %b %r shape=[]; %s = store %u 7; %e = end %s %r; "
    f"%n = after %b %e; {_LOAD}",
    "vector-arithmetic": f"{_VECTOR}; %y = add %v %v; %x = index %y 0",
    "expand": "%y = expand 7 shape=[2]; %x = index %y 0",
    "reduce": f"{_VECTOR}; %x = reduce %v op=add",
    "stage": "%x = stage 7",
    "higher-rank": f"{_MATRIX}; %x = index %m 0 1",
    "expand-axes": "%v = stack 7; %y = expand %v shape=[2]; %x = index %y 1",
    "pop": f"{_VECTOR}; %x = reduce %v op=add pop=1",
    "value-shrink": f"{_VECTOR}; %y = shrink %v 1 shape=[1]; %x = index %y 0",
    "reshape": f"{_VECTOR}; %y = reshape %v shape=[2 1]; %x = index %y 1 0",
    "permute": f"{_MATRIX}; %y = permute %m order=[1 0]; %x = index %y 1 0",
    "pad": f"{_VECTOR}; %y = pad %v pads=[1 0]; %x = index %y 1",
    **{op: f"%x = {op} 2.0" for op in ("recip", "exp2", "log2", "sqrt", "sin", "exp", "log", "floor")},
    **{op: f"%x = {op} 7" for op in ("neg", "relu", "detach")},
    "fdiv": "%x = fdiv 1.0 2.0",
    "bitcast": "%x = bitcast 1.0 dtype=i32",
    "matmul": f"{_MATRIX}; %y = matmul %m %m; %x = index %y 0 0",
    "data-file": f"%n = buffer 1 dtype=i32 slot=0 url=five.bin sha256={_SHA256}; {_LOAD}",
    "gradient": "%y = add 1.0 2.0; %z = mul %y %y; %x = gradient %z %y",
}


class Probe(NamedTuple):
    """A small program that uses some features, as a test and as a kernel."""

    features: frozenset[str]
    needs: frozenset[str]  # Other features that its programs use.
    week: int
    test: Graph  # Asserts %x.
    kernel: Graph  # Stores %x in a buffer too.

    @property
    def name(self) -> str:
        return "/".join(sorted(self.features))

    def graph(self, command: Command) -> Graph:
        return self.kernel if command.builds_kernels else self.test

    def source(self, command: Command) -> Source:
        graph = self.graph(command)
        files = DATA_FILES if any(buffer.attrs.url for buffer in graph.buffers) else {}
        return Source(graph.dialect.format(graph.program).encode(), files)


def probes(dialect: Dialect, week: int) -> list[Probe]:
    """Each after those that it needs."""
    known = features_up_to(dialect, week)
    dialect = get_dialect(dialect.name, LAST_WEEK)
    wanted = {frozenset(names.split()): text for names, text in _PROBES.items() if known >= {*names.split()}}
    with scratch_dir() as folder:
        Source(b"", DATA_FILES).write(folder)
        found = [_probe(dialect, features, text, folder) for features, text in wanted.items()]
    return sorted(found, key=lambda probe: probe.week)


def _probe(dialect: Dialect, features: frozenset[str], text: str, folder: Path) -> Probe:
    body = get_dialect("classic").parse(text.replace("; ", "\n"))
    graph = check(body, dialect, folder)
    (value,) = to_literals(Evaluator(graph).value(graph.names["x"]))
    test = check((*body, Statement("t", "assert", ("x", value))), dialect, folder)
    output: Sequence[Statement] = (
        Statement("o", "buffer", attrs=Attrs(dtype=value.dtype, size=1, slot=1)),
        Statement("oview", "shrink", ("o", i32(0)), Attrs(shape=())),
        Statement("ostore", "store", ("oview", "x")),
        Statement("ofinal", "after", ("o", "ostore")),
    )
    needs = features_of(graph) - features - {"const"}
    return Probe(features, needs, week_of(features, dialect), test, check((*body, *output), dialect, folder))
