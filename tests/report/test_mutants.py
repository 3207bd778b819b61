from fuzz.mutants.score import Hunt
from fuzz.report.mutants import score_lines, score_of


def test_a_score_with_a_survivor_is_never_given_as_100_percent():
    hunts = [Hunt("a", seed, is_caught=seed > 0, seconds=1.0, programs=10) for seed in range(450)]
    assert score_lines(score_of(hunts))[0] == "caught in 449 of 450 campaigns (99%)"
