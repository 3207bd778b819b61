"""Lane kernels: one scalar body, run at every point of a grid, on inputs that broadcast."""

from fuzz.families.body import Expr, apply, constant, where
from fuzz.families.lanes.artifact import Artifact, BuildCache, build, load_artifact
from fuzz.families.lanes.binding import Binding, bind
from fuzz.families.lanes.description import Axis, Grid, Kernel, Plane, matvec, plane
from fuzz.families.lanes.lowering import FORMS, PARALLEL_FORMS, Form, lower
from fuzz.families.lanes.model import expect
from fuzz.families.refusal import Refusal

__all__ = [
    "FORMS",
    "PARALLEL_FORMS",
    "Artifact",
    "Axis",
    "Binding",
    "BuildCache",
    "Expr",
    "Form",
    "Grid",
    "Kernel",
    "Plane",
    "Refusal",
    "apply",
    "bind",
    "build",
    "constant",
    "expect",
    "load_artifact",
    "lower",
    "matvec",
    "plane",
    "where",
]
