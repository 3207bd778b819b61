from pathlib import Path

import pytest

from fuzz.grading.renaming import up_to_renaming
from fuzz.grading.results import load_results
from fuzz.source import Source


@pytest.mark.slow
def test_the_best_tests_are_accepted_and_break_the_mutants_that_they_claim(fuzz, grade, student, monkeypatch):
    monkeypatch.setattr("fuzz.mutants.best._MOST_CANDIDATES_PER_TEST", 6)
    best = fuzz("generate --best 2 --week 2 --seed 1 --out handed/ann --json").json
    paths = [Path(test["file"]) for test in best["tests"]]
    assert len({up_to_renaming(Source(path.read_bytes())) for path in paths}) == 2
    assert set(best["caught"]) == {name for test in best["tests"] for name in test["catches"]}
    assert all(test["catches"] and test["adds"] for test in best["tests"])

    names = {best["missed"][0], *(test["catches"][0] for test in best["tests"])}
    for name in names:
        student(name, f'fuzz mutants run {name} --week 2 "$@"')
    grade("--week 2 --only run,render,simplify --programs 0 --tests handed")
    handed_in = {Path(test.name).name: test for test in load_results(Path("grades")).handed_in}
    for path, test in zip(paths, best["tests"], strict=True):
        assert handed_in[path.name].ruling == "accepted"
        assert set(handed_in[path.name].breaks) == names & set(test["catches"])


@pytest.mark.parametrize("flags", ["--count 3", "--disputed", "--stress", "--week 1 --only render"])
def test_flags_that_contradict_best_are_refused(fuzz, flags):
    ran = fuzz(f"generate --best 2 --out tests {flags}")
    assert ran.code == 2 and ran.err.count("\n") == 1
