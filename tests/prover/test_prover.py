import subprocess
import sys

from fuzz.process import Worker
from fuzz.prover import Effort, Prover
from fuzz.prover import prover as prover_module
from oracle.smt.script import Query

# Factoring a product of two 32-bit primes.
HARD = Query(
    "(declare-const a (_ BitVec 32)) (declare-const b (_ BitVec 32))"
    "(assert (= (bvmul ((_ zero_extend 32) a) ((_ zero_extend 32) b)) (_ bv9223372021822390277 64)))",
    "bits",
)


def equal_to(number):
    return Query(f"(declare-const x Int) (assert (= (+ x {number}) 0))", wanted=("x",))


def test_a_repeated_query_is_answered_from_the_cache(prover):
    answers = [prover.ask(equal_to(7101)) for _ in range(3)]
    assert [answer.values for answer in answers] == [{"x": -7101}] * 3
    stats = prover.take_stats()
    assert (stats["queries"], stats["cache_hits"]) == (3, 2)
    assert not prover.stats


def test_the_cache_forgets_what_was_used_longest_ago(prover, monkeypatch):
    monkeypatch.setattr(prover_module, "CACHE_ENTRIES", 2)
    for number in (7201, 7202, 7201, 7203, 7201, 7202):
        prover.ask(equal_to(number))
    assert prover.stats["cache_hits"] == 2


def test_a_query_past_its_rlimit_is_unknown_and_the_next_is_answered(prover):
    assert [answer.status for answer in prover.ask_all([HARD, equal_to(7301)])] == ["unknown", "sat"]
    assert (prover.stats["unknown"], prover.stats["killed"]) == (1, 0)


def test_a_query_that_overruns_is_killed_and_work_goes_on():
    with Prover(Effort(rlimit=2_000_000_000, seconds=0.3)) as prover:
        assert prover.ask(HARD).status == "unknown"
        assert prover.ask(equal_to(1), Effort(100_000, 30)).status == "sat"
        assert (prover.stats["unknown"], prover.stats["killed"]) == (1, 1)


def solve(number):
    with Prover() as prover:
        return prover.ask(equal_to(number)).values


def test_a_prover_works_inside_a_worker():
    assert Worker(solve).call(5, timeout=60) == {"x": -5}


def test_importing_the_prover_and_its_command_does_not_load_z3():
    code = "import sys, oracle.check, fuzz.prover, fuzz.cli.prove; print('z3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
