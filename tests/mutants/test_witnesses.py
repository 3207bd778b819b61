"""Each mutant answers a small firm program differently from the built-in compiler.

In witnesses/, `== NAME COMMAND [ARGUMENT...]` starts a witness, `;` is a line break, and `--` starts another
file of the same call. The arguments of `simplify` are values for the params. `{N times: TEXT}` repeats
TEXT, with `@` for the count so far and `^` for the next. `run slowly` marks a right answer that costs
too much. The `.bin` files there are data files.
"""

import io
import re
import shutil
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from fuzz.compilers import builtin
from fuzz.mutants import MUTANTS, run
from fuzz.native import Kernel, find_toolchain, loop_words, run_batch, signature_problem, strict_available
from fuzz.native.ctext import read_c
from fuzz.prover import Prover, really_unsafe
from oracle.check import read
from oracle.dialects import get_dialect
from oracle.disputes import disputed_rows
from oracle.features import features_in, may_use_for, week_of
from oracle.interpreter.arrays import initial_buffers, to_array, to_json
from oracle.interpreter.machine import Machine
from oracle.interpreter.run import own_outputs
from oracle.literals import parse_literal
from oracle.verdict import judge

MOST_C_BYTES = 20_000
FOLDER = Path(__file__).with_name("witnesses")


class Witness(NamedTuple):
    command: str
    arguments: list[str]
    files: list[bytes]


def repeated(match):
    return "".join(match[2].replace("@", str(at)).replace("^", str(at + 1)) for at in range(int(match[1])))


def read_witnesses():
    for path in sorted(FOLDER.glob("*.txt")):
        for heading, text in re.findall(r"^== (.*)\n((?:(?!==).*\n)*)", path.read_text(), re.MULTILINE):
            name, command, *arguments = heading.split()
            text = re.sub(r"\{(\d+) times:(.*?)\}", repeated, text).replace(";", "\n")
            yield name, Witness(command, arguments, [part.strip().encode() for part in text.split("\n--\n")])


WITNESSES = dict(read_witnesses())


def witnessed_by(command):
    return [name for name, witness in WITNESSES.items() if witness.command == command]


def dialect_of(name):
    return get_dialect(MUTANTS[name].dialect, MUTANTS[name].week)


def graph_of(name):
    return read(WITNESSES[name].files[0], dialect_of(name))


def captured(main, argv):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = main(argv)
    return code, out.getvalue(), re.findall(r"^assert failed: .*", err.getvalue(), re.MULTILINE)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """The built-in compiler's answer to a witness, then the mutant's."""
    folder = tmp_path_factory.mktemp("witnesses")
    for data_file in FOLDER.glob("*.bin"):
        shutil.copy(data_file, folder)

    def ask(name):
        mutant, witness = MUTANTS[name], WITNESSES[name]
        words = list(
            dialect_of(name).contract.verdict_command if witness.command == "run" else [witness.command]
        )
        for number, data in enumerate(witness.files):
            words.append(str(folder / f"{name}-{number}.uir"))
            Path(words[-1]).write_bytes(data)
        wrong = captured(run.main, [name, *words])
        return captured(builtin.main, [f"--dialect={mutant.dialect}", f"--week={mutant.week}", *words]), wrong

    return ask


@pytest.fixture(scope="module")
def is_unsafe():
    with Prover() as prover:
        yield partial(really_unsafe, prover=prover)


def test_every_mutant_has_a_witness():
    """Those of weeks 7-10 are too long to write out, and have their regressions instead."""
    assert WITNESSES.keys() == {name for name, mutant in MUTANTS.items() if mutant.week <= 6}


@pytest.mark.parametrize("name", WITNESSES)
def test_a_witness_is_firm_and_within_its_week(is_unsafe, name):
    dialect, witness = dialect_of(name), WITNESSES[name]
    for data in witness.files:
        judgement = judge(data, dialect, FOLDER)
        assert not disputed_rows(
            data, judgement, dialect, witness.command, folder=FOLDER, is_unsafe=is_unsafe
        )
        assert week_of(features_in(data, dialect), dialect) <= MUTANTS[name].week


@pytest.mark.parametrize("name", witnessed_by("run"))
def test_the_verdict_is_wrong_or_takes_far_more_work(answers, monkeypatch, name):
    if WITNESSES[name].arguments != ["slowly"]:
        right, wrong = answers(name)
        assert wrong != right
        return
    computed = Counter()
    compute = Machine.compute
    monkeypatch.setattr(Machine, "compute", lambda *args: computed.update([args[0]]) or compute(*args))
    right, wrong = answers(name)
    assert wrong == right
    assert max(computed.values()) > 100 * min(computed.values())


@pytest.mark.parametrize("name", witnessed_by("simplify"))
def test_the_simplified_program_has_another_value(answers, name):
    literals = map(parse_literal, WITNESSES[name].arguments)
    arguments = {slot: to_array(value.dtype, [value]) for slot, value in enumerate(literals)}

    def value_of(graph):
        return to_json(Machine().evaluate([graph.names["out"]], arguments)[0])

    right, wrong = (value_of(read(text.encode(), dialect_of(name))) for _, text, _ in answers(name))
    assert right == value_of(graph_of(name)) != wrong


def breaks_the_contract(source, graph):
    return bool(
        len(source) > MOST_C_BYTES
        or loop_words(source) - ({"for"} if may_use_for(graph) else set())
        or signature_problem(read_c(source), [buffer.dtype for buffer in graph.buffers])
    )


def c_faults(sources, *, strict):
    """For each (name, C), how it fails: "contract", "values", the kind of a failed run, or None."""
    faults = {key: "contract" for key in sources if breaks_the_contract(key[1], graph_of(key[0]))}
    rest = [key for key in sources if key not in faults]
    kernels = [Kernel(source, initial_buffers(graph_of(name)), 1) for name, source in rest]
    for key, done in zip(rest, run_batch(find_toolchain(), kernels, strict=strict), strict=True):
        is_right = list(map(to_json, done.outputs)) == list(
            map(to_json, own_outputs(graph_of(key[0])).values())
        )
        faults[key] = done.failure.kind if done.failure else None if is_right else "values"
    return faults


@pytest.fixture(scope="module")
def built(answers):
    sources = {False: [], True: []}
    for name in witnessed_by("render"):
        (code, right, _), (_, wrong, _) = answers(name)
        if code == 0:
            sources[MUTANTS[name].hidden] += [(name, right), (name, wrong)]
    strict = c_faults(sources[True], strict=True) if strict_available(find_toolchain()) else {}
    return c_faults(sources[False], strict=False) | strict


@pytest.mark.parametrize("name", witnessed_by("render"))
def test_the_c_is_wrong_or_should_not_be_there(answers, built, name):
    (right_code, right, _), (code, wrong, _) = answers(name)
    if right_code != 0:
        assert (right_code, code) == (2, 0)
        return
    if (name, wrong) not in built and MUTANTS[name].hidden:
        pytest.skip("the sanitizer runtime is not installed")
    assert code == 0
    assert built[name, right] is None
    assert built[name, wrong] not in (None, "build")
