import shlex
import sys
from pathlib import Path

import pytest

from fuzz.checks.commands import RUN
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import Passed
from fuzz.source import Source
from tests.targets import target_of

CONTROL = shlex.join([sys.executable, str(Path(__file__).parents[1] / "control" / "mlc.py")])


@pytest.mark.slow
@pytest.mark.parametrize("is_traced", [True, False])
def test_a_campaign_tells_the_lines_of_a_python_compiler(fuzz, script, is_traced):
    compiler = CONTROL if is_traced else script(f'{CONTROL} "$@"; exit')
    flags = "--week 2 --only render --programs 300 --seed 1 --json"
    ran = fuzz(f"campaign --compiler {shlex.quote(str(compiler))} {flags}")
    assert ran.code == 0 and bool(ran.json["compiler_lines"]) == is_traced


def test_probes_that_are_known_are_left_out_and_the_others_still_tell():
    add, recip = (
        Source(b"%a = " + op + b"\n%t = assert %a 0.5\n") for op in (b"add 0.25 0.25", b"recip 2.0")
    )
    with Harness(target_of(week=1, compiler=CONTROL)) as harness:

        def passed(source):
            own = harness.with_target(harness.target)
            assert RUN.outcome(own, own.case(source), own.target.search(is_warm=True)) == Passed()
            return frozenset(own.reach.passed)

        harness.look_past(frozenset())
        known, whole = passed(add), passed(recip)
        harness.look_past(known)
        assert passed(recip) == whole - known != set()
        harness.look_past(frozenset())
        assert passed(recip) == whole
