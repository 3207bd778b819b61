(* Replacing calls by their bodies. *)
open Ir

(* [body] must be free of calls. *)
let substitute body actuals =
  let step self n =
    match n.op with
    | Param (slot, _, _) -> List.nth actuals slot
    | _ -> Graph.rebuild n (List.map self n.args)
  in
  memo step body

let node : node -> node =
  memo (fun self n ->
      match (n.op, List.map self n.args) with
      | Call, body :: actuals -> substitute body actuals
      | _, args -> Graph.rebuild n args)

let program (prog : program) : program = List.map (fun (name, n) -> (name, node n)) prog
