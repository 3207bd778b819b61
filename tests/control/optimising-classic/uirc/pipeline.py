"""The `render` command: the order of the passes."""

import re

from . import ir
from .cgen import Emitter
from .copies import elide_copies
from .deadstore import remove_dead_stores
from .forward import forward_stores
from .fuse import fuse_loops
from .hoist import hoist_invariants, promote_accumulators
from .inline import inline_program
from .lower import Lowering
from .ordering import final_versions
from .reductions import close_loops, vectorize_reductions
from .reorder import interchange_loops, tile_loops
from .schedule import Placement
from .unroll import remove_loops, unroll_loops

MAX_BYTES = 20_000
LOOP_OPS = frozenset({"range", "expand", "reduce", "stage", "reshape", "permute", "pad", "shrink"})

CLEAN = (forward_stores, remove_dead_stores)
COMPACT = (elide_copies, *CLEAN)
FAST = (
    *COMPACT,
    close_loops,
    fuse_loops,
    *CLEAN,
    interchange_loops,
    tile_loops,
    promote_accumulators,
    vectorize_reductions,
    hoist_invariants,
    unroll_loops,
    *CLEAN,
)
STRAIGHT = (*COMPACT, remove_loops, *CLEAN, remove_loops)


def _permits_loops(node):
    if node.op in LOOP_OPS:
        return True
    if not node.is_value or not node.shape:
        return False
    return (node.op in ir.ELEMENTWISE and node.op != "detach") or len(node.shape) > 1 or node.size > 32


def render(program):
    nodes = inline_program(program.nodes)
    lowered = Lowering(Placement(nodes), final_versions(nodes))
    override = re.search(r"#\s*max_bytes:\s*([0-9]+)", program.text)
    limit = int(override[1]) if override else MAX_BYTES
    plans = (FAST, COMPACT) if any(map(_permits_loops, program.nodes)) else (STRAIGHT, (remove_loops,))
    texts = []
    for passes in plans:
        block = lowered.top
        for run_pass in passes:
            block = run_pass(block)
        texts.append(Emitter(lowered.buffers).kernel(block))
        if len(texts[-1]) <= limit:
            break
    return min(texts, key=len)
