from collections import Counter
from dataclasses import replace

import pytest

from corpus import Corpus
from corpus.explanation import Computed, Explanation, Place
from fuzz.campaign.steering import Steering, steering_for
from fuzz.campaign.triage import Triage
from fuzz.checks.detours import UNROUNDED
from fuzz.checks.failure import Failure
from fuzz.checks.outcome import Failed, NotJudged
from fuzz.findings.explain.explaining import Explain
from fuzz.findings.finding import Finding, UnconfirmedFailure
from fuzz.findings.grouping import AMONG_OTHERS, Bug
from fuzz.findings.replay import Replayed
from fuzz.source import Source
from tests.targets import settings_of

WRONG = Failure("render", "wrong-output", "", "slot 0 is wrong")
TRAP = Failure("render", "undefined-behaviour", "", "it traps", cause="sanitizer shift")


@pytest.fixture
def triage(tmp_path):
    return Triage(settings_of(week=2), Corpus(tmp_path), Counter(), lambda bug: None)


def unconfirmed(triggers, failure=WRONG):
    return UnconfirmedFailure(failure, Source(f"# {triggers}\n".encode()), frozenset(triggers.split()))


def confirm(triage):
    task, job = triage.to_confirm.popleft()
    seen = task.seen
    return triage.confirmed(
        job, Finding(seen.source, seen.failure, seen.triggers, None, (), 40, 2, "case.uir")
    )


def explained(finding, fingerprint):
    return replace(finding, explanation=Explanation(fingerprints=(fingerprint,)))


def shrink_to(triage, triggers, shown=None):
    """`shown` is the fingerprint that experiments give. By default it is the last trigger."""
    task, job = triage.to_shrink.popleft()
    small = unconfirmed(triggers)
    shrunk = replace(
        task.finding, source=small.source, triggers=small.triggers, statements=5, is_minimal=True
    )
    triage.shrunk(job, replace(shrunk, original=task.finding))
    return explain(triage, shown or triggers.split()[-1])


def explain(triage, fingerprint):
    task, job = triage.to_shrink.popleft()
    assert isinstance(task, Explain)
    return triage.explained(job, explained(task.finding, fingerprint))


def investigate(triage, big, small, failure=WRONG, shown=None):
    triage.offer(unconfirmed(big, failure))
    confirm(triage)
    return shrink_to(triage, small, shown)


def offer_until_one_is_confirmed(triage, triggers):
    for _ in range(50):
        if not triage.to_confirm:
            triage.offer(unconfirmed(triggers))
    confirm(triage)


def saved(triage):
    triage.save_sightings()
    return sorted(
        (entry.record.statements, entry.record.sightings) for entry in triage.saved._corpus.entries()[0]
    )


def test_a_finding_is_saved_before_it_is_shrunk_and_then_replaced(triage):
    triage.offer(unconfirmed("max add"))
    confirm(triage)
    assert saved(triage) == [(40, 1)]
    shrink_to(triage, "max")
    assert saved(triage) == [(5, 1)]


def test_a_shrunk_finding_is_on_disk_before_it_is_explained(triage):
    triage.offer(unconfirmed("max add"))
    confirm(triage)
    task, job = triage.to_shrink.popleft()
    triage.shrunk(job, replace(task.finding, source=Source(b"# small\n"), statements=5))
    assert saved(triage) == [(5, 1)] and isinstance(triage.to_shrink[0][0], Explain)


def test_repeats_are_counted_and_not_shrunk_even_those_that_came_meanwhile(triage):
    for triggers in ("max add", "max mul", "max div"):
        triage.offer(unconfirmed(triggers))
    confirm(triage)
    shrink_to(triage, "max")
    triage.offer(unconfirmed("max shl"))
    assert (saved(triage), len(triage.to_confirm)) == ([(5, 4)], 0)


def test_the_same_symptom_without_the_known_trigger_is_a_bug_of_its_own(triage):
    investigate(triage, "max add", "max")
    investigate(triage, "div add", "div")
    assert saved(triage) == [(5, 1), (5, 1)]
    assert [[known.triggers for known in bug.avoidable] for bug in triage.bugs] == [[{"max"}], [{"div"}]]


def test_another_symptom_of_the_same_cause_joins_the_report_and_keeps_its_folder(triage):
    first = investigate(triage, "shl add", "shl")
    assert investigate(triage, "shl mul", "shl", TRAP) is first
    assert saved(triage) == [(5, 1), (5, 2)] and triage.bugs == [first]
    assert [triage.saved._corpus.get(id).record.same_as for id in first.look_alikes] == [first.id]


def test_a_bug_behind_the_trigger_of_a_frequent_one_is_found_on_a_second_look(triage):
    investigate(triage, "max add", "max")
    offer_until_one_is_confirmed(triage, "max div")
    shrink_to(triage, "div")
    assert len(saved(triage)) == 2


def test_a_failure_that_does_not_confirm_is_counted_and_not_saved(triage):
    triage.offer(unconfirmed("max"))
    triage.confirmed(triage.to_confirm.popleft()[1], NotJudged("unconfirmed"))
    assert (saved(triage), triage._counts["unconfirmed"]) == ([], 1)


def test_an_interrupted_shrink_keeps_its_best_so_far(triage):
    triage.offer(unconfirmed("max add"))
    confirm(triage)
    task, job = triage.to_shrink.popleft()
    triage.improved(job, replace(task.finding, source=Source(b"# smaller\n"), statements=12))
    triage.wind_up(is_for_good=True)
    assert saved(triage) == [(12, 1)]


def test_false_alarms_that_are_far_apart_never_make_triage_skip_a_failure(triage):
    for _ in range(20):
        triage.offer(unconfirmed("max"))
        triage.confirmed(triage.to_confirm.popleft()[1], NotJudged("unconfirmed"))
        triage.relax_back_off()
    assert triage._counts["unconfirmed"] == 20


def test_an_unshrunk_finding_of_another_kind_is_kept_even_if_it_has_a_known_trigger(triage):
    investigate(triage, "shl add", "shl")
    triage.offer(unconfirmed("shl mul", Failure("run", "crash", "", "it dies")))
    confirm(triage)
    triage.wind_up(is_for_good=True)
    assert saved(triage) == [(5, 1), (40, 1)]


def test_a_shrink_that_is_cut_short_is_a_report_of_its_own_unless_it_has_a_known_bugs_trigger(triage):
    investigate(triage, "call index add", "call index")
    triage.offer(unconfirmed("call mul"))
    confirm(triage)
    task, job = triage.to_shrink.popleft()
    triage.improved(job, replace(task.finding, triggers=frozenset({"call"}), statements=6))
    triage.wind_up(is_for_good=True)
    assert saved(triage) == [(5, 1), (6, 1)] and len(triage.bugs) == 2


def test_findings_that_look_alike_are_two_reports_without_evidence_and_say_that_they_may_be_one(triage):
    first = investigate(triage, "max add", "max where", shown="max of a NaN")
    second = investigate(triage, "max mul", "max cast", shown="max of two zeros")
    assert triage.bugs == [first, second] and second.resembled == first.id


@pytest.mark.parametrize(("triggers", "reports"), [("load range", 1), ("load call", 2)])
def test_a_node_that_is_wrong_only_in_company_is_one_bug_only_in_like_company(triage, triggers, reports):
    investigate(triage, "load range add xor", "load range add", shown="load" + AMONG_OTHERS)
    investigate(triage, f"{triggers} mul", triggers, shown="load" + AMONG_OTHERS)
    assert len(triage.bugs) == reports


@pytest.mark.parametrize(("line", "is_same"), [(7, True), (30, False)])
def test_wrong_values_of_two_ops_are_one_bug_if_they_lead_to_one_line(line, is_same):
    def finding(op, line):
        facts = {"computed": Computed("a", "1", "2", op), "suspect_lines": (Place("mlc.py", line),)}
        known = Explanation(**facts, cause="value", fingerprints=(op,))
        return Finding(
            Source(op.encode()), WRONG, frozenset({op}), None, (), 5, 2, "a.uir", explanation=known
        )

    first = finding("add", 7)
    assert Bug(first, first.id).matches_shrunk(finding("mul", line)) == is_same


def test_a_wrong_output_that_shrank_as_unset_memory_explains_its_repeats(triage):
    triage.offer(unconfirmed("alloc add"))
    confirm(triage)
    task, job = triage.to_shrink.popleft()
    unset = Failure("strict", "uninitialised-memory", "", "")
    triage.shrunk(
        job, replace(task.finding, failure=unset, triggers=frozenset({"alloc"}), original=task.finding)
    )
    explain(triage, "alloc")
    triage.offer(unconfirmed("alloc mul"))
    assert not triage.to_confirm and triage.bugs[0].sightings == 2


def start_a_second_look(triage):
    investigate(triage, "max add", "max")
    offer_until_one_is_confirmed(triage, "max div")


def test_a_new_bug_does_not_wait_for_a_second_look(triage):
    start_a_second_look(triage)
    triage.offer(unconfirmed("shl add"))
    assert [task.seen.triggers for task, _ in triage.to_confirm] == [{"shl", "add"}]


def test_a_second_look_waits_for_a_new_bug(triage):
    investigate(triage, "max add", "max")
    triage.offer(unconfirmed("shl add", TRAP))
    for _ in range(50):
        triage.offer(unconfirmed("max div"))
    assert [task.seen.failure for task, _ in triage.to_confirm] == [TRAP]


def test_a_second_look_that_stops_at_the_known_trigger_adds_nothing(triage):
    start_a_second_look(triage)
    task, job = triage.to_shrink.popleft()
    assert set(task.familiar) == {frozenset({"max"})}
    triage.shrunk(job, replace(task.finding, triggers=frozenset({"max"}), statements=30))
    assert not triage.to_shrink and [bug.variants for bug in triage.bugs] == [[]] and len(saved(triage)) == 1


def test_what_three_variants_share_explains_a_fourth_and_is_steered_around(triage):
    for op in ("mul", "add", "max"):
        investigate(triage, f"{op} reduce pad", f"{op} reduce")
    triage.offer(unconfirmed("xor reduce"))
    assert not triage.to_confirm and set(steering_for(triage.bugs).set_apart) == {frozenset({"reduce"})}


@pytest.mark.parametrize(
    ("check", "kind", "field"),
    [
        ("render", "wrong-output", "set_apart"),
        ("simplify", "wrong-simplify", "set_apart_in_simplify"),
        ("run", "timeout", "avoided"),
        ("render", "kernel-timeout", "avoided"),
    ],
)
def test_only_a_bug_that_is_slow_to_meet_keeps_programs_from_the_compiler(triage, check, kind, field):
    investigate(triage, "max add", "max", Failure(check, kind, "", ""))
    assert steering_for(triage.bugs) == Steering(**{field: (frozenset({"max"}),)})


def test_a_failure_that_takes_the_detour_round_a_known_bug_is_new_and_stays_on_it(triage):
    investigate(triage, "max add", "max", shown=UNROUNDED)
    assert steering_for(triage.bugs) == Steering(detours=frozenset({UNROUNDED}))
    for text in (b"%a = max 0.1 0.0\n", b"%a = max 0.10000000149011612 0.0\n"):
        triage.offer(unconfirmed("max")._replace(source=Source(text)))
    ((task, _),) = triage.to_confirm
    assert task.seen.source.data == text and triage.bugs[0].sightings == 2
    confirm(triage)
    assert task.target.detours == triage.to_shrink[0][0].target.detours == {UNROUNDED}


def later_campaign(triage, *findings):
    """A new triage, for which each of these saved findings still fails."""
    later = Triage(settings_of(week=2), triage.saved._corpus, Counter(), lambda bug: None)
    for finding in findings:
        failed = Failed((finding.failure,), finding.source)
        later.adopt(Replayed(triage.saved._corpus.get(finding.id), failed, finding))
    return later


def test_a_look_alike_is_a_bug_of_its_own_once_the_other_is_mended(triage):
    first = investigate(triage, "mul reduce pad", "mul reduce")
    investigate(triage, "add reduce pad", "add reduce")
    (second,) = first.variants
    assert [bug.look_alikes for bug in later_campaign(triage, first.finding, second).bugs] == [[second.id]]
    assert [bug.id for bug in later_campaign(triage, second).bugs] == [second.id]
    assert triage.saved._corpus.get(second.id).record.same_as is None


def test_a_folder_with_the_users_notes_is_neither_merged_nor_renamed(triage):
    investigate(triage, "mul reduce pad", "mul reduce")
    triage.offer(unconfirmed("add reduce pad"))
    notes = triage.saved.entries[confirm(triage).id].folder / "notes.txt"
    notes.write_text("mine")
    shrink_to(triage, "add reduce")
    assert notes.read_text() == "mine" and (notes.parent / "case.uir").read_text() == "# add reduce\n"


def test_what_second_looks_have_saved_stays_when_another_is_added(triage):
    start_a_second_look(triage)
    first = shrink_to(triage, "mul max")
    later = later_campaign(triage, first.finding)
    offer_until_one_is_confirmed(later, "max shl")
    shrink_to(later, "xor max")
    files = triage.saved._corpus.get(first.id).files
    assert (files["also-1.uir"], files["also-2.uir"]) == (b"# mul max\n", b"# xor max\n")


def test_a_saved_finding_that_now_fails_in_another_way_says_so(triage):
    first = investigate(triage, "max add", "max").finding
    later_campaign(triage, replace(first, failure=replace(WRONG, summary="slot 1 is wrong")))
    assert triage.saved._corpus.get(first.id).record.summary == "slot 1 is wrong"


def test_a_bug_that_seemed_hidden_is_reported_by_the_program_on_which_the_grader_sees_it(triage):
    investigate(triage, "max add", "max", replace(WRONG, is_hidden=True))
    investigate(triage, "max mul", "div max")
    assert [bug.finding.blame for bug in triage.bugs] == ["firm"]


def test_repeats_that_came_in_a_burst_get_their_second_looks_in_turn(triage):
    triage.look_spacing = 1.2
    investigate(triage, "max add", "max")
    for triggers in ("max mul", "max shl", "max div", "max xor"):
        triage.offer(unconfirmed(triggers))
    looked_at = []
    while triage.to_confirm:
        task, job = triage.to_confirm.popleft()
        looked_at.append(max(task.seen.triggers - {"max"}))
        triage.confirmed(job, NotJudged("unconfirmed"))
        triage.look_again()
    assert looked_at == ["shl", "xor", "div", "mul"]
