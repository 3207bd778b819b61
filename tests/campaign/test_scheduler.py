from collections import Counter, deque
from dataclasses import replace

from fuzz.campaign.scheduler import UnitScheduler
from fuzz.campaign.state import State
from fuzz.campaign.steering import Steering
from fuzz.campaign.stored import Budget
from fuzz.doctor.setup import Options
from tests.targets import settings_of

SETTINGS = settings_of(commands=("run",))


def scheduler_for(budget, **progress):
    state = State(Options(), budget, **progress)
    return UnitScheduler(SETTINGS, state, lambda index: Steering()), state


def units(scheduler, is_all_quiet=True):
    return list(iter(lambda: scheduler.next_unit(is_all_quiet), None))


def test_a_budget_of_programs_is_dealt_exactly():
    scheduler, _ = scheduler_for(Budget(programs=777))
    assert sum(len(unit.intents) for unit in units(scheduler)) == 777


def test_a_resumed_campaign_gets_only_the_unfinished_units():
    everything = units(scheduler_for(Budget(programs=777))[0])
    counts = Counter(programs=sum(len(everything[index].intents) for index in (0, 1, 3)))
    scheduler, _ = scheduler_for(Budget(programs=777), first_unfinished=2, finished={3}, counts=counts)
    left = [everything[2], *everything[4:]]
    assert [(unit.index, unit.intents) for unit in units(scheduler)] == [(u.index, u.intents) for u in left]


def test_a_repeatable_round_starts_only_when_all_is_quiet():
    scheduler, _ = scheduler_for(Budget(programs=10_000))
    first = scheduler.next_unit(is_all_quiet=True)
    rest = units(scheduler, is_all_quiet=False)
    assert [unit.index for unit in (first, *rest)] == [0, 1, 2, 3]


def test_repeatable_failures_come_in_the_order_of_their_units():
    scheduler, state = scheduler_for(Budget(programs=777))
    scheduler.hold(1, "second")
    state.finish(1)
    scheduler.hold(0, "first")
    assert scheduler.next_failure() is None
    state.finish(0)
    assert list(iter(scheduler.next_failure, None)) == ["first", "second"]


def test_against_the_clock_a_failure_is_handed_on_at_once():
    scheduler, _ = scheduler_for(Budget(seconds=60))
    scheduler.hold(5, "failure")
    assert scheduler.next_failure() == "failure"


def test_a_saved_failure_does_not_hold_up_the_earlier_unit_that_it_waits_for():
    scheduler, _ = scheduler_for(Budget(programs=777), finished={1}, held={1: deque(["failure"])})
    assert scheduler.next_unit(is_all_quiet=not scheduler.holds_failures).index == 0


def test_the_users_own_tests_take_turns_at_being_mutated():
    settings = replace(SETTINGS, seeds=tuple("abcdefgh"))
    scheduler = UnitScheduler(settings, State(Options(), Budget(seconds=9)), lambda index: Steering())
    assert ["".join(scheduler.next_unit(True).steering.parents) for _ in range(2)] == ["abcdef", "ghabcd"]
