(* Homes: the loops, outermost first, inside which each live node runs. *)
open Ir

type t = {
  live : node list;
  home : node -> int list;
  end_of : int -> node;
}

let rec common_prefix a b =
  match (a, b) with
  | x :: a, y :: b when x = y -> x :: common_prefix a b
  | _ -> []

let starts_with prefix l = common_prefix prefix l = prefix
let take k l = List.filteri (fun i _ -> i < k) l
let longer a b = if List.length b > List.length a then b else a

let analyse prog =
  let live = walk (List.filter (fun n -> n.opens = []) (all_nodes prog)) in
  let ends = Hashtbl.create 16 and stores = Hashtbl.create 16 in
  let users = Hashtbl.create 64 in
  List.iter
    (fun n ->
      if n.op = End then Hashtbl.replace ends (snd (split_end n)).id n;
      if n.op = Store then Hashtbl.replace stores (target n).id n;
      List.iter (fun a -> Hashtbl.add users a.id n) (operands n))
    live;
  let end_of r = Hashtbl.find ends r in
  let natural =
    memo (fun self n ->
        List.fold_left (fun best r -> longer best (self (end_of r) @ [ r ])) [] n.opens)
  in
  let sink load =
    let h = natural load in
    let place_of u = natural (if u.op = Range then end_of u.id else u) in
    let uses = List.map place_of (Hashtbl.find_all users load.id) in
    match (uses, Hashtbl.find_opt stores (target load).id) with
    | first :: rest, Some store ->
        let p = List.fold_left common_prefix first rest in
        let depth = List.length h in
        if List.length p > depth && starts_with (take (depth + 1) p) (natural store) then p
        else h
    | _ -> h
  in
  let home = memo (fun _ n -> if n.op = Load then sink n else natural n) in
  { live; home; end_of }

let final_version prog buffer =
  let afters = List.filter (fun n -> n.op = After && n.opens = []) (all_nodes prog) in
  let rec follow v =
    match List.rev (List.filter (fun a -> arg a 0 == v) afters) with
    | last :: _ -> follow last
    | [] -> v
  in
  follow buffer
