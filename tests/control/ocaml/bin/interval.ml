(* Intervals of i32 nodes, and the bounds proof of views. *)
open Ir

let full = (min_i32, max_i32)
let fit (lo, hi) = if lo < min_i32 || hi > max_i32 then full else (lo, hi)
let hull (a0, a1) (b0, b1) = (min a0 b0, max a1 b1)

let corners f (a0, a1) (b0, b1) =
  let ends = [ f a0 b0; f a0 b1; f a1 b0; f a1 b1 ] in
  (List.fold_left min max_int ends, List.fold_left max min_int ends)

let rule get n =
  match (n.op, n.args) with
  | Const (I c), _ -> (c, c)
  | Bin Add, [ a; b ] ->
      let a0, a1 = get a and b0, b1 = get b in
      (a0 + b0, a1 + b1)
  | Bin Mul, [ a; b ] -> corners ( * ) (get a) (get b)
  | Bin Max, [ a; b ] ->
      let a0, a1 = get a and b0, b1 = get b in
      (max a0 b0, max a1 b1)
  | Bin Div, [ a; b ] ->
      let b0, b1 = get b in
      if b0 > 0 || b1 < 0 then corners ( / ) (get a) (b0, b1) else full
  | Bin Mod, [ a; { op = Const (I m); _ } ] when m > 0 ->
      let a0, a1 = get a in
      if a0 >= 0 then (0, min (m - 1) a1) else (1 - m, m - 1)
  | Where, [ _; a; b ] -> hull (get a) (get b)
  | Cast _, [ a ] when a.dtype = Bool -> (0, 1)
  | Range, [ bound ] -> (0, max (snd (get bound) - 1) 0)
  | Index, [ { op = Stack; args = first :: rest; _ }; _ ] ->
      List.fold_left (fun acc a -> hull acc (get a)) (get first) rest
  | _ -> full

let of_node : node -> int * int = memo (fun get n -> fit (rule get n))

let check_view view =
  let lo, hi = of_node (arg view 1) in
  let room = numel (arg view 0).shape in
  if lo < 0 || hi + numel view.shape > room then
    invalid "offset in [%d, %d] may leave a memory of length %d" lo hi room
