"""The language's four math functions. Each `+`, `*` and `/` here is one rounded f32 operation."""

import numpy as np

from oracle.interpreter.arrays import Array

F = np.float32

EXP2_TERMS = (1.5252734e-05, 0.0001540353, 0.0013333558, 0.009618129, 0.05550411, 0.2402265, 0.6931472, 1.0)
LOG2_TERMS = (0.3205989, 0.41219857, 0.57707804, 0.9617967, 2.88539)
SIN_TERMS = (1.6059044e-10, -2.5052108e-08, 2.7557319e-06, -0.0001984127, 0.008333334, -0.16666667, 1.0)
_QUARTER_TURN = F(1.5707964)
_HALF_TURN = F(3.1415927)


def _polynomial(t: Array, terms: tuple[float, ...]) -> Array:
    total: Array = np.full_like(t, terms[0])
    for term in terms[1:]:
        total = total * t + F(term)
    return total


def exp2(x: Array) -> Array:
    clamped = np.clip(np.where(np.isnan(x), F(0), x), F(-150), F(128))
    whole = np.floor(clamped + F(0.5))
    half = np.trunc(whole * F(0.5))
    scaled = _polynomial(clamped - whole, EXP2_TERMS) * np.ldexp(F(1), half.astype(np.int32))
    return np.where(np.isnan(x), x, scaled * np.ldexp(F(1), (whole - half).astype(np.int32)))


def log2(x: Array) -> Array:
    fraction, exponent = np.frexp(x)
    is_high = fraction * F(2) > F(1.4142135)
    mantissa = np.where(is_high, fraction, fraction * F(2))
    power = np.where(is_high, exponent, exponent - 1).astype(F)
    s = (mantissa - F(1)) * (F(1) / (mantissa + F(1)))
    result = power + s * _polynomial(s * s, LOG2_TERMS)
    return np.where(x == 0, F(-np.inf), np.where(x < 0, F(np.nan), np.where(np.isfinite(x), result, x)))


def sqrt(x: Array) -> Array:
    guess = exp2(log2(x) * F(0.5))
    return np.where((x == 0) | (x == np.inf), x, (guess + x * (F(1) / guess)) * F(0.5))


def sin(x: Array) -> Array:
    turns = np.floor(x * F(0.15915494) + F(0.5))
    r = (x + turns * F(-6.28125)) + turns * F(-0.0019353072)
    r = np.where(r > _QUARTER_TURN, _HALF_TURN - r, np.where(r < -_QUARTER_TURN, -_HALF_TURN - r, r))
    r = np.clip(r, -_QUARTER_TURN, _QUARTER_TURN)
    return np.where(np.isfinite(x), r * _polynomial(r * r, SIN_TERMS), F(np.nan))
