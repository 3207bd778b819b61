"""Arrays as the families take them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzz.families.refusal import Refusal
from oracle.literals import DType

Array = NDArray[Any]

STORED_AS: dict[DType, np.dtype[Any]] = {
    "bool": np.dtype("?"),
    "i32": np.dtype("<i4"),
    "f32": np.dtype("<f4"),
}


def converted(argument: str, given: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """A copy in `dtype`. Numbers are rounded to a float, but never changed to fit an integer or a bool."""
    try:
        array = np.asarray(given)
    except ValueError:
        raise Refusal(argument, "its rows differ in length; give a rectangular array") from None
    if array.dtype.kind not in "biuf":
        raise Refusal(argument, f"it holds {array.dtype.name} items; give numbers that fit {dtype.name}")
    with np.errstate(all="ignore"):
        result = array.astype(dtype, order="C")
    if dtype.kind != "f" and not np.array_equal(result, array):
        raise Refusal(argument, f"{array[result != array].flat[0]} does not fit {dtype.name}")
    return result
