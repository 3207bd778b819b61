"""How large a program the oracle takes on. Past a limit it refuses, which is never a verdict."""

from typing import NamedTuple


class Refused(Exception):
    """The oracle has no answer: the program is past a limit, or is classic and uses weeks 7-10."""


class Limit(NamedTuple):
    most: int
    what: str

    def enforce(self, amount: int) -> None:
        if amount > self.most:
            raise Refused(f"too large: more than {self.most:,} {self.what}")


FILE_BYTES = Limit(32 * 2**20, "bytes in a file")
STATEMENTS = Limit(500_000, "statements")
NODES = Limit(1_000_000, "nodes once sugar, gradients and calls are expanded")
# Each gradient of a gradient can triple a program, and nothing tells by how much before it is built.
GRADIENT_NODES = Limit(25_000, "nodes from gradients, beyond ten for each statement")
# Python's int() gives up beyond this.
DIGITS = Limit(4_300, "characters in a number")
ELEMENTS = Limit(2**26, "elements in one value or buffer")
LIVE_ELEMENTS = Limit(2**28, "elements in all values and buffers together")
# NumPy allows 64 axes, and the interpreter needs some of its own.
RANK = Limit(30, "axes in a value")
# The C driver passes this many pointers to every kernel.
KERNEL_BUFFERS = Limit(1024, "buffers in a program whose C is to be run")
LOOP_DEPTH = Limit(100, "nested loops")
# Each candidate of such a file takes as long to print as its depth squared.
BRACKET_DEPTH = Limit(10_000, "nested brackets in a file to shrink with a test of your own")
STEPS = Limit(3_000_000, "evaluation steps")
