"""More inputs for a kernel than the one that its buffers' data gives."""

import numpy as np

from fuzz.choices.edges import EDGES, SHARPEST
from fuzz.generate.numbers import neighbour
from oracle.graph import Graph
from oracle.interpreter.arrays import Array, initial_buffers, to_array
from oracle.literals import MAX, MIN, DType, literal

EXTRA_ROWS = 48
# Wild rows often fault, so the gentler ones change only a share of the program's own elements.
_CHANGED_SHARES = (0.1, 0.25, 0.5, 1.0, 1.0, 1.0)
_SMALL = (0, 1, -1, 2, -2, 3, 4, -3, 5, 7, -7, 8)
_MOST_LITERALS = 24


def _palettes(graph: Graph, dtype: DType) -> list[Array]:
    """Groups of values to draw from: sharp edges, all edges, small numbers, and the program's literals."""
    edges = EDGES[dtype]
    own = [node.literal for node in graph.nodes if node.literal and node.dtype == dtype][:_MOST_LITERALS]
    near = [neighbour(value, step) for value in own for step in (1, -1)]
    small = [literal(dtype, value) for value in _SMALL]
    groups = (edges[:SHARPEST], (*edges[:SHARPEST], *small[:3]), edges, small, [*own, *near] or small)
    return [to_array(dtype, group) for group in groups]


def input_rows(graph: Graph, seed: int, extra: int = EXTRA_ROWS) -> list[Array]:
    """For each buffer, the program's own data and `extra` more. All hold values that text can spell."""
    random = np.random.default_rng(seed)
    buffers, own = graph.buffers, initial_buffers(graph)
    shares = np.resize(_CHANGED_SHARES, (extra, 1))
    rows: dict[int, Array] = {}
    for dtype in sorted({buffer.dtype for buffer in buffers}):
        members = [at for at, buffer in enumerate(buffers) if buffer.dtype == dtype]
        first = np.concatenate([own[at] for at in members], axis=1)
        shape = (extra, first.shape[1])
        options = [palette[random.integers(len(palette), size=shape)] for palette in _palettes(graph, dtype)]
        options += _unpatterned(random, dtype, shape)
        # Half the rows keep to one kind of value, and the others mix the kinds.
        kinds = random.integers(len(options), size=shape)
        kinds[::2] = kinds[::2, :1]
        varied = np.where(random.random(shape) < shares, np.choose(kinds, options), first)
        # What a fold starts from shows only when every element is the same edge.
        sharp = to_array(dtype, EDGES[dtype][:SHARPEST])[: extra // 8]
        varied[extra - len(sharp) :] = sharp[:, None]
        ends = np.cumsum([buffers[at].size for at in members])[:-1]
        rows.update(zip(members, np.split(np.concatenate([first, varied]), ends, axis=1), strict=True))
    return [np.ascontiguousarray(rows[at]) for at in range(len(buffers))]


def _unpatterned(random: np.random.Generator, dtype: DType, shape: tuple[int, int]) -> list[Array]:
    if dtype == "f32":
        ordinary = random.standard_normal(shape)
        return [
            (ordinary * 3).astype(np.float32),
            (ordinary * 10.0 ** random.integers(-30, 30, shape)).astype(np.float32),
        ]
    if dtype == "i32":
        # The last lie on each side of where i32 wraps, at which a division by a product goes wrong first.
        spans = ((-200, 200), (MIN, MAX), (MAX - 48, MAX + 16))
        return [random.integers(*span, shape).astype(np.int32) for span in spans]
    return [random.integers(-128, 128, shape, np.int8)] if dtype == "i8" else []
