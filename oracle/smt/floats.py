"""The f32 operations that take more than one SMT-LIB operator, as definitions."""

from oracle.literals import NAN_BITS, f32


def from_bits(bits: int) -> str:
    return f"((_ to_fp 8 24) #x{bits:08x})"


def _f(value: float) -> str:
    return from_bits(f32(value).bits)


def _polynomial(t: str, first: float, *later: float) -> str:
    total = _f(first)
    for coefficient in later:
        total = f"(fadd (fmul {total} {t}) {_f(coefficient)})"
    return total


_EXP2 = _polynomial(
    "t", 1.5252734e-05, 0.0001540353, 0.0013333558, 0.009618129, 0.05550411, 0.2402265, 0.6931472, 1.0
)
_LOG2 = _polynomial("q", 0.3205989, 0.41219857, 0.57707804, 0.9617967, 2.88539)
_SIN = _polynomial(
    "q", 1.6059044e-10, -2.5052108e-08, 2.7557319e-06, -0.0001984127, 0.008333334, -0.16666667, 1.0
)
_NAN = "(_ NaN 8 24)"

DEFINITIONS = f"""
(define-sort Word () (_ BitVec 32))
(define-fun fadd ((a Float32) (b Float32)) Float32 (fp.add RNE a b))
(define-fun fmul ((a Float32) (b Float32)) Float32 (fp.mul RNE a b))
(define-fun frecip ((a Float32)) Float32 (fp.div RNE {_f(1)} a))
(define-fun fmax ((a Float32) (b Float32)) Float32
  (ite (or (fp.isNaN a) (fp.isNaN b)) {_NAN}
    (ite (fp.lt a b) b (ite (fp.lt b a) a (ite (fp.isNegative a) b a)))))
(define-fun fbits ((a Float32)) Word (ite (fp.isNaN a) #x{NAN_BITS:08x} (fp.to_ieee_bv a)))
(define-fun ffits ((a Float32)) Bool (and (fp.geq a {_f(-(2.0**31))}) (fp.lt a {_f(2.0**31)})))
(define-fun ftrunc ((a Float32)) Word
  (ite (ffits a) ((_ fp.to_sbv 32) RTZ a)
    (ite (fp.isNaN a) #x00000000 (ite (fp.isNegative a) #x80000000 #x7fffffff))))
(define-fun fclamp ((a Float32) (lo Float32) (hi Float32)) Float32
  (ite (fp.lt a lo) lo (ite (fp.gt a hi) hi a)))
(define-fun fnearest ((a Float32)) Float32 (fp.roundToIntegral RTN (fadd a {_f(0.5)})))
(define-fun fpower ((n Word)) Float32 ((_ to_fp 8 24) (bvshl (bvadd n #x0000007f) #x00000017)))
(define-fun fexp2 ((x Float32)) Float32
  (let ((c (fclamp x {_f(-150)} {_f(128)})))
  (let ((t (fp.sub RNE c (fnearest c))) (n (ftrunc (fnearest c))))
  (let ((h (bvsdiv n #x00000002)))
    (ite (fp.isNaN x) x (fmul (fmul {_EXP2} (fpower h)) (fpower (bvsub n h))))))))
(define-fun flog2 ((x Float32)) Float32
  (let ((normal (fbits (ite (fp.isSubnormal x) (fmul x {_f(2.0**24)}) x))))
  (let ((m ((_ to_fp 8 24) (bvor (bvand normal #x007fffff) #x3f800000)))
        (e (bvsub (bvlshr normal #x00000017) (ite (fp.isSubnormal x) #x00000097 #x0000007f))))
  (let ((high (fp.gt m {_f(1.4142135)})))
  (let ((m (ite high (fmul m {_f(0.5)}) m)) (e (ite high (bvadd e #x00000001) e)))
  (let ((s (fmul (fadd m {_f(-1)}) (frecip (fadd m {_f(1)})))))
  (let ((q (fmul s s)))
    (ite (fp.isZero x) (_ -oo 8 24) (ite (or (fp.isNaN x) (fp.isNegative x)) {_NAN}
      (ite (fp.isInfinite x) x (fadd ((_ to_fp 8 24) RNE e) (fmul s {_LOG2}))))))))))))
(define-fun fsqrt ((x Float32)) Float32
  (let ((y (fexp2 (fmul (flog2 x) {_f(0.5)}))))
    (ite (or (fp.isZero x) (= x (_ +oo 8 24))) x (fmul (fadd y (fmul x (frecip y))) {_f(0.5)}))))
(define-fun fsin ((x Float32)) Float32
  (let ((k (fnearest (fmul x {_f(0.15915494)}))) (quarter {_f(1.5707964)}) (half {_f(3.1415927)}))
  (let ((r (fadd (fadd x (fmul k {_f(-6.28125)})) (fmul k {_f(-0.0019353072)}))))
  (let ((r (ite (fp.gt r quarter) (fp.sub RNE half r)
             (ite (fp.lt r (fp.neg quarter)) (fp.sub RNE (fp.neg half) r) r))))
  (let ((r (fclamp r (fp.neg quarter) quarter)))
  (let ((q (fmul r r)))
    (ite (fp.isInfinite x) {_NAN} (fmul r {_SIN}))))))))
"""
