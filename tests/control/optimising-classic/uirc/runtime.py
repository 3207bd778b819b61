"""The C helper functions. A kernel includes only those that it calls."""

from .evaluate import EXP2_POLY, LOG2_POLY, SIN_POLY
from .scalar import CANONICAL_NAN


def _horner(t, coefficients):
    text = f"{coefficients[0]!r}f"
    for c in coefficients[1:]:
        text = f"({text} * {t} + {c!r}f)"
    return text


HELPERS = {
    "max_i32": "static int32_t max_i32(int32_t a, int32_t b) { return a < b ? b : a; }",
    "max_f32": """static float max_f32(float a, float b) {
  if (a != a || b != b) return NAN;
  if (a == b) return signbit(a) ? b : a;
  return a < b ? b : a;
}""",
    "div_wrap": """static int32_t div_wrap(int32_t a, int32_t b) {
  return b == -1 ? (int32_t)(0u - (uint32_t)a) : a / b;
}""",
    "mod_wrap": "static int32_t mod_wrap(int32_t a, int32_t b) { return b == -1 ? 0 : a % b; }",
    "div_pow2": """static int32_t div_pow2(int32_t a, int k) {
  return (a + ((a >> 31) & ((1 << k) - 1))) >> k;
}""",
    "bits_i32": f"""static int32_t bits_i32(float a) {{
  int32_t r;
  memcpy(&r, &a, 4);
  return a != a ? {CANONICAL_NAN} : r;
}}""",
    "bits_f32": "static float bits_f32(int32_t a) { float r; memcpy(&r, &a, 4); return r; }",
    "uir_exp2": f"""static float uir_exp2(float x) {{
  if (x != x) return x;
  float c = x < -150.0f ? -150.0f : x > 128.0f ? 128.0f : x;
  float n = floorf(c + 0.5f), t = c - n;
  int h = (int)n / 2;
  return {_horner("t", EXP2_POLY)} * ldexpf(1.0f, h) * ldexpf(1.0f, (int)n - h);
}}""",
    "uir_log2": f"""static float uir_log2(float x) {{
  if (x != x || x < 0.0f) return NAN;
  if (x == 0.0f) return -INFINITY;
  if (x == INFINITY) return x;
  int e;
  float m = frexpf(x, &e) * 2.0f;
  if (m > 1.4142135f) m *= 0.5f; else e -= 1;
  float s = (m - 1.0f) * (1.0f / (m + 1.0f)), t = s * s;
  return (float)e + s * {_horner("t", LOG2_POLY)};
}}""",
    "uir_sqrt": """static float uir_sqrt(float x) {
  if (x != x || x < 0.0f) return NAN;
  if (x == 0.0f || x == INFINITY) return x;
  float y = uir_exp2(uir_log2(x) * 0.5f);
  return (y + x * (1.0f / y)) * 0.5f;
}""",
    "uir_sin": f"""static float uir_sin(float x) {{
  if (!isfinite(x)) return NAN;
  const float q = 1.5707964f;
  float k = floorf(x * 0.15915494f + 0.5f);
  float r = (x + k * -6.28125f) + k * -0.0019353072f;
  if (r > q) r = 3.1415927f - r; else if (r < -q) r = -3.1415927f - r;
  r = r > q ? q : r < -q ? -q : r;
  float t = r * r;
  return r * {_horner("t", SIN_POLY)};
}}""",
}


def definitions(used):
    if "uir_sqrt" in used:
        used = used | {"uir_exp2", "uir_log2"}
    return [text for name, text in HELPERS.items() if name in used]
