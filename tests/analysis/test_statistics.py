"""Intervals and aggregates, against scipy and against known truths."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tdmpc_tui.analysis import statistics
from tdmpc_tui.analysis.aggregate import TaskScores, aggregate

from .support import invoke_report, report, written


@pytest.mark.parametrize("seeds", [2, 3, 23, 1000])
def test_they_agree_with_scipy(seeds):
    a, b = np.split(np.random.default_rng(0).gamma(2, 100, seeds + 7), [seeds])
    assert statistics.interquartile_mean(a) == pytest.approx(stats.trim_mean(a, 0.25))
    assert statistics.mean_interval(a) == pytest.approx(
        stats.ttest_1samp(a, 0).confidence_interval(), abs=0.01
    )
    welch = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert statistics.difference_interval(a, b) == pytest.approx(welch, abs=0.01)


@pytest.mark.parametrize(
    ("interval", "seeds", "truth"),
    [
        (lambda a, b: statistics.mean_interval(a), 3, 0),
        (lambda a, b: statistics.interquartile_interval(a), 5, 0),
        (statistics.difference_interval, 3, 0),
        (lambda a, b: statistics.improvement_interval(a + 2, b), 3, stats.norm.cdf(2**0.5)),
    ],
)
def test_intervals_of_few_seeds_hold_the_truth_about_95_times_in_100(interval, seeds, truth):
    ends = np.array([interval(*x) for x in np.random.default_rng(0).normal(size=(600, 2, seeds))])
    assert 0.92 < np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])) < 0.995


def test_stratified_resamples_of_three_seeds_have_the_variance_of_their_mean():
    tasks = list(np.random.default_rng(0).normal(size=(8, 3)) + np.arange(8)[:, None] * 100)
    scores, weights = statistics.pool(statistics.stratified_resamples(tasks))
    assert (scores @ weights).var() == pytest.approx(
        np.var(tasks, axis=1, ddof=1).mean() / 24, rel=0.05
    )


def test_each_task_counts_equally_however_many_seeds_it_has():
    tasks = [
        TaskScores(x, x, 1, {"m": np.array(s)}) for x, s in (("a", [2.0] * 6), ("b", [8.0] * 2))
    ]
    (row,), (profile,) = aggregate(tasks, dict.fromkeys("ab", (0, 10)), ["m"])
    assert (row.iqm, row.mean) == pytest.approx((0.5, 0.5))
    assert np.interp([0.1, 0.5, 0.9], profile.levels, profile.share) == pytest.approx([1, 0.5, 0])


def test_a_report_for_a_paper():
    scores = {"fish-swim": [100, 300], "dog-run": [500, 700], "gym:Ant-v5": [1000, 6000]}
    rows = [
        f"{name},{task},{seed},{step},{score * share * step / 1000}"
        for name, share in (("beta=1", 1), ("none", 0.5))
        for task, values in scores.items()
        for seed, score in enumerate(values)
        for step in (0, 1000, 2000)
    ]
    written("a.csv", "\n".join(["name,task,seed,step,return", *rows]))
    options = ["--at", "1k", "--range", "Ant-v5=0:5000", "--size", "12.7x7.62cm"]
    options += ["--label", "beta=1=Ours & co", "--label", "env steps=Frames"]
    best, other = report("a.csv", *options, figures=True)["aggregates"]
    expected = stats.trim_mean([0.1, 0.3, 0.5, 0.7, 0.2, 1.2], 0.25)
    assert (best["iqm"], other["iqm"]) == pytest.approx((expected, expected / 2))
    assert best["iqm_interval"][0] < expected < best["iqm_interval"][1]
    for name in ("curves-steps", "aggregates", "profiles"):
        pdf = Path(f"report/{name}.pdf").read_bytes()
        assert re.search(rb"/MediaBox \[ 0 0 360 216 \]", pdf) and b"Type3" not in pdf
        assert "Ours &amp; co" in Path(f"report/{name}.svg").read_text()
    assert ">Frames<" in Path("report/curves-steps.svg").read_text()
    table = Path("report/table.tex").read_text()
    assert r"Task & Env steps & Ours \& co & none \\" in table
    assert r"fish-swim & 1,000 & $\mathbf{200} \pm 1271$ & $100 \pm 635$ \\" in table

    refused = invoke_report("a.csv", "--label", "nome=x", "-o", "other")
    assert refused.exit_code == 2
    assert "Did you mean 'none'" in refused.stderr
    assert not Path("other").exists()
