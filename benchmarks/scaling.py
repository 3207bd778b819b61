"""How checking, interpreting, rendering and shrinking grow with the length of a program."""

import gc
import time
from collections.abc import Callable, Sequence

import click

from oracle.check import read
from oracle.dialects import get_dialect
from oracle.interpreter.run import own_outputs
from oracle.render import render
from shrinker import shrink

_DIALECT = get_dialect("classic")
_BUFFER = "%b0 = buffer 1 dtype=i32 slot=0 data=[3]"
# Growth counts as about linear up to this many times the ratio of the lengths.
_SLACK = 2
_ENOUGH_SECONDS = 0.5


def _op(at: int, count: int) -> str:
    """The one xor, in the middle, is what the shrinker must keep."""
    return "xor" if at == count // 2 else ("add", "mul", "max")[at % 3]


def arithmetic(statements: int) -> list[str]:
    """One deep expression, in which each value is used twice."""
    count = statements - 6
    lines = [_BUFFER, "%v = shrink %b0 0 shape=[]", "%x0 = load %v", "%x1 = add %x0 1"]
    lines += [f"%x{at + 2} = {_op(at, count)} %x{at + 1} %x{at}" for at in range(count)]
    return [*lines, f"%s = store %v %x{count + 1}", "%b1 = after %b0 %s"]


def stores(statements: int) -> list[str]:
    """One long chain of versions of a buffer."""
    count, lines = statements // 5, [_BUFFER]
    for at in range(count):
        lines += [
            f"%v{at} = shrink %b{at} 0 shape=[]",
            f"%x{at} = load %v{at}",
            f"%y{at} = {_op(at, count)} %x{at} {at + 2}",
            f"%s{at} = store %v{at} %y{at}",
            f"%b{at + 1} = after %b{at} %s{at}",
        ]
    return lines


def _has_xor(candidates: Sequence[bytes]) -> list[bool]:
    return [b"= xor " in candidate for candidate in candidates]


def _least_seconds(action: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < _ENOUGH_SECONDS:
        gc.collect()
        started = time.process_time()
        action()
        times.append(time.process_time() - started)
    return min(times)


def stage_seconds(lines: list[str]) -> dict[str, float]:
    data = "\n".join([*lines, ""]).encode()
    graph = read(data, _DIALECT)
    return {
        "check": _least_seconds(lambda: read(data, _DIALECT)),
        "interpret": _least_seconds(lambda: own_outputs(graph)),
        "render": _least_seconds(lambda: render(graph)),
        "shrink": _least_seconds(lambda: shrink(data, _DIALECT, _has_xor, command="render")),
    }


@click.command(help=__doc__)
@click.option("--small", type=click.IntRange(min=10), default=1_000, show_default=True)
@click.option("--large", type=click.IntRange(min=10), default=10_000, show_default=True)
def main(small: int, large: int) -> None:
    print(f"{'CPU seconds':22}{small:10,}{large:10,}   ratio (linear is {large / small:g})")
    for shape in (arithmetic, stores):
        short, long = stage_seconds(shape(small)), stage_seconds(shape(large))
        for stage in short:
            ratio = long[stage] / short[stage]
            remark = "" if ratio <= _SLACK * large / small else "  NOT LINEAR"
            print(f"{shape.__name__:12}{stage:10}{short[stage]:10.3f}{long[stage]:10.3f}{ratio:8.1f}{remark}")


if __name__ == "__main__":
    main()
