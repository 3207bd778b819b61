(* Ordering a cone into nested blocks. *)
open Ir

type step = Do of node | Loop of node * step list

exception Cycle

(* Pairs (a, b) where a has to run before b. *)
let edges cone =
  let loads = Hashtbl.create 16 in
  List.iter (fun n -> if n.op = Load then Hashtbl.add loads (target n).id n) cone;
  List.concat_map
    (fun n ->
      let readers = if n.op = Store then Hashtbl.find_all loads (target n).id else [] in
      List.map (fun a -> (a, n)) (operands n @ readers))
    cone

let build (place : Place.t) roots =
  let cone = walk roots in
  let edges = edges cone in
  let position = Hashtbl.create 64 in
  List.iteri (fun i n -> Hashtbl.add position n.id i) cone;
  let by_walk a b = compare (Hashtbl.find position a.id) (Hashtbl.find position b.id) in
  let rec block path =
    let item n =
      let h = place.home n in
      if h = path then (if n.op = Range then None else Some n)
      else if Place.starts_with path h then Some (place.end_of (List.nth h (List.length path)))
      else None
    in
    let preds = Hashtbl.create 64 in
    List.iter
      (fun (a, b) ->
        match (item a, item b) with
        | Some x, Some y when x != y -> Hashtbl.add preds y.id x
        | _ -> ())
      edges;
    let finished = Hashtbl.create 64 and steps = ref [] in
    let rec emit n =
      match Hashtbl.find_opt finished n.id with
      | Some true -> ()
      | Some false -> raise Cycle
      | None ->
          Hashtbl.replace finished n.id false;
          List.iter emit (List.sort_uniq by_walk (Hashtbl.find_all preds n.id));
          Hashtbl.replace finished n.id true;
          steps := step n :: !steps
    and step n =
      if n.op = End then
        let r = snd (split_end n) in
        Loop (r, block (path @ [ r.id ]))
      else Do n
    in
    List.iter (fun n -> if place.home n = path && n.op <> Range then emit n) cone;
    List.rev !steps
  in
  block []

let check_acyclic prog =
  let place = Place.analyse prog in
  try ignore (build place place.live)
  with Cycle -> invalid "loads and stores cannot be ordered"

let steps place roots =
  try build place roots with Cycle -> fault "loads and stores cannot be ordered"
