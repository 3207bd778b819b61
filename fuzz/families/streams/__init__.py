"""Stream kernels: vectors popped from packed buffers, put through one scalar body, and pushed."""

from fuzz.families.body import Expr, apply, constant, where
from fuzz.families.refusal import Refusal
from fuzz.families.streams.binding import Binding, bind
from fuzz.families.streams.containment import Containment, prove_inside
from fuzz.families.streams.description import Buffer, Descriptor, Kernel, SparseStream, Stream
from fuzz.families.streams.elements import ELEMENTS
from fuzz.families.streams.formats import compress, pack, unpack
from fuzz.families.streams.lowering import FORMS, Form, lower
from fuzz.families.streams.model import expect, visited

__all__ = [
    "ELEMENTS",
    "FORMS",
    "Binding",
    "Buffer",
    "Containment",
    "Descriptor",
    "Expr",
    "Form",
    "Kernel",
    "Refusal",
    "SparseStream",
    "Stream",
    "apply",
    "bind",
    "compress",
    "constant",
    "expect",
    "lower",
    "pack",
    "prove_inside",
    "unpack",
    "visited",
    "where",
]
