"""The values of each dtype at which compilers most often go wrong."""

import math

from oracle.literals import MAX, MIN, DType, Literal, f32, i32

_I32_EDGES = (
    MIN,
    MAX,
    -1,
    0,
    MIN + 1,
    MAX - 1,
    31,
    32,
    33,
    255,
    65535,
    46341,
    2**24 + 1,
    -(2**24) - 1,
    2**30,
)
_F32_EDGES = (
    *(math.nan, -0.0, math.inf, -math.inf, 0.0, 3.4028235e38, -3.4028235e38, 1.1754944e-38, 1e-45, -1e-45),
    *(2.0**24, 2.0**23, 8388607.5, 2.0**31, -(2.0**31), 2147483520.0, 1.0000001, 0.99999994, 0.1, -0.5),
    *(1e30, 1e-30, 127.5, 128.0, -126.5, -149.0, 1.5707964, 3.1415927, 1.4142135),
)
EDGES: dict[DType, tuple[Literal, ...]] = {
    "bool": (Literal("bool", 0), Literal("bool", 1)),
    "i32": tuple(map(i32, _I32_EDGES)),
    "f32": tuple(map(f32, _F32_EDGES)),
    "i8": tuple(Literal("i8", value) for value in (-128, 127, -1, 0, -127, 126, 64)),
}
# The first few edges of each dtype break more rewrites than all the others together.
SHARPEST = 4
