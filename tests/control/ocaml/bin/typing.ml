(* The type rules: kind, dtype and shape of an op applied to operands. *)
open Ir

let need ok what = if not ok then invalid "%s" what
let value n = need (n.kind = Value) "operand is not a value"
let memory n = need (n.kind = Memory) "operand is not memory"
let effect n = need (n.kind = Effect) "operand is not an effect"
let same a b = need (a.dtype = b.dtype && a.shape = b.shape) "types differ"

let scalar n =
  value n;
  need (n.shape = []) "operand is not a scalar"

let int_scalar n =
  scalar n;
  need (n.dtype = I32) "operand is not an i32"

let binary op a b =
  scalar a;
  scalar b;
  same a b;
  let allowed =
    match op with
    | Add | Mul | Max | Cmplt -> [ I32; F32 ]
    | Xor -> [ I32; Bool ]
    | Shl | Div | Mod -> [ I32 ]
  in
  need (List.mem a.dtype allowed) ("wrong dtype for " ^ binop_name op);
  if op = Cmplt then Bool else a.dtype

let call body actuals =
  List.iter value (body :: actuals);
  need (not body.has_memory) "call body reaches memory";
  List.iter
    (fun (slot, ty) ->
      match List.nth_opt actuals slot with
      | None -> invalid "no argument for param %d" slot
      | Some a -> need ((a.dtype, a.shape) = ty) "argument has the wrong type")
    body.params

let infer op args =
  match (op, args) with
  | Const c, [] -> (Value, dtype_of c, [])
  | Param (_, dtype, shape), [] -> (Value, dtype, shape)
  | Buffer b, [] -> (Memory, b.elem, [ b.size ])
  | Alloc (size, dtype), [] -> (Memory, dtype, [ size ])
  | Bin op, [ a; b ] -> (Value, binary op a b, [])
  | Where, [ c; a; b ] ->
      List.iter scalar args;
      need (c.dtype = Bool) "condition is not a bool";
      same a b;
      (Value, a.dtype, [])
  | Cast dtype, [ a ] ->
      scalar a;
      (Value, dtype, [])
  | Recip, [ a ] ->
      scalar a;
      need (a.dtype = F32) "recip needs an f32";
      (Value, F32, [])
  | Stack, a :: rest ->
      List.iter scalar args;
      List.iter (same a) rest;
      (Value, a.dtype, [ List.length args ])
  | Index, [ x; j ] ->
      value x;
      need (x.shape <> []) "cannot index a scalar";
      int_scalar j;
      (Value, x.dtype, [])
  | Call, body :: actuals ->
      call body actuals;
      (Value, body.dtype, body.shape)
  | Assert, [ a; b ] ->
      List.iter value args;
      same a b;
      (Assertion, Bool, [])
  | Shrink shape, [ m; offset ] ->
      memory m;
      int_scalar offset;
      need (List.length shape <= 1) "a view has rank 0 or 1";
      (Memory, m.dtype, shape)
  | Load, [ m ] ->
      memory m;
      (Value, m.dtype, m.shape)
  | Store, [ m; x ] ->
      memory m;
      value x;
      same m x;
      (Effect, m.dtype, [])
  | After, [ m; e ] ->
      memory m;
      need (version m == m) "after needs a version, not a view";
      effect e;
      (Memory, m.dtype, m.shape)
  | Range, [ bound ] ->
      int_scalar bound;
      (Value, I32, [])
  | End, _ :: _ :: _ ->
      let reversed = List.rev args in
      need ((List.hd reversed).op = Range) "end needs a range last";
      List.iter effect (List.tl reversed);
      (Effect, Bool, [])
  | _ -> invalid "wrong number of operands"
