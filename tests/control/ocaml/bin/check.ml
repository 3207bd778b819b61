(* The rules about the program as a whole: bounds, open ranges and ordering. *)
open Ir

let closed what n = if n.opens <> [] then invalid "%s has an open range" what

let distinct what keys =
  if List.length (List.sort_uniq compare keys) <> List.length keys then invalid "%s" what

let check_after_loop m e =
  let r = snd (split_end e) in
  let stores = List.filter (fun s -> storage (arg s 0) == storage m) (listed_stores e) in
  if stores = [] then invalid "the loop stores nothing to this memory";
  let rec entry v = if v.op = After && is_open r v then entry (arg v 0) else v in
  List.iter
    (fun s -> if entry (target s) != m then invalid "the loop starts from another version")
    stores

let check_node n =
  match (n.op, n.args) with
  | Shrink _, _ -> Interval.check_view n
  | Range, [ bound ] -> closed "a range's bound" bound
  | Assert, _ -> closed "an assert" n
  | Call, _ -> List.iter (closed "a call") n.args
  | After, [ m; ({ op = Store; _ } as s) ] ->
      if target s != m then invalid "after names a store into another version"
  | After, [ m; e ] -> check_after_loop m e
  | End, _ ->
      let effects, r = split_end n in
      if not (List.exists (is_open r) effects) then invalid "end does not use its range"
  | _ -> ()

let program prog =
  let nodes = all_nodes prog in
  let having op = List.filter (fun n -> n.op = op) nodes in
  List.iter check_node nodes;
  let slot n = match n.op with Buffer b -> Some b.slot | _ -> None in
  distinct "two buffers share a slot" (List.filter_map slot nodes);
  let stores = having Store in
  distinct "two stores target one version" (List.map (fun s -> (target s).id) stores);
  let ended = List.map (fun e -> (snd (split_end e)).id) (having End) in
  distinct "a range is closed twice" ended;
  let named = List.concat_map (fun a -> listed_stores (arg a 1)) (having After) in
  List.iter
    (fun s ->
      if not (List.memq s named) then invalid "a store is named by no after";
      if not (List.for_all (fun r -> List.mem r ended) s.opens) then
        invalid "a store's range is never closed")
    stores
