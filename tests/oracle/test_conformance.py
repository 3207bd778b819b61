import pytest

from oracle.diagnostics import Invalid
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.flatten import flatten
from oracle.interpreter.arrays import to_json
from oracle.interpreter.run import own_outputs
from oracle.kernel_form import copied_bytes, form_of
from oracle.verdict import judge

KEYS = ("verdict", "failed", "well_formed", "outputs", "cuda", "copied")


def answer(case, dialect_name):
    judgement = judge(case["source"], get_dialect(dialect_name, case["week"]))
    found = {"verdict": judgement.verdict}
    if judgement.verdict != "overbudget":
        found["well_formed"] = judgement.well_formed
    if judgement.failed and dialect_name == "classic":
        found["failed"] = f"%{judgement.failed}"
    if "cuda" in case:
        flat = flatten(judgement.graph)
        found["cuda"] = form_of(flat).breach is None
        if found["cuda"] and copied_bytes(flat):
            found["copied"] = copied_bytes(flat)
    if judgement.graph and case["week"] >= 2:
        try:
            found["outputs"] = {
                str(slot): to_json(items) for slot, items in own_outputs(judgement.graph).items()
            }
        except Invalid:
            assert "outputs" not in case, case["id"]
    return found


@pytest.mark.parametrize("dialect", [*DIALECT_NAMES, "parallel"])
@pytest.mark.parametrize("origin", ["random", "course"])
def test_the_oracle_gives_the_answers_of_the_reference(conformance_cases, origin, dialect):
    wrong = {}
    for case in conformance_cases(origin, dialect):
        expected = {key: case[key] for key in KEYS if key in case}
        found = answer(case, dialect.replace("parallel", "bracket"))
        if found != expected:
            wrong[case["id"]] = (found, expected)
    assert not wrong, f"{len(wrong)} differ, such as {list(wrong.items())[:3]}"
