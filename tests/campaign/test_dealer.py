from collections import deque

from fuzz.campaign.dealer import Dealer
from fuzz.campaign.settings import Budget, Options, Settings
from fuzz.campaign.state import State
from fuzz.campaign.suspects import Steering
from fuzz.checks.bench import Target
from fuzz.generate.samples import Recipe

SETTINGS = Settings(Target("classic", 1), Recipe("classic", 1), commands=("run",))


def dealer_for(budget, **progress):
    state = State(Options(), budget, **progress)
    return Dealer(SETTINGS, state, Steering), state


def units(dealer, is_all_quiet=True):
    return list(iter(lambda: dealer.next_unit(is_all_quiet), None))


def test_a_budget_of_programs_is_dealt_exactly():
    dealer, _ = dealer_for(Budget(programs=777))
    assert sum(map(dealer.programs_in, units(dealer))) == 777


def test_a_resumed_campaign_gets_only_the_unfinished_units():
    everything = units(dealer_for(Budget(programs=777))[0])
    dealer, _ = dealer_for(Budget(programs=777), first_unfinished=2, finished={3})
    assert units(dealer) == [everything[2], *everything[4:]]


def test_a_repeatable_round_starts_only_when_all_is_quiet():
    dealer, _ = dealer_for(Budget(programs=10_000))
    first = dealer.next_unit(is_all_quiet=True)
    rest = units(dealer, is_all_quiet=False)
    assert [unit.index for unit in (first, *rest)] == [0, 1, 2, 3]


def test_repeatable_suspects_come_in_the_order_of_their_units():
    dealer, state = dealer_for(Budget(programs=777))
    dealer.hold(1, "second")
    state.finish(1)
    dealer.hold(0, "first")
    assert dealer.next_suspect() is None
    state.finish(0)
    assert list(iter(dealer.next_suspect, None)) == state.in_question == ["first", "second"]


def test_against_the_clock_a_suspect_is_handed_on_at_once():
    dealer, _ = dealer_for(Budget(seconds=60))
    dealer.hold(5, "suspect")
    assert dealer.next_suspect() == "suspect"


def test_a_saved_suspect_does_not_hold_up_the_earlier_unit_that_it_waits_for():
    dealer, _ = dealer_for(Budget(programs=777), finished={1}, held={1: deque(["suspect"])})
    assert dealer.next_unit(is_all_quiet=not dealer.holds_suspects).index == 0
