"""Reports of runs: their groups, their statistics, and their notes."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tdmpc_tui
from tdmpc_tui.analysis.curves import Group, Trace, band
from tdmpc_tui.analysis.summary import compare, summarise

from ..support import TINY, invoke, logged
from ..tui.folders import append_metrics, made_up_run, scored_run
from .support import CSV, group, invoke_report, report, written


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
    written("a.csv", "step,return,seed,name\n1,0,1,a\n2,4,1,a\n1,0,2,a\n6,8,2,a\n9,1,1,b\n")
    found = report("a.csv", "--at-end")
    assert [(row["env_step"], row["final_mean"]) for row in found["groups"]] == [(4, 6), (9, 1)]
    assert found["comparisons"][0]["difference"] == 5
    text = invoke_report("a.csv", "--at-end").stdout
    assert "Mean last step" in text
    assert "At step" not in text


@pytest.mark.slow
def test_runs_group_by_config_and_their_export_outlives_them(finished, runs):
    second = tdmpc_tui.train(TINY, seed=2, overrides={"log.every": 160})
    tdmpc_tui.train(TINY, overrides={"agent.beta": 0, "group": "=$a_b$ <i>|"})
    first = report("runs", "--baseline", written("SAC/cartpole-swingup.csv", CSV), figures=True)
    assert not any(x["second"] == "SAC" for x in first["comparisons"])  # tiny's episodes are cut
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
    assert r"=\$a\_b\$ \textless{}i\textgreater{}\textbar{}" in Path("report/table.tex").read_text()

    shutil.rmtree(runs)
    again = report("report/curves.csv")
    assert again["groups"] == [row for row in first["groups"] if not row["baseline"]]
    assert again["folder"].endswith("report-2")


def test_runs_that_pass_one_budget_by_a_few_steps_are_scored_at_their_ends(runs):
    scored_run(runs / "1", {99_990: 0, 100_001: 10}, seed=1)
    scored_run(runs / "2", {99_990: 0, 100_003: 30}, seed=2)
    (row,) = report(runs)["groups"]
    assert (row["final_mean"], row["longest"]) == (20, row["env_step"])


def test_changed_on_resume_or_begun_from_weights_groups_apart_and_extended_does_not(finished, runs):
    changed, extended = (shutil.copytree(finished.path, runs / x) for x in ("changed", "extended"))
    shutil.move(finished.path, "donor")
    tdmpc_tui.resume(changed, steps=800, overrides={"agent.learning_rate": 0.002})
    tdmpc_tui.resume(extended, steps=800)
    tdmpc_tui.train(TINY, seed=2, steps=160, overrides={"agent.learning_rate": 0.002})
    invoke("train", "--preset", TINY, "--seed", 3, "--steps", 160, "--init-from", "donor")
    scores = {row["name"]: row["seeds"] for row in report(runs, "donor")["groups"]}
    assert list(scores.values()) == [1] * 4
    assert sum("learning_rate until 640=" in name for name in scores) == 1
    assert sum("init_from=" in name for name in scores) == 1


def test_variants_of_a_task_are_compared_only_if_the_task_is_given(runs):
    scored_run(runs / "usual", {100_000: -200}, task="gym:Pendulum-v1")
    scored_run(runs / "moon", {100_000: -50}, task="gym:Pendulum-v1", **{"env.kwargs.g": 1.6})
    apart = report(runs)
    assert [row["variant"] for row in apart["groups"]] == ["", "g=1.6"]
    assert not apart["comparisons"]
    assert abs(report(runs, "--task", "Pendulum-v1")["comparisons"][0]["difference"]) == 150


def test_a_seed_that_has_only_just_begun_gives_no_score(runs):
    scored_run(runs / "done", {0: 5, 100_000: 700}, seed=1)
    scored_run(runs / "new", {0: 5}, seed=2)
    (row,) = report(runs)["groups"]
    assert (row["seeds"], row["final_mean"]) == (1, 700)


def test_a_straight_line_between_far_evaluations_is_not_scored():
    ours = Group("ours", "a", (Trace.of(1, [100, 150], 0, [7, 9]),))
    coarse = Group("coarse", "a", (Trace.of(1, [0, 100, 200], 0, [0, 5, 5]),))
    coarser = Group("coarser", "a", (Trace.of(1, [0, 1000], 0, [0, 10]),))
    (pair,) = compare([ours, coarse, coarser])
    assert (pair.second, pair.env_step, pair.difference) == ("coarse", 100, 2)


@pytest.mark.parametrize(
    ("spoil", "score", "named"),
    [
        (lambda text: text.replace(b"\n", b"\r\n"), 700, False),
        (lambda text: text.rstrip(), 700, False),
        (lambda text: text[:-9], 300, True),
        (lambda text: text[:-30] + b"\0" * 29 + b"\n", 300, True),
    ],
)
def test_a_converted_or_damaged_log_is_read_rightly_or_named(runs, spoil, score, named):
    run = scored_run(runs / "a", {50_000: 300, 100_000: 700})
    run.metrics_path.write_bytes(spoil(run.metrics_path.read_bytes()))
    found = report(runs)
    assert found["groups"][0]["final_mean"] == score
    assert any("metrics.jsonl, line 2" in note for note in found["notes"]) == named


def test_a_log_that_has_lost_its_last_lines_is_named(finished):
    assert not report(finished.path)["notes"]
    lines = finished.metrics_path.read_text().splitlines(keepends=True)
    finished.metrics_path.write_text("".join(lines[:-1]))
    (note,) = report(finished.path)["notes"]
    assert "finished at 640 env steps, but its last evaluation is missing" in note


def test_success_failed_episodes_and_inexact_resumes_are_reported_and_exported(runs):
    for seed, rate in enumerate((0.9, 1.0)):
        run = made_up_run(runs / str(seed), 0, {"seed": seed}, inexact="a chunk was lost" * seed)
        line = {"env_step": 1000, "eval/return": -2, "eval/success_rate": rate}
        append_metrics(run, line | {"eval/failed_episodes": 3 * seed})
    text = invoke_report(runs, figures=True).stdout
    for expected in ("95% [", "run 1 had 3 evaluation episodes fail", "exactly: a chunk was lost"):
        assert expected in text
    assert Path("report/success-steps.pdf").exists()
    assert report("report/curves.csv")["groups"][0]["success_rate"] == 0.95
