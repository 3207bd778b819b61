(* Reading and printing literals. *)
open Ir
open Lexer

let is_nat s = s <> "" && String.for_all is_digit s

let nat s =
  if not (is_nat s) then invalid "expected a natural number, got '%s'" s;
  match int_of_string_opt s with
  | Some n -> n
  | None -> max_int / 4 (* Any slot is legal, and no size this large is. *)

let is_exponent s =
  String.length s >= 2
  && (s.[0] = 'e' || s.[0] = 'E')
  && is_nat (drop (if s.[1] = '+' || s.[1] = '-' then 2 else 1) s)

let is_float s =
  let i = skip is_digit s 0 in
  if i < String.length s && s.[i] = '.' then
    let j = skip is_digit s (i + 1) in
    j > 1 && (j = String.length s || is_exponent (drop j s))
  else i > 0 && is_exponent (drop i s)

let parse = function
  | "true" -> B true
  | "false" -> B false
  | "inf" -> F Float.infinity
  | "-inf" -> F Float.neg_infinity
  | "nan" -> F Float.nan
  | s ->
      let body = if s <> "" && s.[0] = '-' then drop 1 s else s in
      if is_nat body then
        match int_of_string_opt s with
        | Some n when n >= min_i32 && n <= max_i32 -> I n
        | _ -> invalid "%s does not fit in i32" s
      else if is_float body then F (Arith.round32 (float_of_string s))
      else invalid "bad literal '%s'" s

let to_string = function
  | B b -> string_of_bool b
  | I n -> string_of_int n
  | F x when Float.is_nan x -> "nan"
  | F x when x = Float.infinity -> "inf"
  | F x when x = Float.neg_infinity -> "-inf"
  | F x -> Printf.sprintf "%.8e" x
