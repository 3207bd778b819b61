(* Scalar arithmetic. An f32 is held in a double and rounded after each op. *)
open Ir

let wrap x = Int32.to_int (Int32.of_int x)
let round32 x = Int32.float_of_bits (Int32.bits_of_float x)

let fmax a b =
  if Float.is_nan a || Float.is_nan b then Float.nan
  else if a = 0.0 && b = 0.0 then (if Float.sign_bit a then b else a)
  else if a > b then a
  else b

let int_op op a b =
  match op with
  | Add -> I (wrap (a + b))
  | Mul -> I (wrap (a * b))
  | Max -> I (max a b)
  | Cmplt -> B (a < b)
  | Xor -> I (a lxor b)
  | Shl ->
      if b < 0 || b > 31 then fault "shift by %d" b;
      I (wrap (a lsl b))
  | Div ->
      if b = 0 then fault "division by zero";
      I (wrap (a / b))
  | Mod ->
      if b = 0 then fault "modulo by zero";
      I (a mod b)

let binary op x y =
  match (op, x, y) with
  | _, I a, I b -> int_op op a b
  | Add, F a, F b -> F (round32 (a +. b))
  | Mul, F a, F b -> F (round32 (a *. b))
  | Max, F a, F b -> F (fmax a b)
  | Cmplt, F a, F b -> B (a < b)
  | Xor, B a, B b -> B (a <> b)
  | _ -> assert false

let recip = function F a -> F (round32 (1.0 /. a)) | _ -> assert false

let float_to_int a =
  let t = Float.trunc a in
  if Float.is_nan t || t < -2147483648.0 || t > 2147483647.0 then
    fault "cannot cast %g to i32" a;
  int_of_float t

let cast dtype x =
  match (dtype, x) with
  | Bool, I a -> B (a <> 0)
  | Bool, F a -> B (a <> 0.0)
  | I32, B a -> I (if a then 1 else 0)
  | I32, F a -> I (float_to_int a)
  | F32, B a -> F (if a then 1.0 else 0.0)
  | F32, I a -> F (round32 (float_of_int a))
  | _ -> x

let equal x y =
  match (x, y) with
  | F a, F b -> a = b || (Float.is_nan a && Float.is_nan b)
  | _ -> x = y
