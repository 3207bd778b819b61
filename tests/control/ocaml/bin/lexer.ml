(* From bytes to statements made of tokens. *)
open Ir

type statement = {
  name : string;
  opname : string;
  words : string list;
  attrs : (string * string) list;
}

let is_blank c = c = ' ' || c = '\t'
let is_digit c = c >= '0' && c <= '9'
let is_lower c = (c >= 'a' && c <= 'z') || c = '_'
let is_letter c = is_lower c || (c >= 'A' && c <= 'Z')
let is_name c = is_letter c || is_digit c
let drop k s = String.sub s k (String.length s - k)
let slice s i j = String.sub s i (j - i)

(* The first position from [i] on whose character fails [p]. *)
let rec skip p s i =
  if i < String.length s && p s.[i] then skip p s (i + 1) else i

let rec rstrip p s =
  let n = String.length s in
  if n > 0 && p s.[n - 1] then rstrip p (String.sub s 0 (n - 1)) else s

let strip p s = rstrip p (drop (skip p s 0) s)

let split p s =
  String.map (fun c -> if p c then ' ' else c) s
  |> String.split_on_char ' '
  |> List.filter (fun w -> w <> "")

let from_utf16 get s =
  if String.length s mod 2 <> 0 then invalid "truncated UTF-16";
  let bytes = Bytes.of_string s and out = Buffer.create 256 in
  for i = 1 to (String.length s / 2) - 1 do
    let u = get bytes (2 * i) in
    let next = if 2 * i + 2 < String.length s then get bytes (2 * i + 2) else 0 in
    if u lsr 10 = 0x36 && next lsr 10 <> 0x37 then invalid "unpaired surrogate";
    if u lsr 10 = 0x37 && get bytes (2 * i - 2) lsr 10 <> 0x36 then invalid "unpaired surrogate";
    Buffer.add_utf_8_uchar out (if Uchar.is_valid u then Uchar.of_int u else Uchar.rep)
  done;
  Buffer.contents out

let rec valid_utf8 s i =
  let byte k = if i + k < String.length s then Char.code s.[i + k] else 0 in
  let within k lo hi = byte k >= lo && byte k <= hi in
  let tail k = within k 0x80 0xbf in
  if i >= String.length s then true
  else if byte 0 < 0x80 then valid_utf8 s (i + 1)
  else if within 0 0xc2 0xdf then tail 1 && valid_utf8 s (i + 2)
  else
    let lo = match byte 0 with 0xe0 -> 0xa0 | 0xf0 -> 0x90 | _ -> 0x80 in
    let hi = match byte 0 with 0xed -> 0x9f | 0xf4 -> 0x8f | _ -> 0xbf in
    within 1 lo hi && tail 2
    &&
    if within 0 0xe0 0xef then valid_utf8 s (i + 3)
    else within 0 0xf0 0xf4 && tail 3 && valid_utf8 s (i + 4)

let decode s =
  let has prefix = String.starts_with ~prefix s in
  if has "\xef\xbb\xbf" then drop 3 s
  else if has "\xff\xfe" then from_utf16 Bytes.get_uint16_le s
  else if has "\xfe\xff" then from_utf16 Bytes.get_uint16_be s
  else s

let clean line =
  let line = rstrip (fun c -> c = '\r') line in
  let line =
    match String.index_opt line '#' with
    | Some i -> String.sub line 0 i
    | None -> line
  in
  strip is_blank line

let token_end s i =
  let j = skip is_letter s i in
  let is_list = j > i && j + 1 < String.length s && s.[j] = '=' && s.[j + 1] = '[' in
  match if is_list then String.index_from_opt s j ']' else None with
  | Some k -> k + 1
  | None -> skip (fun c -> not (is_blank c)) s i

let rec tokens s i =
  let i = skip is_blank s i in
  if i >= String.length s then []
  else
    let j = token_end s i in
    slice s i j :: tokens s j

let classify (words, attrs) token =
  match String.index_opt token '=' with
  | None ->
      if attrs <> [] then invalid "operand %s after an attribute" token;
      (token :: words, attrs)
  | Some i ->
      let key = String.sub token 0 i in
      if List.mem_assoc key attrs then invalid "repeated attribute %s" key;
      (words, (key, drop (i + 1) token) :: attrs)

let statement line =
  let len = String.length line in
  let name_end = skip is_name line 1 in
  if line.[0] <> '%' || name_end = 1 then invalid "expected a name: %s" line;
  let eq = skip is_blank line name_end in
  if eq >= len || line.[eq] <> '=' then invalid "expected '=': %s" line;
  let op_start = skip is_blank line (eq + 1) in
  let op_end = skip (fun c -> is_lower c || is_digit c) line op_start in
  let words, attrs = List.fold_left classify ([], []) (tokens line op_end) in
  { name = slice line 1 name_end;
    opname = slice line op_start op_end;
    words = List.rev words;
    attrs }

let statements raw =
  let text = decode raw in
  if not (valid_utf8 text 0) then invalid "the file is not UTF-8";
  String.split_on_char '\n' text
  |> List.map clean
  |> List.filter (fun l -> l <> "")
  |> List.map statement
