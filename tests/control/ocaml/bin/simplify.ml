(* Constant folding and algebraic rewrites of %out. *)
open Ir

let int k = Graph.const (I k)
let bool b = Graph.const (B b)
let literal n = match n.op with Const c -> Some [| c |] | _ -> None
let is_const n = literal n <> None
let commutes op = List.mem op [ Add; Mul; Max; Xor ]

let fold n =
  let inputs = List.filter_map literal n.args in
  if n.args = [] || n.shape <> [] || List.length inputs <> List.length n.args then None
  else try Some (Graph.const (Interp.compute n inputs).(0)) with Fault _ -> None

let rec build op args =
  let args =
    match (op, args) with
    | Bin o, [ a; b ] when commutes o && (is_const a, a.id) > (is_const b, b.id) -> [ b; a ]
    | _ -> args
  in
  let n = Graph.make op args in
  match fold n with
  | Some c -> c
  | None ->
      let lo, hi = if n.dtype = I32 then Interval.of_node n else Interval.full in
      if lo = hi then int lo else rewrite n

and rewrite n =
  match (n.op, n.args) with
  | Bin op, [ a; b ] when a.dtype = I32 -> int_rules n op a b
  | Bin Add, [ a; { op = Const (F z); _ } ] when z = 0.0 && Float.sign_bit z -> a
  | Bin Mul, [ a; { op = Const (F 1.0); _ } ] -> a
  | Bin Max, [ a; b ] when a == b -> a
  | Bin (Cmplt | Xor), [ a; b ] when a == b -> bool false
  | Bin Xor, [ a; { op = Const (B false); _ } ] -> a
  | Bin Xor, [ { op = Bin Xor; args = [ x; c ]; _ }; d ] when is_const c && is_const d ->
      build n.op [ x; build n.op [ c; d ] ]
  | Where, [ { op = Const (B c); _ }; a; b ] -> if c then a else b
  | Where, [ _; a; b ] when a == b -> a
  | Where, [ c; { op = Const (B true); _ }; { op = Const (B false); _ } ] -> c
  | Cast dtype, [ a ] when a.dtype = dtype -> a
  | Index, [ { op = Stack; args; _ }; { op = Const (I j); _ } ]
    when j >= 0 && j < List.length args ->
      List.nth args j
  | _ -> n

and int_rules n op a b =
  let a0, a1 = Interval.of_node a and b0, b1 = Interval.of_node b in
  match (op, b.op) with
  | (Add | Xor | Shl), Const (I 0) -> a
  | (Mul | Div), Const (I 1) -> a
  | Mod, Const (I (1 | -1)) -> int 0
  | Mod, Const (I m) when a0 >= 0 && a1 < m -> a
  | Div, Const (I k) when k <> 0 && a.op = Bin Mul && arg a 1 == b && (a0, a1) <> Interval.full ->
      arg a 0
  | Xor, _ when a == b -> int 0
  | Max, _ when a == b || a0 >= b1 -> a
  | Max, _ when b0 >= a1 -> b
  | Cmplt, _ when a1 < b0 -> bool true
  | Cmplt, _ when a == b || a0 >= b1 -> bool false
  | _, Const _ when commutes op && a.op = n.op && is_const (arg a 1) ->
      build n.op [ arg a 0; build n.op [ arg a 1; b ] ]
  | _ -> n

let simplify root = memo (fun self n -> build n.op (List.map self n.args)) (Inline.node root)

let print root =
  let out = Buffer.create 256 in
  let name n = if n == root then "%out" else Printf.sprintf "%%v%d" n.id in
  let line n =
    let apply op = String.concat " " (op :: List.map name n.args) in
    let dtype = " dtype=" ^ dtype_name n.dtype in
    match n.op with
    | Const c -> "const " ^ Literal.to_string c
    | Param (slot, _, []) -> Printf.sprintf "param %d%s" slot dtype
    | Param (slot, _, shape) -> Printf.sprintf "param %d%s shape=[%d]" slot dtype (numel shape)
    | Cast _ -> apply "cast" ^ dtype
    | op -> apply (fst (List.find (fun (_, o) -> o = op) Parser.plain_ops))
  in
  List.iter (fun n -> Printf.bprintf out "%s = %s\n" (name n) (line n)) (walk [ root ]);
  Buffer.contents out

(* Anything that involves memory or loops is printed back unchanged. *)
let program text (prog : program) =
  match List.assoc_opt "out" prog with
  | None -> invalid "there is no %%out"
  | Some n when n.has_memory || n.opens <> [] || n.kind <> Value -> Lexer.decode text
  | Some n -> print (simplify n)
