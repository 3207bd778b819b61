"""The `render` command: the pass pipeline from a checked program to C."""

from .dse import remove_dead_stores
from .emit import Emitter
from .errors import require
from .forward import forward_stores
from .ir import ELEMENTWISE, MOVEMENT, walk
from .lower import Lowering
from .nests import fuse, interchange, tile
from .ordering import buffers_of, final_versions
from .plan import Planner
from .promote import promote
from .reductions import close_loops, vectorise
from .rewrite import inline_calls
from .unroll import remove_trivial_loops, straighten, unroll

SIZE_TARGET = 16_000
LONGEST_UNROLLED_VECTOR = 32

MINIMAL = (remove_trivial_loops, remove_dead_stores)
CLEAN_UP = (remove_trivial_loops, forward_stores, remove_trivial_loops, remove_dead_stores)
RESTRUCTURE = (*CLEAN_UP, fuse, *CLEAN_UP, interchange)

# Tried in turn, until the code is small enough.
WITH_LOOPS = (
    (*RESTRUCTURE, tile, promote, close_loops, vectorise, unroll, *CLEAN_UP),
    (*RESTRUCTURE, promote, close_loops, *CLEAN_UP),
    MINIMAL,
)
WITHOUT_LOOPS = ((*MINIMAL, straighten, *CLEAN_UP, straighten), (*MINIMAL, straighten))


def _needs_loop(node):
    if node.op in MOVEMENT or node.op in ("range", "reduce", "stage"):
        return True
    if not node.is_value or not node.shape:
        return False
    return node.op in ELEMENTWISE or len(node.shape) > 1 or node.size > LONGEST_UNROLLED_VECTOR


def render(program):
    inlined = inline_calls(program.roots)
    roots = [inlined[root] for root in program.roots]
    outputs = final_versions(roots)
    require(not any(node.op == "param" for node in walk(outputs)), "a buffer depends on a param")
    buffers = [node.arg for node in buffers_of(roots)]
    lowered = Lowering(Planner(roots, outputs).steps).block
    versions = []
    for passes in WITH_LOOPS if any(map(_needs_loop, inlined)) else WITHOUT_LOOPS:
        block = lowered
        for run in passes:
            block = run(block)
        versions.append(Emitter(block, buffers).code)
        if len(versions[-1]) <= SIZE_TARGET:
            break
    return min(versions, key=len)
