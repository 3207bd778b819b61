let read_file path =
  try
    let channel = open_in_bin path in
    let text = really_input_string channel (in_channel_length channel) in
    close_in channel;
    text
  with Sys_error why -> Ir.invalid "%s" why

let execute command path =
  let text = read_file path in
  let prog = Parser.parse text in
  Check.program prog;
  Schedule.check_acyclic prog;
  match command with
  | "simplify" -> print_string (Simplify.program text prog)
  | "render" -> print_string (Render.program prog)
  | _ -> (
      match Interp.first_failure prog with
      | None -> ()
      | Some name ->
          Printf.eprintf "assert failed: %%%s\n" name;
          exit 1)

let () =
  match Sys.argv with
  | [| _; ("run" | "simplify" | "render") as command; path |] -> (
      try execute command path
      with Ir.Invalid why | Ir.Fault why ->
        Printf.eprintf "invalid: %s\n" why;
        exit 2)
  | _ ->
      prerr_endline "usage: main.exe (run | simplify | render) FILE";
      exit 64
