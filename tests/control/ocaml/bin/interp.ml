(* The interpreter. A value is an array of scalars, of length 1 for a scalar. *)
open Ir

let as_int v = match v.(0) with I k -> k | _ -> assert false

let compute n (inputs : scalar array list) =
  match (n.op, inputs) with
  | Const c, _ -> [| c |]
  | Bin op, [ a; b ] -> [| Arith.binary op a.(0) b.(0) |]
  | Where, [ c; a; b ] -> if c.(0) = B true then a else b
  | Cast dtype, [ a ] -> [| Arith.cast dtype a.(0) |]
  | Recip, [ a ] -> [| Arith.recip a.(0) |]
  | Stack, _ -> Array.concat inputs
  | Index, [ x; j ] ->
      let j = as_int j in
      if j < 0 || j >= Array.length x then fault "index %d is out of range" j;
      [| x.(j) |]
  | Assert, [ a; b ] -> [| B (Array.for_all2 Arith.equal a b) |]
  | Param (slot, _, _), _ -> fault "param %d outside a call" slot
  | _ -> assert false

(* Evaluates a cone without memory. Each call gets a cache of its own. *)
let rec pure actuals root =
  let step self n =
    match (n.op, actuals) with
    | Param (slot, _, _), Some values -> List.nth values slot
    | Call, _ -> pure (Some (List.map self (operands n))) (arg n 0)
    | _ -> compute n (List.map self n.args)
  in
  memo step root

let initial n =
  match n.op with
  | Buffer { data = Some data; _ } -> Array.copy data
  | _ -> Array.make (numel n.shape) (zero n.dtype)

(* Runs the schedule of [root] on fresh memory. *)
let with_memory place root =
  let values = Hashtbl.create 64 and views = Hashtbl.create 16 in
  let get n = Hashtbl.find values n.id in
  let view n = Hashtbl.find views n.id in
  let execute n =
    match (n.op, n.args) with
    | (Buffer _ | Alloc _), _ -> Hashtbl.replace views n.id (initial n, 0)
    | After, [ m; _ ] -> Hashtbl.replace views n.id (view m)
    | Shrink _, [ m; offset ] ->
        let cells, base = view m in
        Hashtbl.replace views n.id (cells, base + as_int (get offset))
    | Load, [ m ] ->
        let cells, base = view m in
        Hashtbl.replace values n.id (Array.sub cells base (numel n.shape))
    | Store, [ m; x ] ->
        let cells, base = view m in
        Array.blit (get x) 0 cells base (numel m.shape)
    | _ -> Hashtbl.replace values n.id (compute n (List.map get n.args))
  in
  let rec run = function
    | Schedule.Do n -> execute n
    | Schedule.Loop (r, body) ->
        for i = 0 to as_int (get (arg r 0)) - 1 do
          Hashtbl.replace values r.id [| I i |];
          List.iter run body
        done
  in
  List.iter run (Schedule.steps place [ root ]);
  get root

(* The name of the first assert that does not hold. *)
let first_failure (prog : program) =
  let place = lazy (Place.analyse (Inline.program prog)) in
  let holds n =
    let result =
      if n.has_memory then with_memory (Lazy.force place) (Inline.node n) else pure None n
    in
    result.(0) = B true
  in
  List.find_opt (fun (_, n) -> n.op = Assert && not (holds n)) prog |> Option.map fst
