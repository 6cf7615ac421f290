"""Reports, their statistics, and CSV files as spreadsheets save them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import tdmpc_tui
from tdmpc_tui import InputError
from tdmpc_tui.analysis.curve_files import read_curves, write_curves
from tdmpc_tui.analysis.curves import Group, Trace, band
from tdmpc_tui.analysis.statistics import bootstrap_interval, interquartile_mean
from tdmpc_tui.analysis.summary import compare, summarise

from ..support import TINY, invoke, logged
from ..tui.folders import made_up_run

CSV = "step,reward,seed\n0,1.5,1\n20000,400.5,1\n0,2.5,2\n20000,600.5,2\n"


def group(name, *curves):
    steps = [100 * np.arange(1, len(values) + 1) for values in curves]
    traces = [Trace.of(n, x, x / 10, y) for n, (x, y) in enumerate(zip(steps, curves, strict=True))]
    return Group(name, "fish-swim", tuple(traces))


def report(*arguments):
    return json.loads(invoke("report", *arguments, "--json").stdout)


def test_statistics_agree_with_scipy():
    scores = np.random.default_rng(0).gamma(2, 100, 23)
    assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25))
    theirs = stats.bootstrap([scores], np.mean, method="percentile", rng=0).confidence_interval
    assert bootstrap_interval(scores) == pytest.approx(theirs, rel=0.02)


def test_seeds_of_unequal_length_are_scored_where_all_of_them_got_to():
    uneven = group("a", [0, 10, 900], [0, 30], [0, 50, 70, 900])
    row = summarise(uneven, threshold=60)
    assert (row.env_step, row.longest, row.final_mean, row.final_std) == (200, 400, 30, 20)
    assert (row.curve_mean, row.seconds) == (15, 20)
    assert (row.seeds_at_threshold, row.steps_to_threshold) == (2, 300)
    assert summarise(uneven, threshold=1000).steps_to_threshold is None
    assert band(uneven.traces).count.tolist() == [3, 3, 2, 1]


def test_arms_are_compared_at_one_step_and_one_seed_gets_no_interval():
    a, b, single = group("a", [0, 2, 99], [0, 4, 99]), group("b", [0, 1], [0, 4]), group("c", [9])
    pair, with_single, _ = compare([a, b, single])
    assert (pair.env_step, pair.difference, pair.probability) == (200, 0.5, 0.625)
    assert pair.difference_interval[0] < 0 < pair.difference_interval[1]
    assert with_single.probability_interval is None


def test_at_the_end_each_seed_is_scored_at_its_own_last_step():
    Path("a.csv").write_text("step,return,seed,name\n1,0,1,a\n2,4,1,a\n1,0,2,a\n6,8,2,a\n9,1,1,b\n")
    found = report("a.csv", "--at-end")
    assert [(row["env_step"], row["final_mean"]) for row in found["groups"]] == [(4, 6), (9, 1)]
    assert found["comparisons"][0]["difference"] == 5


def test_runs_group_by_config_and_their_export_outlives_them(finished, runs):
    second = tdmpc_tui.train(TINY, seed=2, overrides={"log.every": 160})
    tdmpc_tui.train(TINY, overrides={"agent.beta": 0, "group": "=$a_b$ <i>|"})
    Path("SAC").mkdir()
    Path("SAC/cartpole-swingup.csv").write_text(CSV)
    first = report("runs", "--baseline", "SAC/cartpole-swingup.csv")
    rows = {row["name"]: row for row in first["groups"]}
    assert {name: row["seeds"] for name, row in rows.items()} == {
        "tiny": 2,
        "=$a_b$ <i>|": 1,
        "SAC": 2,
    }
    finals = [logged(run)[-1]["eval/return"] for run in (finished, second)]
    assert (rows["tiny"]["final_mean"], rows["SAC"]["final_mean"]) == (np.mean(finals), 500.5)
    for name in ("curves-steps", "curves-time"):
        assert np.asarray(Image.open(f"report/{name}.png")).std() > 10
        assert "=$a_b$ &lt;i&gt;|" in Path(f"report/{name}.svg").read_text()
    assert r"=\$a\_b\$ \<i\>\|" in Path("report/report.md").read_text()
    assert all("\"'=$a_b$" in path.read_text() for path in Path("report").glob("*.csv"))

    shutil.rmtree(runs)
    again = report("report/curves.csv")
    assert again["groups"] == first["groups"][:2]
    assert again["folder"].endswith("report-2")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";").replace(".", ",").replace("20000", "20.000"),
        CSV.replace(",", "\t"),
        "Results,,\n"
        + CSV.replace("20000", '"20,000"').replace("step,reward", "Step, Reward")
        + ",,\n",
        CSV.replace("20000", "2.00E+04").replace(",1\n", ",1.0\n"),
    ],
)
def test_a_baseline_as_a_spreadsheet_saves_it(text):
    Path("sac fish_swim (1).csv").write_bytes(text.encode())
    (found,) = read_curves(Path("sac fish_swim (1).csv"))
    assert found.task == "fish-swim"
    assert [(t.seed, *t.steps, *t.values) for t in found.traces] == [
        (1, 0, 20000, 1.5, 400.5),
        (2, 0, 20000, 2.5, 600.5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("400.5", "high"), "line 3.*not a number"),
        (CSV.replace(",2\n", ",1\n"), "line 4.*second return"),
        ("step;reward\n0;1.234\n", "could be 1.234 or 1234"),
        ("a,b\n1,2\n", "no header row"),
    ],
)
def test_an_unclear_baseline_is_refused(text, message):
    Path("b.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_curves(Path("b.csv"))


@pytest.mark.parametrize("name", ["=1+1", "'quoted", "1-2", "a;=b", 'é,"x"', "@cmd"])
def test_names_come_back_from_a_csv_as_they_went_in(name):
    write_curves(Path("c.csv"), [group(name, [1, 2])])
    assert read_curves(Path("c.csv"))[0].name == name


def test_runs_that_pass_one_budget_by_a_few_steps_are_scored_at_their_ends(runs):
    for seed, (end, score) in enumerate([(100_001, 10), (100_003, 30)]):
        run = made_up_run(runs / str(seed), 0, {"seed": seed})
        lines = [{"env_step": 99_990, "eval/return": 0}, {"env_step": end, "eval/return": score}]
        run.metrics_path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    (group,) = json.loads(invoke("report", runs, "--json").stdout)["groups"]
    assert (group["final_mean"], group["longest"]) == (20, group["env_step"])
