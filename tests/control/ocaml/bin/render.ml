(* The C back end. A view becomes a pointer and a vector becomes an array. *)
open Ir

let sprintf = Printf.sprintf
let ctype = function Bool -> "bool" | I32 -> "int32_t" | F32 -> "float"

let prelude =
  {|#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
static inline int32_t iadd(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }
static inline int32_t imul(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }
static inline int32_t ishl(int32_t a, int32_t b) { return (int32_t)((uint32_t)a << b); }
static inline int32_t idiv(int32_t a, int32_t b) { return b == -1 ? imul(a, -1) : a / b; }
static inline int32_t imod(int32_t a, int32_t b) { return b == -1 ? 0 : a % b; }
static inline int32_t imax(int32_t a, int32_t b) { return a > b ? a : b; }
static inline float maxf(float a, float b) {
  if (isnan(a) || isnan(b)) return NAN;
  if (a == b) return signbit(a) ? b : a;
  return a > b ? a : b;
}
|}

let constant = function
  | B b -> string_of_bool b
  | I k when k = min_i32 -> "INT32_MIN"
  | I k -> if k < 0 then sprintf "(%d)" k else string_of_int k
  | F x when Float.is_nan x -> "NAN"
  | F x when x = Float.infinity -> "INFINITY"
  | F x when x = Float.neg_infinity -> "(-INFINITY)"
  | F x -> sprintf "(%hf)" x

let rec name n =
  match n.op with
  | Const c -> constant c
  | Buffer b -> sprintf "b%d" b.slot
  | After -> name (storage n)
  | _ -> sprintf "v%d" n.id

let binary op dtype a b =
  match (op, dtype) with
  | Add, F32 -> sprintf "%s + %s" a b
  | Mul, F32 -> sprintf "%s * %s" a b
  | Max, F32 -> sprintf "maxf(%s, %s)" a b
  | Cmplt, _ -> sprintf "%s < %s" a b
  | Xor, _ -> sprintf "%s ^ %s" a b
  | _ -> sprintf "i%s(%s, %s)" (binop_name op) a b

let expression n =
  match (n.op, List.map name n.args) with
  | Bin op, [ a; b ] -> binary op (arg n 0).dtype a b
  | Where, [ c; a; b ] -> sprintf "%s ? %s : %s" c a b
  | Cast Bool, [ a ] -> sprintf "%s != 0" a
  | Cast dtype, [ a ] -> sprintf "(%s)%s" (ctype dtype) a
  | Recip, [ a ] -> sprintf "1.0f / %s" a
  | Index, [ x; j ] -> sprintf "%s[%s]" x j
  | Load, [ m ] -> sprintf "*%s" m
  | _ -> assert false

let statement n =
  let t = ctype n.dtype and v = name n and size = numel n.shape in
  match (n.op, n.args) with
  | (Const _ | Buffer _ | After), _ -> []
  | Alloc _, _ -> [ sprintf "static %s %s[%d] = {0};" t v size ]
  | Param _, _ when n.shape = [] -> [ sprintf "%s %s = 0;" t v ]
  | Param _, _ -> [ sprintf "static %s %s[%d];" t v size ]
  | Shrink _, [ m; offset ] -> [ sprintf "%s *%s = %s + %s;" t v (name m) (name offset) ]
  | Stack, items -> [ sprintf "%s %s[] = {%s};" t v (String.concat ", " (List.map name items)) ]
  | Load, [ m ] when n.shape <> [] ->
      [ sprintf "static %s %s[%d];" t v size; sprintf "memcpy(%s, %s, sizeof %s);" v (name m) v ]
  | Store, [ m; x ] when x.shape = [] -> [ sprintf "*%s = %s;" (name m) (name x) ]
  | Store, [ m; x ] -> [ sprintf "memcpy(%s, %s, sizeof %s);" (name m) (name x) (name x) ]
  | _ -> [ sprintf "%s %s = %s;" t v (expression n) ]

let rec lines steps =
  let one = function
    | Schedule.Do n -> statement n
    | Schedule.Loop (r, body) ->
        let i = name r in
        let head = sprintf "for (int32_t %s = 0; %s < %s; %s++) {" i i (name (arg r 0)) i in
        (head :: lines body) @ [ "}" ]
  in
  List.map (fun l -> " " ^ l) (List.concat_map one steps)

let program prog =
  let prog = Inline.program prog in
  let buffers = buffers prog in
  let roots = List.map (Place.final_version prog) buffers in
  let body = lines (Schedule.steps (Place.analyse prog) roots) in
  let formals = List.map (fun b -> sprintf "%s *%s" (ctype b.dtype) (name b)) buffers in
  let signature = if formals = [] then "void" else String.concat ", " formals in
  sprintf "%svoid kernel(%s) {\n%s\n}\n" prelude signature (String.concat "\n" body)
