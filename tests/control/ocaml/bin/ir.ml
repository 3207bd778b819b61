(* The graph that every pass works on. *)

exception Invalid of string
exception Fault of string

let invalid fmt = Printf.ksprintf (fun s -> raise (Invalid s)) fmt
let fault fmt = Printf.ksprintf (fun s -> raise (Fault s)) fmt
let min_i32 = -2147483648
let max_i32 = 2147483647

type dtype = Bool | I32 | F32
type scalar = B of bool | I of int | F of float
type kind = Value | Memory | Effect | Assertion
type binop = Add | Mul | Max | Cmplt | Xor | Shl | Div | Mod

type op =
  | Const of scalar
  | Param of int * dtype * int list
  | Buffer of { size : int; elem : dtype; slot : int; data : scalar array option }
  | Alloc of int * dtype
  | Bin of binop
  | Where
  | Cast of dtype
  | Recip
  | Stack
  | Index
  | Call
  | Assert
  | Shrink of int list
  | Load
  | Store
  | After
  | Range
  | End

type node = {
  id : int;
  op : op;
  args : node list;
  kind : kind;
  dtype : dtype;
  shape : int list;
  opens : int list; (* ids of the open ranges, sorted *)
  params : (int * (dtype * int list)) list;
  has_memory : bool;
}

(* Statements in file order. Several names may share a node. *)
type program = (string * node) list

let dtype_name = function Bool -> "bool" | I32 -> "i32" | F32 -> "f32"
let dtype_of = function B _ -> Bool | I _ -> I32 | F _ -> F32
let zero = function Bool -> B false | I32 -> I 0 | F32 -> F 0.0
let numel shape = List.fold_left ( * ) 1 shape
let arg n i = List.nth n.args i
let is_open r n = List.mem r.id n.opens

let binops =
  [ ("add", Add); ("mul", Mul); ("max", Max); ("cmplt", Cmplt);
    ("xor", Xor); ("shl", Shl); ("div", Div); ("mod", Mod) ]

let binop_name b = fst (List.find (fun (_, x) -> x = b) binops)

(* A call's body is a scope of its own, so it is no operand. *)
let operands n = match n.op with Call -> List.tl n.args | _ -> n.args

let post_order children roots =
  let seen = Hashtbl.create 64 in
  let order = ref [] in
  let rec visit n =
    if not (Hashtbl.mem seen n.id) then begin
      Hashtbl.add seen n.id ();
      List.iter visit (children n);
      order := n :: !order
    end
  in
  List.iter visit roots;
  List.rev !order

let walk roots = post_order operands roots
let all_nodes (prog : program) = walk (List.map snd prog)
let rec version m = match m.op with Shrink _ -> version (arg m 0) | _ -> m

let rec storage m =
  match m.op with Shrink _ | After -> storage (arg m 0) | _ -> m

(* The version that a load reads or a store targets. *)
let target n = version (arg n 0)

let split_end e =
  match List.rev e.args with
  | r :: effects -> (List.rev effects, r)
  | [] -> assert false

let rec listed_stores e =
  match e.op with
  | Store -> [ e ]
  | _ -> List.concat_map listed_stores (fst (split_end e))

let buffers prog =
  all_nodes prog
  |> List.filter_map (fun n ->
         match n.op with Buffer b -> Some (b.slot, n) | _ -> None)
  |> List.sort (fun (a, _) (b, _) -> compare a b)
  |> List.map snd

(* [memo f] is the recursive function [f], computed once per node. *)
let memo f =
  let table = Hashtbl.create 64 in
  let rec self n =
    match Hashtbl.find_opt table n.id with
    | Some v -> v
    | None ->
        let v = f self n in
        Hashtbl.replace table n.id v;
        v
  in
  self
