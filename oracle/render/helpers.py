"""What comes above the kernel: the headers and static functions that its text names."""

import re

# Kernels with the same headers can share a translation unit, so the two tiny ones are always there.
BASE_HEADERS = ("stdbool.h", "stdint.h")
HEADERS: dict[str, frozenset[str]] = {"string.h": frozenset({"memcpy", "size_t"})}

# Each may call only those above it.
HELPERS: dict[str, str] = {
    "uir_parallel_for": """
void uir_parallel_for(int32_t n, void (*body)(int32_t, void *), void *context);""",
    "from_bits": """
static float from_bits(int32_t a) {
  union { int32_t i; float f; } u = {a};
  return u.f;
}""",
    "to_bits": """
static int32_t to_bits(float a) {
  union { float f; int32_t i; } u = {a};
  return a != a ? 2143289344 : u.i;
}""",
    "max_f32": """
static float max_f32(float a, float b) {
  if (a == 0.0f && b == 0.0f) return a + b;
  return a > b || a != a ? a : b;
}""",
    "clamp_to_i32": """
static int32_t clamp_to_i32(float a) {
  if (a != a) return 0;
  return a >= 0x1p31f ? INT32_MAX : a <= -0x1p31f ? INT32_MIN : (int32_t)a;
}""",
    "div_trunc": """
static int32_t div_trunc(int32_t a, int32_t b) {
  return b == -1 ? (int32_t)(0u - (uint32_t)a) : a / b;
}""",
    "mod_trunc": """
static int32_t mod_trunc(int32_t a, int32_t b) {
  return b == -1 ? 0 : a % b;
}""",
    "div_down": """
static int32_t div_down(int32_t a, int32_t b) {
  if (b == 0) return -1;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}""",
    "mod_down": """
static int32_t mod_down(int32_t a, int32_t b) {
  if (b == 0) return a;
  int32_t r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}""",
    "div_floor": """
static int32_t div_floor(int32_t a, int32_t b) {
  return b == -1 ? (int32_t)(0u - (uint32_t)a) : div_down(a, b);
}""",
    "mod_floor": """
static int32_t mod_floor(int32_t a, int32_t b) {
  return b == -1 ? 0 : mod_down(a, b);
}""",
    "clamp_index": """
static int32_t clamp_index(int32_t i, int32_t last) {
  return i < 0 ? 0 : i > last ? last : i;
}""",
    "floor_f32": """
static float floor_f32(float x) {
  if (!(x > -0x1p23f && x < 0x1p23f)) return x;
  float t = (float)(int32_t)x;
  return t > x ? t - 1.0f : t;
}""",
    "exp2_f32": """
static float exp2_f32(float x) {
  if (x != x) return x;
  float c = x < -150.0f ? -150.0f : x > 128.0f ? 128.0f : x;
  float n = floor_f32(c + 0.5f), t = c - n;
  int32_t h = (int32_t)n / 2, rest = (int32_t)n - h;
  float p = ((1.5252734e-05f * t + 0.0001540353f) * t + 0.0013333558f) * t + 0.009618129f;
  p = (((p * t + 0.05550411f) * t + 0.2402265f) * t + 0.6931472f) * t + 1.0f;
  return p * from_bits((h + 127) << 23) * from_bits((rest + 127) << 23);
}""",
    "log2_f32": """
static float log2_f32(float x) {
  if (x == 0.0f) return -1.0f / 0.0f;
  if (x < 0.0f) return 0.0f / 0.0f;
  if (!(x <= 0x1.fffffep127f)) return x;
  bool tiny = x < 0x1p-126f;
  int32_t bits = to_bits(tiny ? x * 0x1p24f : x), e = (bits >> 23) - (tiny ? 151 : 127);
  float m = from_bits((bits & 0x7fffff) | 0x3f800000);
  if (m > 1.4142135f) m *= 0.5f, e++;
  float s = (m - 1.0f) * (1.0f / (m + 1.0f)), t = s * s;
  float p = (((0.3205989f * t + 0.41219857f) * t + 0.57707804f) * t + 0.9617967f) * t + 2.88539f;
  return (float)e + s * p;
}""",
    "sqrt_f32": """
static float sqrt_f32(float x) {
  if (x == 0.0f || x > 0x1.fffffep127f) return x;
  float y = exp2_f32(log2_f32(x) * 0.5f);
  return (y + x * (1.0f / y)) * 0.5f;
}""",
    "sin_f32": """
static float sin_f32(float x) {
  float q = 1.5707964f, k = floor_f32(x * 0.15915494f + 0.5f);
  float r = (x + k * -6.28125f) + k * -0.0019353072f;
  r = r > q ? 3.1415927f - r : r < -q ? -3.1415927f - r : r;
  r = r > q ? q : r < -q ? -q : r;
  float t = r * r, p = (1.6059044e-10f * t - 2.5052108e-08f) * t + 2.7557319e-06f;
  return r * ((((p * t - 0.0001984127f) * t + 0.008333334f) * t - 0.16666667f) * t + 1.0f);
}""",
}

_WORD = re.compile(r"\w+")


def preamble(kernel: str, qualifiers: str = "static") -> str:
    words = set(_WORD.findall(kernel))
    functions = []
    for name, function in reversed(HELPERS.items()):
        if name in words:
            functions.append(function.replace("static", qualifiers, 1))
            words.update(_WORD.findall(function))
    headers = [*BASE_HEADERS, *(header for header, names in HEADERS.items() if names & words)]
    return "\n".join([*(f"#include <{header}>" for header in headers), *reversed(functions)])
