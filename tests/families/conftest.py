import pytest

from oracle.check import read
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.graph import slot_of
from oracle.interpreter.run import own_outputs


@pytest.fixture(params=DIALECT_NAMES)
def dialect(request):
    return request.param


@pytest.fixture(scope="session")
def interpret():
    """A function from a program's text and its dialect's name to its final buffers, by name."""

    def run(text, dialect="classic"):
        graph = read(text.encode(), get_dialect(dialect))
        outputs = own_outputs(graph)
        return {buffer.name: outputs[slot_of(buffer)] for buffer in graph.buffers}

    return run
