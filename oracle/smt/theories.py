"""Each primitive as an SMT-LIB template, once over integers and once over bit-vectors and floats.

Integers with explicit wrapping are far faster for `mul`, `div` and `mod`. Only bits can speak of f32.
Where a primitive faults it still has a value, and what the integers prove of that holds for the bits too.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from oracle.literals import MAX, MIN, DType, Literal
from oracle.smt import floats
from oracle.smt.script import Logic, integer


class Theory(NamedTuple):
    logic: Logic
    sorts: Mapping[DType, str]
    number: Callable[[int], str]  # Spells an i32.
    operations: Mapping[str, str]  # By primitive. {0}, {1} and {2} are the operands.
    faults: Mapping[str, str]  # When a primitive faults.
    domain: str  # What holds of every i32.

    def literal(self, value: Literal) -> str:
        if value.dtype == "f32":
            return floats.from_bits(value.bits)
        return self.number(value.bits) if value.dtype != "bool" else str(value)

    def apply(self, primitive: str, *operands: str) -> str:
        return self.operations[primitive].format(*operands)

    def outside(self, term: str, lo: int, hi: int) -> str:
        """Of an i32, for ends that may themselves lie beyond i32."""
        if lo > hi or lo > MAX or hi < MIN:
            return "true"
        below = self.apply("cmplt_i32", term, self.number(max(lo, MIN)))
        above = self.apply("cmplt_i32", self.number(min(hi, MAX)), term)
        return f"(or {below} {above})"


def _shifts() -> str:
    """A case for each count keeps the product linear."""
    chain = f"(* a {2**31})"
    for count in reversed(range(31)):
        chain = f"(ite (= n {count}) (* a {2**count}) {chain})"
    return chain


PRELUDE = f"""
(define-fun fits ((a Int)) Bool (and (<= {integer(MIN)} a) (<= a {MAX})))
(define-fun carry ((a Int)) Int (ite (> a {MAX}) (- a {2**32}) (ite (< a {integer(MIN)}) (+ a {2**32}) a)))
(define-fun wrap ((a Int)) Int (ite (fits a) a (- (mod (+ a {2**31}) {2**32}) {2**31})))
(define-fun fdiv ((a Int) (b Int)) Int (ite (< b 0) (div (- a) (- b)) (div a b)))
(define-fun fmod ((a Int) (b Int)) Int (ite (< b 0) (- (mod (- a) (- b))) (mod a b)))
(define-fun tdiv ((a Int) (b Int)) Int (ite (< a 0) (- (div (- a) b)) (div a b)))
(define-fun tmod ((a Int) (b Int)) Int (ite (< a 0) (- (mod (- a) b)) (mod a b)))
(define-fun shift ((a Int) (n Int)) Int {_shifts()})
(define-fun ixor ((a Int) (b Int)) Int (carry (bv2int (bvxor ((_ int2bv 32) a) ((_ int2bv 32) b)))))
{floats.DEFINITIONS}
(define-fun bvfdiv ((a Word) (b Word)) Word
  (ite (= (bvsmod a b) (bvsrem a b)) (bvsdiv a b) (bvsub (bvsdiv a b) #x00000001)))
"""

# Each is dozens of f32 operations: too many to search through.
MATH_FUNCTIONS = ("exp2", "log2", "sqrt", "sin")

_LOGICAL = {
    "xor_bool": "(xor {0} {1})",
    "or": "(or {0} {1})",
    "and": "(and {0} {1})",
    "cmplt_bool": "(and (not {0}) {1})",
    "where": "(ite {0} {1} {2})",
    "cast_same": "{0}",
    "identity": "{0}",
    "i8_to_i32": "{0}",
}

INTEGERS = Theory(
    logic="integers",
    sorts={"bool": "Bool", "i32": "Int", "i8": "Int"},
    number=integer,
    operations={
        **_LOGICAL,
        "add_i32": "(carry (+ {0} {1}))",
        "mul_i32": "(wrap (* {0} {1}))",
        "max_i32": "(ite (< {0} {1}) {1} {0})",
        "cmplt_i32": "(< {0} {1})",
        "xor_i32": "(ixor {0} {1})",
        **dict.fromkeys(("shl_checked", "shl_masked"), "(wrap (shift {0} (mod {1} 32)))"),
        "div_trunc": "(carry (tdiv {0} {1}))",
        "mod_trunc": "(tmod {0} {1})",
        "div_floor": "(ite (= {1} 0) (- 1) (carry (fdiv {0} {1})))",
        "mod_floor": "(ite (= {1} 0) {0} (fmod {0} {1}))",
        "bool_to_i32": "(ite {0} 1 0)",
        "i32_to_i8": "(- (mod (+ {0} 128) 256) 128)",
        "i32_to_bool": "(distinct {0} 0)",
    },
    faults={"div_trunc": "(= {1} 0)", "mod_trunc": "(= {1} 0)", "shl_checked": "(or (< {1} 0) (> {1} 31))"},
    domain="(fits {0})",
)

BITS = Theory(
    logic="bits",
    sorts={"bool": "Bool", "i32": "Word", "f32": "Float32", "i8": "Word"},
    number=lambda value: f"#x{value % 2**32:08x}",
    operations={
        **_LOGICAL,
        "add_i32": "(bvadd {0} {1})",
        "mul_i32": "(bvmul {0} {1})",
        "max_i32": "(ite (bvslt {0} {1}) {1} {0})",
        "cmplt_i32": "(bvslt {0} {1})",
        "xor_i32": "(bvxor {0} {1})",
        **dict.fromkeys(("shl_checked", "shl_masked"), "(bvshl {0} (bvand {1} #x0000001f))"),
        "div_trunc": "(bvsdiv {0} {1})",
        "mod_trunc": "(bvsrem {0} {1})",
        "div_floor": "(ite (= {1} #x00000000) #xffffffff (bvfdiv {0} {1}))",
        "mod_floor": "(ite (= {1} #x00000000) {0} (bvsmod {0} {1}))",
        "bool_to_i32": "(ite {0} #x00000001 #x00000000)",
        "i32_to_i8": "((_ sign_extend 24) ((_ extract 7 0) {0}))",
        "i32_to_bool": "(distinct {0} #x00000000)",
        "add_f32": "(fadd {0} {1})",
        "mul_f32": "(fmul {0} {1})",
        "max_f32": "(fmax {0} {1})",
        "cmplt_f32": "(fp.lt {0} {1})",
        "bool_to_f32": "((_ to_fp 8 24) (ite {0} #x3f800000 #x00000000))",
        "i32_to_f32": "((_ to_fp 8 24) RNE {0})",
        "f32_to_bool": "(not (fp.isZero {0}))",
        "f32_to_i32_checked": "(ftrunc {0})",
        "f32_to_i32_clamped": "(ftrunc {0})",
        "bits_to_f32": "((_ to_fp 8 24) {0})",
        "f32_to_bits": "(fbits {0})",
        **{name: f"(f{name} {{0}})" for name in ("recip", *MATH_FUNCTIONS)},
    },
    faults={
        "div_trunc": "(= {1} #x00000000)",
        "mod_trunc": "(= {1} #x00000000)",
        "shl_checked": "(bvugt {1} #x0000001f)",
        "f32_to_i32_checked": "(not (ffits {0}))",
    },
    domain="true",
)
