from fuzz.report.html.history import read_history
from fuzz.report.html.plots import plots_of


def test_campaigns_that_share_a_corpus_are_plotted_apart(log_status, tmp_path):
    later = {"seconds": 20, "distinct_findings": 2, "coverage": {"op": [10, 10]}}
    log_status({"distinct_findings": 1}, {"campaign": "other"}, later)
    (first, other), damaged = read_history(tmp_path / "findings")
    assert (len(other), damaged) == (1, [])
    findings, coverage = plots_of(first)
    assert findings.series == [("2 distinct findings", "0,100 50,100 50,50 100,50 100,0")]
    assert coverage.series == [("10 of 10 ops by dtype", "0,100 50,50 100,0")]


def test_a_long_campaign_is_thinned_out_and_keeps_its_end(log_status, tmp_path):
    log_status(*({"seconds": 10 * at} for at in range(8640)), {"seconds": 86400, "distinct_findings": 7})
    ((statuses,), _) = read_history(tmp_path / "findings")
    findings, _ = plots_of(statuses)
    assert len(findings.series[0].points.split()) < 500
    assert findings.series[0].label == "7 distinct findings"
    assert [tick.text for tick in findings.times] == ["0:00", "10:00:00", "20:00:00"]
