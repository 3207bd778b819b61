(* Node construction. Equal statements give one node. *)
open Ir

let table : (op * int list, node) Hashtbl.t = Hashtbl.create 256
let next_id = ref 0
let union f nodes = List.sort_uniq compare (List.concat_map f nodes)

let open_ranges id op args =
  let inherited = union (fun a -> a.opens) args in
  match op with
  | Range -> [ id ]
  | End ->
      let r = List.hd (List.rev args) in
      List.filter (fun x -> x <> r.id) inherited
  | _ -> inherited

let params_of op args =
  let params =
    match op with
    | Param (slot, dtype, shape) -> [ (slot, (dtype, shape)) ]
    | Call -> union (fun a -> a.params) (List.tl args)
    | _ -> union (fun a -> a.params) args
  in
  let slots = List.sort_uniq compare (List.map fst params) in
  if List.length slots <> List.length params then invalid "one param slot has two types";
  params

let fresh op args =
  let kind, dtype, shape = Typing.infer op args in
  incr next_id;
  let id = !next_id in
  { id; op; args; kind; dtype; shape;
    opens = open_ranges id op args;
    params = params_of op args;
    has_memory = kind = Memory || List.exists (fun a -> a.has_memory) args }

let identity op args =
  match op with
  | Const (F x) -> [ Int32.to_int (Int32.bits_of_float x) ]
  | _ -> List.map (fun a -> a.id) args

let make op args =
  match op with
  | Buffer _ | Alloc _ | Range -> fresh op args
  | _ -> (
      let key = (op, identity op args) in
      match Hashtbl.find_opt table key with
      | Some n -> n
      | None ->
          let n = fresh op args in
          Hashtbl.add table key n;
          n)

let const c = make (Const c) []
let rebuild n args = if List.for_all2 ( == ) n.args args then n else make n.op args
