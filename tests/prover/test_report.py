from fuzz.prover import THOROUGH, prove_program, ranges
from fuzz.prover.check_ordering import whole_ordering
from oracle.check import read
from oracle.dialects import get_dialect
from oracle.smt import ordering

LOADED = "%b = buffer 4 dtype=i32 slot=0; %first = shrink %b 0 shape=[]; %x = load %first;"
TWO_CELLS = "%b = buffer 2 dtype=i32 slot=0 data=[1 2]; %v = shrink %b 0 shape=[]; %w = shrink %b 1 shape=[];"


def report(text, prover):
    found = prove_program(text.replace(";", "\n").encode(), get_dialect(), prover)
    assert found.disagreements == []
    return found


def ends(found):
    return [(end.bound, end.witness is not None) for end in (found.least, found.greatest)]


def test_a_view_of_two_is_proven_on_five_elements_and_unsafe_on_four(prover):
    text = LOADED + "%m = max %x 0; %o = mod %m 4; %v = shrink %b %o shape=[2]"
    on_five = report(text.replace("buffer 4", "buffer 5"), prover).bounds[-1]
    assert (on_five.safety, ends(on_five)) == ("proven", [(0, True), (3, True)])
    on_four = report(text, prover).bounds[-1]
    assert (on_four.safety, on_four.witness.value) == ("unsafe", 3)
    assert on_four.witness.buffers[0][0].bits % 4 == 3


def test_the_exact_range_can_be_far_inside_the_interval(prover):
    prover.effort = THOROUGH  # As `fuzz prove` has it.
    text = LOADED + "%y = xor %x 1; %m = mul %x -1; %d = add %y %m; %o = add %d 1; %v = shrink %b %o shape=[]"
    found = report(text, prover).bounds[-1]
    assert (found.safety, ends(found)) == ("safe but unprovable", [(0, True), (2, True)])


def test_a_range_that_no_replay_reaches_is_not_called_exact(prover):
    stored = "%s = store %first 2; %n = after %b %s; %w = shrink %n 0 shape=[]; %y = load %w;"
    found = report(LOADED + stored + "%o = mod %y 4; %v = shrink %n %o shape=[]", prover).bounds[-1]
    assert (found.safety, ends(found)) == ("undecided", [(-3, False), (3, False)])


def test_a_loaded_trip_count_takes_a_counter_out_of_bounds(prover):
    loop = "%i = range %x; %v = shrink %b %i shape=[]; %s = store %v 0; %e = end %s %i; %n = after %b %e"
    found = report(LOADED + loop, prover).bounds[-1]
    assert found.safety == "unsafe"
    assert 4 <= found.witness.counters["%i"] < found.witness.buffers[0][0].bits


def test_an_index_that_can_fault_is_unsafe_with_its_argument(prover):
    text = "%p = param 0 dtype=i32; %m = max %p 0; %o = mod %m 3; %s = stack 5 6; %y = index %s %o"
    (found,) = report(text, prover).bounds
    assert (found.safety, found.witness.value) == ("unsafe", 2)
    assert found.witness.params[0][0].bits % 3 == 2


def test_an_accepted_program_gets_a_schedule(prover):
    text = TWO_CELLS + "%s = store %v 7; %n = after %b %s; %x = load %w"
    assert report(text, prover).ordering[:2] == ("schedule", ["load %x (line 6)", "store %s (line 4)"])


def test_a_cycle_is_explained_by_only_the_statements_in_it(prover):
    text = TWO_CELLS + (
        "%harmless = load %w; %s = store %v 0; %n = after %b %s; %u = shrink %n 0 shape=[]; %x = load %u;"
        "%o = mul %x 0; %old = shrink %b %o shape=[]; %y = load %old"
    )
    assert report(text, prover).ordering[:2] == (
        "cycle",
        [
            "%s must run before %x: %x (line 8) depends on %s (line 5)",
            "%x must run before %y: %y (line 11) depends on %x (line 8)",
            "%y must run before %s: %y (line 11) reads version %b, which %s (line 5) overwrites",
        ],
    )


def test_two_stores_to_different_elements_give_one_result(prover):
    found = report(TWO_CELLS + "%s = store %v 7; %t = store %w 8; %n = after %b %s; %m = after %b %t", prover)
    assert (found.diagnostic.rule, found.ordering.outcome) == ("two-stores-one-version", "one result")


def test_two_stores_to_one_element_give_two_orders_that_differ(prover):
    found = report(TWO_CELLS + "%s = store %v 7; %t = store %v 8; %n = after %b %s; %m = after %b %t", prover)
    assert found.ordering.outcome == "orders differ"
    assert sorted(run.buffers[0] for run in found.ordering.runs) == ["[7 2]", "[8 2]"]


def test_a_store_never_sequenced_could_run_all_the_same(prover):
    found = report(TWO_CELLS + "%x = load %w; %s = store %v %x", prover)
    assert (found.diagnostic.rule, found.ordering.outcome) == ("store-never-sequenced", "one result")


def chain_of_stores(length, also=""):
    step = "%v{0} = shrink %b{0} {1} shape=[]; %s{0} = store %v{0} 1; %b{2} = after %b{0} %s{0};" + also
    return "%b0 = buffer 8 dtype=i32 slot=0;" + "".join(
        step.format(at, at % 8, at + 1) for at in range(length)
    )


def test_a_chain_of_stores_has_one_demand_for_each_link_and_needs_no_query(prover):
    text = chain_of_stores(100)
    (timeline,) = whole_ordering(read(text.replace(";", "\n").encode(), get_dialect())).timelines.values()
    assert len(timeline.before) == 99
    found = report(text, prover)
    assert (found.ordering.outcome, prover.stats["queries"]) == ("schedule", 0)
    assert (found.bounds[5].safety, ends(found.bounds[5])) == ("proven", [(5, True), (5, True)])


def test_a_block_too_large_to_order_is_undecided(prover, monkeypatch):
    monkeypatch.setattr(ordering, "EVENTS", ordering.EVENTS._replace(most=5))
    assert report(chain_of_stores(3, "%x{0} = load %v{0};"), prover).ordering.outcome == "undecided"


def test_where_not_every_offset_can_be_examined_the_unproven_one_is(prover, monkeypatch):
    monkeypatch.setattr(ranges, "MOST_WORK", 0)
    text = LOADED + "%m = max %x 0; %o = mod %m 4; %v = shrink %b %o shape=[]; %w = shrink %b %o shape=[2]"
    _, proven, unsafe = report(text, prover).bounds
    assert (proven.safety, ends(proven), unsafe.safety) == ("proven", [(0, False), (3, False)], "unsafe")
