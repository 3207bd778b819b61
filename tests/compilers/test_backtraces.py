import pytest

from fuzz.compilers.backtraces import exception_line, own_frames, switches

PYTHON = """\
Traceback (most recent call last):
  File "<frozen runpy>", line 198, in _run_module_as_main
  File "mlc/cli.py", line 9, in main
  File "/usr/lib/python3.11/functools.py", line 40, in wrapper
  File "mlc/ops.py", line 31, in recip
ZeroDivisionError: float division by zero
"""
OCAML = """\
Fatal error: exception Not_found
Raised at Stdlib__Hashtbl.find in file "hashtbl.ml", line 541, characters 13-28
Called from Dune__exe__Parser.operand in file "bin/parser.ml", line 31, characters 4-20
Called from Stdlib__List.map in file "list.ml", line 92, characters 20-23
Called from Dune__exe__Main in file "bin/main.ml", line 9, characters 2-9
"""
RUST = """\
thread 'main' panicked at src/ops.rs:31:5:
attempt to add with overflow
stack backtrace:
   0: rust_begin_unwind
             at /rustc/07dca489/library/std/src/panicking.rs:645:5
   3: mlc::ops::add
             at ./src/ops.rs:31:5
   4: mlc::main
             at ./src/main.rs:9:13
"""
GO = """\
panic: runtime error: integer divide by zero

goroutine 1 [running]:
runtime.panicdivide()
\t/usr/local/go/src/runtime/panic.go:238 +0x45
main.div(...)
\t/src/mlc/ops.go:31
main.main()
\t/src/mlc/main.go:9 +0x1d
"""
JAVA = """\
Exception in thread "main" java.lang.NumberFormatException: For input string: "0x1"
\tat java.base/java.lang.Integer.parseInt(Integer.java:668)
\tat mlc.Lexer.number(Lexer.java:31)
\tat mlc.Main.main(Main.java:9)
"""


@pytest.mark.parametrize(
    ("stderr", "files", "exception"),
    [
        (PYTHON, ["mlc/ops.py", "mlc/cli.py"], "ZeroDivisionError"),
        (OCAML, ["bin/parser.ml", "bin/main.ml"], "Not_found"),
        (RUST, ["src/ops.rs", "src/main.rs"], "panicked"),
        (GO, ["/src/mlc/ops.go", "/src/mlc/main.go"], "divide by zero"),
        (JAVA, ["Lexer.java", "Main.java"], "NumberFormatException"),
    ],
    ids=["python", "ocaml", "rust", "go", "java"],
)
def test_a_backtrace_gives_the_users_own_frames_innermost_first(stderr, files, exception):
    assert own_frames(stderr) == list(zip(files, (31, 9), strict=True))
    assert exception in exception_line(stderr)


def test_backtraces_are_switched_on_and_the_users_settings_stay():
    assert switches({}) == {"OCAMLRUNPARAM": "b", "RUST_BACKTRACE": "1"}
    given = {"OCAMLRUNPARAM": "l=8M", "RUST_BACKTRACE": "full"}
    assert switches(given) == {"OCAMLRUNPARAM": "b,l=8M", "RUST_BACKTRACE": "full"}
