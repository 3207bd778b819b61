import shlex
import sys
from pathlib import Path

import pytest

from fuzz.campaign.guidance import novel
from fuzz.campaign.stock import Stock, parents_for
from fuzz.checks.commands import RUN
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import Passed
from fuzz.source import Source
from tests.targets import settings_of, target_of

CONTROL = shlex.join([sys.executable, str(Path(__file__).parents[1] / "control" / "mlc.py")])


def test_of_a_pack_only_the_program_that_reached_new_code_is_kept():
    texts = [f"%a = add {n} 1\n%t = assert %a {n + 1}\n" for n in range(7)]
    texts[4] = "%a = recip 2.0\n%t = assert %a 0.5\n"
    with Harness(target_of(week=1, compiler=CONTROL)) as harness:
        cases = [harness.case(Source(text.encode())) for text in texts]
        mode = harness.target.search(is_warm=True, most_packed=8)
        RUN.outcomes(harness, cases[:4], mode)
        before = harness.reach.signals
        RUN.outcomes(harness, cases, mode)
        assert [*novel(harness, RUN, cases, before, mode)] == [cases[4].source]


def test_the_stock_outlasts_a_campaign_and_drops_its_longest_when_full(tmp_path, monkeypatch):
    monkeypatch.setattr("fuzz.campaign.stock._MOST_KEPT", 2)
    settings, sources = settings_of(compiler=CONTROL), [Source(b"#" * n) for n in (2, 3, 1)]
    stock = Stock(tmp_path, settings)
    for source in sources:
        stock.keep(source)
    assert {each.data for each in Stock(tmp_path, settings).as_it_stands()[1]} == {b"#", b"##"}


def test_seeds_and_kept_programs_share_the_turns():
    seeds, kept = "ab", "cdefgh"
    assert ["".join(parents_for(index, seeds, kept)) for index in (0, 1)] == ["abcde", "abfgh"]


@pytest.mark.slow
@pytest.mark.parametrize("is_traced", [True, False])
def test_a_campaign_leaves_a_stock_and_tells_the_lines_of_a_python_compiler(fuzz, script, is_traced):
    compiler = CONTROL if is_traced else script(f'{CONTROL} "$@"; exit')
    flags = "--week 2 --only render --programs 300 --seed 1 --json"
    ran = fuzz(f"campaign --compiler {shlex.quote(str(compiler))} {flags}")
    assert ran.code == 0 and bool(ran.json["compiler_lines"]) == is_traced
    assert [*Path("findings/.stock/1/classic-2").glob("*.uir")]


def test_probes_that_are_known_are_left_out_and_the_others_still_tell():
    add, recip = (
        Source(b"%a = " + op + b"\n%t = assert %a 0.5\n") for op in (b"add 0.25 0.25", b"recip 2.0")
    )
    with Harness(target_of(week=1, compiler=CONTROL)) as harness:

        def signals(source):
            own = harness.with_target(harness.target)
            assert RUN.outcome(own, own.case(source), own.target.search(is_warm=True)) == Passed()
            return own.reach.signals

        known, whole = signals(add), signals(recip)
        harness.look_past(known)
        assert signals(recip) == whole - known != set()
        harness.look_past(())
        assert signals(recip) == whole
