"""What the table, Curves, Metrics and Compare show of runs."""

import os
import socket
import time

import pytest

from tdmpc_tui.analysis.sources import read_baselines
from tdmpc_tui.runs.finding import runs_under

from ..analysis.support import report, written
from ..support import TINY
from .folders import append_metrics, made_up_run, scored_run
from .pilot import asynchronous, opened, screen, see


@asynchronous
async def test_the_legend_gives_the_mean_of_parallel_episodes_and_of_those_under_way(runs):
    run = made_up_run(runs / "a", 0)
    append_metrics(run, {"env_step": 1000, "partial/mpc_ratio": 0.75})
    async with opened(runs, (120, 30)) as pilot:
        await see(pilot, "MPC so far 0.75")
        append_metrics(run, *({"env_step": 4000, "train/return": x} for x in (100, 150, 192, 170)))
        await see(pilot, "train 153")


@asynchronous
async def test_at_80_columns_the_table_has_the_task_and_scores_and_no_dashes(runs):
    scores = {"train_return": -3.31e-5, "eval_return": 3.31e-5, "eval_success_rate": 0.95}
    run = made_up_run(runs / "mine", 0, task="gym:arms:Lift-v0", **scores)
    append_metrics(run, {"env_step": 1000, "eval/return": 1, "eval/success_rate": 0.95})
    async with opened(runs) as pilot:
        await see(pilot, "Success rate", "eval 95%", "Episode return", "MPC versus DDPG")
        header, row = screen(pilot).splitlines()[1:3]
        assert " ".join(header.split()) == "Run Task State▲ Progress Return Eval Success Trend"
        assert {"Lift-v0", "-3.3e-5", "3.31e-5", "95%"} <= set(row.split())


@asynchronous
async def test_failed_episodes_a_stall_and_an_inexact_resume_are_shown(runs):
    elsewhere = {
        "state": "running",
        "host": f"not-{socket.gethostname()}",
        "heartbeat": time.time(),
    }
    amiss = {"stalled": True, "eval_failed": 4, "eval_return": 12.5, "inexact": "a chunk was lost"}
    made_up_run(runs / "a", **elsewhere, **amiss)
    async with opened(runs) as pilot:
        await see(pilot, "! stalled≈", "!12.5", "Stalled:", "4 episodes of", "a chunk was lost")


@asynchronous
async def test_the_grid_filters_and_its_cursor_reads_every_plot(runs):
    made_up_run(runs / "a")
    async with opened(runs, (140, 40)) as pilot:
        await pilot.press("2")
        await see(pilot, "6 metrics", "train/epsilon 0.412", "loss/value 0.02")
        await pilot.press("comma", *["less_than_sign"] * 6)
        await see(pilot, "cursor 20k", "train/epsilon 0.772", "loss/value 0.62", "343")
        await pilot.press("escape", "m", *"loss, eval ret", "enter")
        await see(pilot, "2 of 6 metrics", "loss/value 0.02", "eval/return", gone="train/")
        await pilot.press("escape")
        await see(pilot, "train/epsilon")
        await pilot.resize_terminal(40, 16)
        await pilot.press("right_square_bracket")
        await see(pilot, "page 2/", gone="train/return")


@asynchronous
async def test_a_swapped_panel_is_remembered(runs):
    made_up_run(runs / "a")
    async with opened(runs) as pilot:
        await see(pilot, "Intrinsic reward")
        for keys, then in (
            ("p", "Swap which"),
            ([*"2", "enter"], "Show in its"),
            ([*"value", "enter"], "loss/value 0.02"),
        ):
            await pilot.press(*keys)
            await see(pilot, then)
    async with opened(runs) as pilot:
        await see(pilot, "Episode return", "loss/value 0.02", gone="Intrinsic reward")
        await pilot.press("p")
        await see(pilot, "Restore")
        await pilot.press(*"restore", "enter")
        await see(pilot, "Intrinsic reward")


@asynchronous
async def test_a_notice_leaves_the_x_axis_in_view_and_the_footer_uses_its_room(runs):
    made_up_run(runs / "a")
    async with opened(runs, (160, 24)) as pilot:
        await pilot.press("x")
        await see(pilot, "Cannot stop", "50k")
        *_, axis, notice, keys = screen(pilot).splitlines()
        assert "40k" in axis
        assert "Cannot stop" in notice
        assert {"Clone", "Video", "Delete", "Sort", "Quit"} <= set(keys.split())


@asynchronous
async def test_compare_gives_the_mean_of_report_for_episodes_of_unequal_length(runs):
    scored_run(runs / "1", {99_990: 0, 100_001: 10}, seed=1)
    scored_run(runs / "2", {99_990: 0, 100_009: 30}, seed=2)
    async with opened(runs) as pilot:
        await pilot.press("a", "3")
        await see(pilot, f" {report(runs)['groups'][0]['final_mean']:g} ± 127")


@asynchronous
async def test_compare_keeps_tasks_apart_and_every_label_in_view(runs):
    scored_run(runs / "a", {1000: 500}, group="plain")
    scored_run(runs / "b", {1000: 600}, group="bold", **{"agent.beta": 7, "agent.horizon": 9})
    scored_run(runs / "c", {1000: 0.5}, preset="muzero/cartpole")
    scored_run(runs / "d", {1000: -150}, task="gym:Pendulum-v1")
    for name in ("SAC/Pendulum-v1.csv", "PPO/fish-upright.csv"):
        written(name, "step,return\n0,-900\n1000,-300\n")
    baselines = read_baselines(["SAC", "PPO"], "eval/return")
    async with opened(runs, (110, 30), baselines=baselines) as pilot:
        await pilot.press("a", "3")
        titles = "╭ fish-swim", "╭ gym:CartPole", "╭ gym:Pendulum-v1  ◇ SAC"
        await see(pilot, *titles, "plain", "bold", "muzero/cartpole", "beta=7 horizon=9")
        assert "PPO" not in screen(pilot)


@pytest.mark.slow
@asynchronous
async def test_launch_and_extend_on_slurm(runs, cluster, spool):
    async with opened(runs, (120, 30)) as pilot:
        await pilot.press("n")
        await see(pilot, "New run")
        pilot.app.screen.fields["preset"].value = os.fspath(TINY)
        await pilot.press(*["tab"] * 6, *"slurm")
        await see(pilot, "Partition")
        await pilot.press("tab", *"usual", "tab", "tab", *"5x")
        await see(pilot, "is not a time")
        await pilot.press("backspace", "m")
        await see(pilot, "on Slurm")
        await pilot.press("enter")
        await see(pilot, "1 finished")
        await pilot.press("r")
        await see(pilot, "--slurm --partition usual --time 5m")
        await pilot.press("enter")
        await see(pilot, "1,280 env steps in")
    (run,) = runs_under(runs)
    assert len(list(spool.path.parent.rglob("submitted"))) == 2  # two jobs
    assert run.status().env_step == 1280
