"""Strided views: a chain of movement ops merged into one affine map onto flat data."""

import math
from dataclasses import dataclass


def row_major(shape):
    return tuple(math.prod(shape[k + 1 :]) for k in range(len(shape)))


@dataclass(frozen=True)
class View:
    shape: tuple
    strides: tuple
    offset: int = 0

    @classmethod
    def dense(cls, shape):
        return cls(shape, row_major(shape))

    @property
    def uniform(self):
        """Whether all elements lie in one cell."""
        return all(d == 1 or s == 0 for d, s in zip(self.shape, self.strides, strict=False))

    def positions(self):
        cells = [self.offset]
        for d, stride in zip(self.shape, self.strides, strict=False):
            cells = [cell + k * stride for cell in cells for k in range(d)]
        return cells

    def permute(self, order):
        return View(tuple(self.shape[k] for k in order), tuple(self.strides[k] for k in order), self.offset)

    def expand(self, shape):
        if not self.shape:
            return View(shape, (0,) * len(shape), self.offset)
        strides = tuple(
            s if old == new else 0 for s, old, new in zip(self.strides, self.shape, shape, strict=False)
        )
        return View(shape, strides, self.offset)

    def shrink(self, starts, shape):
        return View(
            shape, self.strides, self.offset + sum(o * s for o, s in zip(starts, self.strides, strict=False))
        )

    def index(self, coordinates):
        m = len(coordinates)
        return View(self.shape[m:], self.strides[m:], self.shrink(coordinates, self.shape).offset)

    def _runs(self):
        """The (length, stride) of each maximal group of axes that steps evenly through the data."""
        runs = []
        for d, stride in zip(self.shape, self.strides, strict=False):
            if d == 1:
                continue
            if runs and runs[-1][1] == d * stride:
                runs[-1] = (runs[-1][0] * d, stride)
            else:
                runs.append((d, stride))
        return runs

    def reshape(self, shape):
        """The same elements under another shape, or None if no strides describe that."""
        runs, strides = self._runs(), []
        left, stride = 1, 0
        for d in reversed(shape):
            if left == 1 and d > 1:
                left, stride = runs.pop()
            if left % d:
                return None
            strides.append(stride)
            left, stride = left // d, stride * d
        return View(shape, tuple(reversed(strides)), self.offset)
