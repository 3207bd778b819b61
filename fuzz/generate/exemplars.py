"""The smallest program that uses each feature. The doctor probes with them, and the lists vary them."""

import hashlib
from pathlib import Path

from oracle.check import check
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.interpreter.arrays import to_literals
from oracle.interpreter.run import Evaluator
from oracle.program import Program, Statement

DATA_FILES = {"five.bin": (5).to_bytes(4, "little")}
_SHA256 = hashlib.sha256(DATA_FILES["five.bin"]).hexdigest()
_BUFFER = "%b = buffer 2 dtype=i32 slot=0 data=[5 6]"
_VECTOR = "%v = stack 1 2"
_MATRIX = f"{_VECTOR}; %m = stack %v %v"
_LOAD = "%w = shrink %n 0 shape=[]; %x = load %w"

# Features that come together, and statements in the classic dialect that compute a scalar %x with them.
_EXEMPLARS: dict[str, str] = {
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
_CELL = "%b = buffer 2 [5 6] dtype=i32 slot=0"
_TILES = "%b = buffer 256 dtype=i32 slot=0; %p = buffer 256 dtype=i8 slot=2"
_STORE = "%u = shrink %b %r []; %s = store %u 7"
_READ = "%n = after %b %e; %w = shrink %n 0 []; %x = load %w"
_MMA = "%s = mma %u %p %p lda=16 ldb=16 ldc=16"
# The stride leaves room for a phase of the largest size, should the lists put one here.
_BLOCK = "%g = range 1 axis=global; %k = mul %g 8192"

# The same for the parallel weeks, in the bracket dialect.
_PARALLEL_EXEMPLARS: dict[str, str] = {
    **{
        axis: f"{_CELL}; %r = range 2 axis={axis}; {_STORE}; %e = end %s %r; {_READ}"
        for axis in ("loop", "upcast", "thread")
    },
    "global local": f"{_CELL}; {_BLOCK}; %l = range 2 axis=local; %r = add %k %l; {_STORE}; %f = end %s %l; "
    f"%e = end %f %g; {_READ}",
    "i8": "%y = cast 7 dtype=i8; %x = cast %y dtype=i32",
    "mma": f"{_TILES}; %u = shrink %b 0 []; {_MMA.replace('%s', '%e')}; {_READ}",
    "warp": f"{_TILES}; {_BLOCK}; %l = range 1 axis=warp; %j = mul %l 256; %r = add %k %j; "
    f"%u = shrink %b %r []; {_MMA}; %f = end %s %l; %e = end %f %g; {_READ}",
    "device": f"{_CELL}; %d = range 2 axis=device; {_BLOCK}; %l = range 1 axis=local; %j = add %k %l; "
    f"%r = add %d %j; {_STORE}; %f = end %s %l; %h = end %f %g; %e = end %h %d; {_READ}",
}


def exemplars(features: frozenset[str]) -> dict[frozenset[str], Program]:
    """Those whose own features are among these, by their features."""
    return {
        own: parsed(text, dialect)
        for dialect, table in (("classic", _EXEMPLARS), ("bracket", _PARALLEL_EXEMPLARS))
        for names, text in table.items()
        if (own := frozenset(names.split())) <= features
    }


def parsed(text: str, dialect: str = "classic") -> Program:
    return get_dialect(dialect).parse(text.replace(";", "\n"))


def with_assert(body: Program, dialect: Dialect, folder: Path | None = None) -> Program:
    """It asserts the right value of %x."""
    graph = check(body, dialect, folder)
    (value,) = to_literals(Evaluator(graph).value(graph.names["x"]))
    return (*body, Statement("t", "assert", ("x", value)))
