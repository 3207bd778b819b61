"""The C functions that rendered code may call. Each comes after those that it uses."""

import re

from .scalar import CANONICAL_NAN, EXP2_POLY, LOG2_POLY, SIN_POLY

INCLUDES = "#include <math.h>\n#include <stdbool.h>\n#include <stdint.h>\n#include <string.h>\n"


def _horner(variable, coefficients):
    text = f"{coefficients[0]}f"
    for c in coefficients[1:]:
        text = f"({text} * {variable} + {c}f)"
    return text


HELPERS = {
    "iadd": "i32 iadd(i32 a, i32 b) { return (i32)((u32)a + (u32)b); }",
    "imul": "i32 imul(i32 a, i32 b) { return (i32)((u32)a * (u32)b); }",
    "ishl": "i32 ishl(i32 a, i32 b) { return (i32)((u32)a << (b & 31)); }",
    "imax": "i32 imax(i32 a, i32 b) { return a > b ? a : b; }",
    "imin": "i32 imin(i32 a, i32 b) { return a < b ? a : b; }",
    "idiv": """i32 idiv(i32 a, i32 b) {
  if (b == 0) return -1;
  if (b == -1) return (i32)(0u - (u32)a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}""",
    "imod": """i32 imod(i32 a, i32 b) {
  if (b == 0) return a;
  if (b == -1) return 0;
  i32 r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}""",
    "maxf": """float maxf(float a, float b) {
  if (a != a || b != b) return NAN;
  return a > b || (a == b && !signbit(a)) ? a : b;
}""",
    "maxc": "float maxc(float a, float nonzero) { return a < nonzero ? nonzero : a; }",
    "ftoi": """i32 ftoi(float a) {
  return a != a ? 0 : a >= 2147483648.0f ? INT32_MAX : a <= -2147483648.0f ? INT32_MIN : (i32)a;
}""",
    "fbits": f"i32 fbits(float a) {{ i32 r = {CANONICAL_NAN}; if (a == a) memcpy(&r, &a, 4); return r; }}",
    "ibits": "float ibits(i32 a) { float r; memcpy(&r, &a, 4); return r; }",
    "uexp2": f"""float uexp2(float x) {{
  if (x != x) return x;
  float c = x < -150.0f ? -150.0f : x > 128.0f ? 128.0f : x;
  float n = floorf(c + 0.5f), t = c - n;
  i32 h = (i32)n / 2;
  return {_horner("t", EXP2_POLY)} * ldexpf(1.0f, h) * ldexpf(1.0f, (i32)n - h);
}}""",
    "ulog2": f"""float ulog2(float x) {{
  if (x != x || x < 0) return NAN;
  if (x == 0) return -INFINITY;
  if (x == INFINITY) return x;
  int e;
  float m = frexpf(x, &e);
  if (m * 2.0f <= 1.4142135f) {{ m *= 2.0f; e--; }}
  float s = (m - 1.0f) * (1.0f / (m + 1.0f)), q = s * s;
  return (float)e + s * {_horner("q", LOG2_POLY)};
}}""",
    "usqrt": """float usqrt(float x) {
  if (x != x || x < 0) return NAN;
  if (x == 0 || x == INFINITY) return x;
  float y = uexp2(ulog2(x) * 0.5f);
  return (y + x * (1.0f / y)) * 0.5f;
}""",
    "usin": f"""float usin(float x) {{
  if (!isfinite(x)) return NAN;
  float k = floorf(x * 0.15915494f + 0.5f), Q = 1.5707964f;
  float r = (x + k * -6.28125f) + k * -0.0019353072f;
  r = r > Q ? 3.1415927f - r : r < -Q ? -3.1415927f - r : r;
  r = r > Q ? Q : r < -Q ? -Q : r;
  float q = r * r;
  return r * {_horner("q", SIN_POLY)};
}}""",
}


def prelude(code):
    """The includes, and the helpers that `code` needs."""
    needed = ""
    for name, definition in reversed(HELPERS.items()):
        if re.search(rf"\b{name}\(", code + needed):
            needed = f"static inline {definition}\n{needed}"
    return f"{INCLUDES}typedef int32_t i32;\ntypedef uint32_t u32;\n{needed}"
