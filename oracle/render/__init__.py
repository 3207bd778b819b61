"""From a graph to C. It shares no arithmetic with the interpreter, and does not load NumPy."""

from oracle.flatten import Flat, flatten
from oracle.graph import Graph
from oracle.render.kernel import Renderer
from oracle.render.lean import Omission

__all__ = ["omissions", "render"]


def render(graph: Graph, *, lean: bool = False) -> str:
    """C that leaves the outputs in the buffers, free of undefined behaviour on every input without a fault.

    `lean` leaves out the guards that intervals show to be needless. Raises Invalid if the buffers depend
    on a param or their schedule has a cycle, and Refused if the temporaries would be too large.
    """
    return Renderer.of(flatten(graph), lean=lean).source()


def omissions(flat: Flat) -> list[Omission]:
    """The guards that the lean C lacks, on nodes of the flattened graph."""
    renderer = Renderer.of(flat, lean=True)
    renderer.source()
    return [Omission(node, kind) for node, kind in renderer.omitted.items()]
