"""A new command, or a new judge, is one object, which every part of uirfuzz then uses."""

import re

import pytest

from fuzz.checks.case import Judge
from fuzz.checks.command import Command, Result, alone
from fuzz.checks.commands import COMMANDS, RUN
from fuzz.checks.failure import KINDS, Failure, Kind
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import Failed, Passed
from fuzz.source import Source
from oracle.verdict import Judgement
from tests.targets import target_of


class Echo(Command):
    """`echo FILE` prints the file."""

    name, answer, checks = "echo", "run", ("echo",)
    header, header_pattern = b"# echo\n", re.compile(rb"^# echo$", re.MULTILINE)

    def _check(self, harness, cases, mode):
        for case in cases:
            printed = harness.translate(self.name, case, mode).stdout
            is_right = printed == case.source.data.replace(b"\r\n", b"\n")
            failure = None if is_right else Failure("echo", "bad-echo", "", "it differs")
            yield Result([case], alone(case, failure))


def add_echo(patch):
    patch.setitem(COMMANDS, "echo", Echo())
    patch.setitem(KINDS, "bad-echo", Kind("echo prints its file"))


def test_a_new_command_and_kind_serve_campaign_replay_check_shrink_and_grade(fuzz, script, uir, everywhere):
    everywhere(add_echo)
    flags = "--compiler ./mlc --dialect classic --week 1 --only echo"
    script('[ "$1" = echo ] && exec sed s/mul/add/ "$file"; fuzz oracle "$@"')
    ran = fuzz(f"campaign {flags} --programs 20 --stop-after 1 --seed 1 --json")
    (finding,) = ran.json["findings"]
    assert (finding["kind"], finding["statements"]) == ("bad-echo", 1) and "echo prints its file" in ran.err
    assert "still failing" in fuzz(f"replay {flags}").out
    uir("# echo; %a = mul 2 3; %t = assert %a 6")
    assert fuzz(f"check a.uir {flags}").code == 1
    assert fuzz(f"shrink a.uir {flags} --json").json["statements"] == 1
    folder = script('[ "$1" = echo ] && exit; fuzz oracle "$@"', "ann/mlc").parent
    graded = fuzz(f"grade {folder} {flags} --programs 2 --seed 1 --jobs 1 --no-shrink --json").json
    assert graded["students"][0]["by_topic"] == {"echo": {"passed": 0, "failed": 2, "not_run": 0}}


class TakesEverything(Judge):
    """A judge of some other language, in which every text passes."""

    def judgement(self, case):
        return Judgement("pass", None, None, None)

    def disputed_rows(self, case, answer):
        return ()


@pytest.mark.parametrize(("body", "ending"), [("exit 0", Passed), ('fuzz oracle "$@"', Failed)])
def test_another_judge_decides_on_text_that_our_oracle_cannot_read(script, body, ending):
    with Harness(target_of(compiler=script(body))) as harness:
        case = harness.case(Source(b"(assert (add 1 2) 3)\n"), TakesEverything())
        assert isinstance(RUN.outcome(harness, case, harness.target.final()), ending)
