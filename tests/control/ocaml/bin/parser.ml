(* From statements to nodes. *)
open Ir
open Lexer

let allow st keys =
  List.iter
    (fun (key, _) ->
      if not (List.mem key keys) then invalid "%s takes no attribute %s" st.opname key)
    st.attrs

let optional st key = List.assoc_opt key st.attrs

let required st key =
  match optional st key with
  | Some v -> v
  | None -> invalid "%s needs %s=" st.opname key

let parse_dtype = function
  | "bool" -> Bool
  | "i32" -> I32
  | "f32" -> F32
  | s -> invalid "unknown dtype %s" s

let parse_size s =
  let n = Literal.nat s in
  if n < 1 then invalid "a size must be at least 1";
  n

let parse_shape s =
  let n = String.length s in
  if n < 2 || s.[0] <> '[' || s.[n - 1] <> ']' then invalid "bad list %s" s;
  List.map parse_size (split is_blank (slice s 1 (n - 1)))

let wide_spaces =
  [ "\u{85}"; "\u{a0}"; "\u{1680}"; "\u{2000}"; "\u{2001}"; "\u{2002}"; "\u{2003}";
    "\u{2004}"; "\u{2005}"; "\u{2006}"; "\u{2007}"; "\u{2008}"; "\u{2009}"; "\u{200a}";
    "\u{2028}"; "\u{2029}"; "\u{202f}"; "\u{205f}"; "\u{3000}" ]

let narrow_spaces s =
  let out = Bytes.of_string s in
  let blank_out i w =
    let k = String.length w in
    if i + k <= String.length s && String.sub s i k = w then Bytes.fill out i k ' '
  in
  String.iteri (fun i c -> if c > '~' then List.iter (blank_out i) wide_spaces) s;
  Bytes.to_string out

let parse_data size dtype s =
  let is_space c = (c >= '\t' && c <= '\r') || (c >= '\028' && c <= ' ') in
  let inner = strip (fun c -> c = '[' || c = ']') (narrow_spaces s) in
  let items = List.map Literal.parse (split is_space inner) in
  if List.length items <> size then invalid "data has the wrong length";
  if List.exists (fun c -> dtype_of c <> dtype) items then invalid "data has the wrong dtype";
  Array.of_list items

let only_word st =
  match st.words with [ w ] -> w | _ -> invalid "%s takes one operand" st.opname

let dtype_attr st = parse_dtype (required st "dtype")

let parse_const st =
  allow st [ "dtype" ];
  let c = Literal.parse (only_word st) in
  match Option.map parse_dtype (optional st "dtype") with
  | None -> Const c
  | Some dtype ->
      if dtype_of c = F32 && dtype <> F32 then invalid "an f32 literal must stay f32";
      Const (Arith.cast dtype c)

let parse_param st =
  allow st [ "dtype"; "shape" ];
  let shape =
    match Option.map parse_shape (optional st "shape") with
    | None -> []
    | Some [ k ] -> [ k ]
    | Some _ -> invalid "a param's shape has one size"
  in
  Param (Literal.nat (only_word st), dtype_attr st, shape)

let parse_buffer st =
  allow st [ "dtype"; "slot"; "data" ];
  let size = parse_size (only_word st) and elem = dtype_attr st in
  let slot = Literal.nat (required st "slot") in
  Buffer { size; elem; slot; data = Option.map (parse_data size elem) (optional st "data") }

let plain_ops =
  List.map (fun (name, b) -> (name, Bin b)) binops
  @ [ ("where", Where); ("recip", Recip); ("stack", Stack); ("index", Index);
      ("call", Call); ("assert", Assert); ("load", Load); ("store", Store);
      ("after", After); ("range", Range); ("end", End) ]

let operand env word =
  if word.[0] = '%' then
    match Hashtbl.find_opt env (drop 1 word) with
    | Some n -> n
    | None -> invalid "%s is not defined" word
  else Graph.const (Literal.parse word)

let node env st =
  let apply op = Graph.make op (List.map (operand env) st.words) in
  match st.opname with
  | "const" -> Graph.make (parse_const st) []
  | "param" -> Graph.make (parse_param st) []
  | "buffer" -> Graph.make (parse_buffer st) []
  | "alloc" ->
      allow st [ "dtype" ];
      Graph.make (Alloc (parse_size (only_word st), dtype_attr st)) []
  | "cast" ->
      allow st [ "dtype" ];
      apply (Cast (dtype_attr st))
  | "shrink" ->
      allow st [ "shape" ];
      apply (Shrink (parse_shape (required st "shape")))
  | name -> (
      allow st [];
      match List.assoc_opt name plain_ops with
      | Some op -> apply op
      | None -> invalid "unknown op '%s'" name)

let parse text : program =
  let env = Hashtbl.create 64 in
  let add prog st =
    if Hashtbl.mem env st.name then invalid "%%%s is defined twice" st.name;
    let n = try node env st with Invalid why -> invalid "%%%s: %s" st.name why in
    Hashtbl.add env st.name n;
    (st.name, n) :: prog
  in
  List.rev (List.fold_left add [] (statements text))
