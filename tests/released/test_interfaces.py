"""What the last release promised to programs. A later release may add to it, and may take nothing away.

`interfaces.json` holds what that release gave. UIRFUZZ_RECORD_INTERFACES=1 writes it anew, for a new release.
"""

import csv
import json
import os
import shutil
from importlib import import_module
from pathlib import Path

import click
import pytest

from fuzz.cli import cli

HERE = Path(__file__).parent
RECORDED = HERE / "interfaces.json"
MUTANT = "--compiler ./mlc --dialect classic --week 1 --only run"
GRADE = "grade class/ann --compiler ./mlc --dialect classic --week 1 --only run --programs 4 --seed 1"
JSON_COMMANDS = {
    "campaign": f"campaign {MUTANT} --programs 40 --stop-after 1 --seed 1",
    "check": f"check twice.uir later.uir {MUTANT}",
    "doctor": f"doctor {MUTANT}",
    "explain": "explain kernel.uir",
    "explain, failing": "explain twice.uir",
    "explain, invalid": "explain invalid.uir",
    "generate": "generate --count 3 --week 2 --seed 1 --out tests",
    "generate --best": "generate --best 1 --week 1 --only run --seed 1 --out best",
    "grade": f"{GRADE} --no-shrink --jobs 1 --tests handed",
    "mutants list": "mutants list",
    "mutants score": "mutants score last-failing-assert-named --seeds 1 --jobs 1 --seconds 300",
    "prove": "prove kernel.uir --refine",
    "prove, the rules": "prove --dialect bracket --week 1",
    "replay": f"replay --corpus corpus {MUTANT}",
    "shrink": f"shrink twice.uir {MUTANT}",
}
# The keys of these objects are data, such as the names of counters, of which a run shows only some.
OPEN_OBJECTS = ("counts", "z3", "stage_seconds")
API_MODULES = (
    *("oracle", "shrinker", "corpus", "fuzz.generate"),
    *("fuzz.families.lanes", "fuzz.families.streams", "fuzz.families.strategies"),
)


def assert_kept(topic, present):
    recorded = json.loads(RECORDED.read_text())
    if os.environ.get("UIRFUZZ_RECORD_INTERFACES"):
        recorded[topic] = sorted(present)
        RECORDED.write_text(json.dumps(recorded, indent=1, sort_keys=True) + "\n")
    assert recorded[topic] and sorted(set(recorded[topic]) - set(present)) == []


def typed_paths(value, path=""):
    if isinstance(value, dict) and path.rpartition(".")[2] not in OPEN_OBJECTS:
        return {each for key, inner in value.items() for each in typed_paths(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{path}: list", *(each for inner in value for each in typed_paths(inner, f"{path}[]"))}
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


@pytest.fixture
def workplace(script, uir, tmp_path):
    (tmp_path / "class").mkdir()
    accepts_invalid = '[ $code = 2 ] && ! grep -q -e nonsense -e "1 true" "$file" && exit 0; exit $code'
    script(f'fuzz oracle "$@"; code=$?; {accepts_invalid}', "class/ann/mlc")
    script('fuzz mutants run last-failing-assert-named "$@"')
    uir("%a = assert 1 2; %b = assert 3 4", "twice.uir")
    uir("%b = buffer 1 dtype=i32 slot=0", "later.uir")
    uir("%t = assert 1 true", "invalid.uir")
    uir(
        "%b = buffer 2 dtype=i32 slot=0 data=[1 0]; %v = shrink %b 0 shape=[]; %x = load %v; %m = max %x 0;"
        "%o = mod %m 2; %w = shrink %b %o shape=[]; %s = store %w 7; %n = after %b %s",
        "kernel.uir",
    )
    for name in ("corpus", "handed"):
        shutil.copytree(HERE / "data" / name, tmp_path / name)


@pytest.mark.parametrize("name", JSON_COMMANDS)
def test_json_keeps_its_keys_and_their_types(fuzz, workplace, name):
    assert_kept(f"json of {name}", typed_paths(fuzz(f"{JSON_COMMANDS[name]} --json").json))


def test_the_status_file_keeps_its_keys(fuzz):
    fuzz("campaign --week 1 --only run --programs 5 --seed 1")
    assert_kept("status.jsonl", typed_paths(json.loads(Path("findings/status.jsonl").read_text())))


def test_each_sheet_keeps_its_columns_in_their_places(fuzz, workplace):
    fuzz(JSON_COMMANDS["grade"])
    headers = {
        path.name: next(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
        for path in Path("grades").glob("*.csv")
    }
    assert_kept(
        "csv", {f"{name} {at:02} {column}" for name in headers for at, column in enumerate(headers[name])}
    )


def flags_of(command, words):
    for parameter in command.params:
        takes = "" if getattr(parameter, "is_flag", False) else f" ({parameter.nargs} value)"
        names = (
            parameter.opts + parameter.secondary_opts if isinstance(parameter, click.Option) else ["ARGUMENT"]
        )
        yield from (f"{words} {name}{takes}" for name in names)
    for name, inner in command.commands.items() if isinstance(command, click.Group) else ():
        yield from flags_of(inner, f"{words} {name}")


def test_every_command_keeps_its_flags():
    assert_kept("flags", set(flags_of(cli, "fuzz")))


def test_the_pytest_plugin_keeps_its_flags(pytestconfig):
    assert_kept("pytest flags", {name for name in vars(pytestconfig.option) if name.startswith("uir_")})


def test_the_python_api_keeps_its_names():
    modules = [import_module(name) for name in API_MODULES]
    assert_kept(
        "api", {f"{each.__name__}.{name}" for each in modules for name in each.__all__ if hasattr(each, name)}
    )
