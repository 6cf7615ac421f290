"""The app under Textual's pilot, on run folders."""

import asyncio
import json
import math

import psutil
import pytest

import tdmpc_tui
from tdmpc_tui.runs.evaluations import read_evaluations
from tdmpc_tui.runs.finding import runs_under
from tdmpc_tui.tui.runs.watcher import Watcher

from .folders import append_metrics, episode, made_up_run
from .pilot import asynchronous, opened, screen, see


@asynchronous
async def test_with_no_runs_it_says_how_to_start_and_then_notices_one(runs):
    async with opened(runs) as pilot:
        await see(pilot, "No runs under", "tdmpc train --preset")
        made_up_run(runs / "nested" / "late")
        await see(pilot, "nested/late", gone="No runs under")


@asynchronous
async def test_three_panels_and_the_published_marks_fit_in_80_by_24(runs):
    made_up_run(runs / "a")
    async with opened(runs) as pilot:
        await see(
            pilot, "Episode return", "Intrinsic reward", "MPC versus DDPG", "epsilon", "TD-MPC"
        )
        await pilot.press("2")
        await see(pilot, "loss/value")
        await pilot.press("5")
        await see(pilot, "[run]")


@asynchronous
async def test_an_open_app_follows_a_resume_back_to_its_checkpoint(runs):
    run = made_up_run(runs / "a")
    async with opened(runs) as pilot:
        await see(pilot, "train 7")
        lines = run.metrics_path.read_text().splitlines()[:10]
        lines += [json.dumps(episode(i, 50) | {"train/return": -123}) for i in range(10, 60)]
        run.metrics_path.write_text("\n".join(lines) + "\n")
        await see(pilot, "train -123")
        steps = pilot.app.dashboard.workspace.run_data(run).curves["train/return"].steps
        assert list(steps) == list(range(1000, 61_000, 1000))


@asynchronous
async def test_filter_sort_and_compare(runs):
    for seed in (1, 2):
        made_up_run(runs / f"base-{seed}", overrides={"seed": seed}, train_return=seed)
    made_up_run(runs / "bold", overrides={"agent.beta": 7}, train_return=9)
    async with opened(runs, (140, 40)) as pilot:
        table = pilot.app.dashboard.table
        await pilot.press("o", *"return", "enter")
        assert [row.name for row in table.listed] == ["bold", "base-2", "base-1"]
        await pilot.press("slash", *"base", "enter")
        await see(pilot, "base-1", gone="bold")
        await pilot.press("escape", "a", "3")
        await see(pilot, "3 marked", "beta=7", "884 ± 6.35")


@asynchronous
async def test_a_dead_run_shows_as_crashed_and_its_text_stays_text(runs):
    run = made_up_run(runs / "[bold \x1b[2J", state="running", pid=1)
    run.log_path.write_text("[/] last \x1b]0;words\x07 [red\n")
    async with opened(runs) as pilot:
        await see(pilot, "crashed", r"[bold \x1b[2J", r"[/] last \x1b]0;words\x07 [red")
        for key in ("6", "5", "3", "d", "escape", "c", "escape"):
            await pilot.press(key)
            await pilot.pause(0.1)
            assert "\x1b" not in screen(pilot)


@pytest.mark.parametrize("size", [(20, 5), (45, 14)])
@asynchronous
async def test_every_view_draws_in_a_small_window(runs, size):
    run = made_up_run(runs / "a")
    append_metrics(run, episode(50, 50) | {"train/return": math.inf})
    async with opened(runs, size) as pilot:
        for key in (*"12,m", "escape", *"3,45678l1", "question_mark", "escape", "n"):
            await pilot.press(key)
            await pilot.pause(0.05)
            assert screen(pilot).strip()


@asynchronous
async def test_the_form_checks_as_you_type_and_shows_its_command(runs):
    async with opened(runs) as pilot:
        await pilot.press("n")
        await see(pilot, "New run")
        await pilot.press(*"cup", "enter", *"4", "tab", "tab", "tab", "tab", *"agent.bta=1")
        await see(pilot, "Did you mean 'agent.beta'")
        await pilot.press("enter", *["left"] * 4, "e")
        await see(pilot, "tdmpc train --preset cup-catch --seed 4 --set agent.beta=1 --detach")
    assert not runs.exists()


@asynchronous
async def test_delete_asks_first(runs):
    made_up_run(runs / "a")
    async with opened(runs) as pilot:
        await pilot.press("d")
        await see(pilot, "Delete a?")
        await pilot.press("enter")
        await see(pilot, gone="Delete a?")
        assert runs_under(runs)
        await pilot.press("d")
        await see(pilot, "Delete a?")
        await pilot.press("y")
        await see(pilot, "No runs under")
        assert not runs_under(runs)


@pytest.mark.slow
@asynchronous
async def test_evaluate_render_extend_and_watch_a_real_run(runs, finished):
    async def fill(key, title, result, *keys):
        await pilot.press(key)
        await see(pilot, title)
        await pilot.press(*keys, "enter")
        await see(pilot, result)

    def players():
        children = psutil.Process().children()
        return [
            child
            for child in children
            if child.status() != "zombie" and "frames" in child.cmdline()
        ]

    async with opened(runs, (100, 30)) as pilot:
        await fill("e", "Evaluate tiny", "Evaluated tiny", "tab", "7")
        (saved,) = read_evaluations(finished)
        assert saved.returns == tdmpc_tui.evaluate(finished, seed=7).returns
        await see(pilot, "saved eval")
        await fill("v", "Render tiny", "Rendered tiny")
        assert (finished.videos / "step-640.mp4").exists()
        await fill("r", "Extend tiny", "tiny finished")
        assert finished.status().env_step == 1280
        await pilot.press("4", "p")
        await see(pilot, "▀▀▀", "chosen by", "checkpoint 1,280", "step 0 ", "paused", "Plan ahead")
        await pilot.press(".", ".")
        await see(pilot, "episode 1  step 16 ", "predicted", "DDPG")
        await pilot.press("p")
        await see(pilot, "episode 2", gone="paused")
        (player,) = players()
        await pilot.press("1")
        await asyncio.to_thread(psutil.wait_procs, [player], 60)
        assert not players()


def test_a_goal_task_has_no_reward_so_its_row_shows_its_evaluations(runs):
    made_up_run(runs / "goals", 300, task="goals:walker", train_return=0.0, eval_return=0.25)
    (row,) = Watcher(runs).scan().values()
    evaluations = [episode(index, 300)["eval/return"] for index in range(29, 300, 30)]
    assert (row.train_return, row.eval_return, row.success) == (None, None, 0.25)
    assert row.trend == evaluations


@asynchronous
async def test_a_health_finding_is_flagged_and_spelt_out(runs):
    made_up_run(runs / "sick", health={"value": "The value has run [/away]. Try this."})
    async with opened(runs) as pilot:
        await see(pilot, "stopped!", "! The value has run [/away]. Try this.")
