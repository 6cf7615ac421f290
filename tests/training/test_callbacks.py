"""Callbacks, the loop with no folder, and the rest of what a Python caller can do."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import pytest
import torch

import tdmpc_tui
from tdmpc_tui import InputError, RunError
from tdmpc_tui.runs.checkpoints import WEIGHTS, list_checkpoints
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.training.loop import train_until
from tdmpc_tui.training.trainer import Trainer

from ..runs.tasks import QUICK, At, Lottery, train
from ..support import TINY, assert_same_run, evaluations, logged, saved_tensors

HOOKS = "on_start", "on_episode", "on_log", "on_evaluation", "on_checkpoint", "on_end"


class Recorder(tdmpc_tui.Callback):
    def __init__(self):
        self.events = {hook: [] for hook in HOOKS}
        for hook, events in self.events.items():
            setattr(self, hook, events.append)

    def steps(self, hook):
        return [event.env_step for event in self.events[hook]]


def test_callbacks_see_all_that_is_logged_and_saved_and_change_nothing():
    seen = Recorder()
    run = train(callbacks=[seen])
    lines = [{k: v for k, v in line.items() if "/" in k} for line in logged(run)]
    assert [event.metrics for event in seen.events["on_log"]] == lines
    assert [e.metrics for e in seen.events["on_episode"]] == [
        line for line in lines if "train/return" in line
    ]
    assert seen.steps("on_evaluation") == [0, 40, 80]
    assert seen.steps("on_checkpoint") == [20, 40, 60, 80]
    assert seen.events["on_checkpoint"][-1].checkpoint == list_checkpoints(run)[0].path
    assert_same_run(run, train())
    tdmpc_tui.resume(run, steps=100, callbacks=[seen])
    assert (seen.steps("on_start"), seen.steps("on_end")) == ([0, 80], [80, 100])
    assert {event.run for event in seen.events["on_log"]} == {run}


def test_a_callback_finishes_the_run_with_a_score_and_a_checkpoint():
    run = train(callbacks=[At(30, lambda event: event.finish())])
    assert (run.status().state, run.status().env_step) == ("finished", 30)
    assert tdmpc_tui.evaluate(run).mean == evaluations(run)[30]


def test_a_callback_that_raises_fails_the_run_and_loses_nothing(runs):
    with pytest.raises(RunError, match=r"At\.on_episode raised ZeroDivisionError"):
        train(name="a", callbacks=[At(50, lambda event: 1 / 0)])
    run = Run(runs / "a")
    assert (run.status().state, list_checkpoints(run)[0].env_step) == ("failed", 50)
    assert "1 / 0" in run.log_path.read_text()
    assert_same_run(tdmpc_tui.resume(run), train())


def test_what_is_no_callback_is_refused(runs):
    for wrong in (print, tdmpc_tui.Callback):
        with pytest.raises(InputError, match="not an instance"):
            train(callbacks=[wrong])
    assert not runs.exists()


def test_the_loop_needs_no_folder_and_is_the_same_loop():
    run = train()
    with contextlib.closing(Trainer(run.config())) as trainer:
        train_until(trainer, 80)
        torch.testing.assert_close(trainer.weights(), saved_tensors(run)[WEIGHTS], rtol=0, atol=0)


def test_start_up_and_compiling_are_recorded_and_summed_over_resumes(monkeypatch):
    now, skipped = time.monotonic, [0]

    def warm_up(trainer):
        skipped[0] += 1000

    monkeypatch.setattr(time, "monotonic", lambda: now() + skipped[0])
    monkeypatch.setattr(Trainer, "warm_up", warm_up)
    monkeypatch.setattr(Trainer, "update", lambda trainer: None)
    run = train(overrides={"runtime.compile": "on", "agent.seed_steps": 1000})
    status = tdmpc_tui.resume(run, steps=100).status()
    assert (status.compile_seconds // 1000, status.seconds // 1000) == (2, 2)
    assert 0 < status.startup_seconds < status.seconds - status.compile_seconds
    assert logged(run)[-1]["speed/startup_seconds"] == pytest.approx(
        status.startup_seconds + status.compile_seconds, abs=0.001
    )


def test_a_stop_breaks_into_compiling(monkeypatch, runs):
    def warm_up(trainer):
        os.kill(os.getpid(), signal.SIGINT)
        pytest.fail("compiling went on")

    monkeypatch.setattr(Trainer, "warm_up", warm_up)
    with pytest.raises(KeyboardInterrupt):
        train(name="a")
    assert Run(runs / "a").status().state == "stopped"


def test_the_task_can_be_a_function():
    def make():
        return gymnasium.wrappers.TimeLimit(Lottery(), 5)

    run = tdmpc_tui.train(TINY, task=make, overrides=QUICK)
    assert tdmpc_tui.resume(run, task=make, steps=100).status().env_step == 100
    assert tdmpc_tui.evaluate(run).mean == evaluations(train())[80]
    shorter = tdmpc_tui.evaluate(run, task=lambda: gymnasium.wrappers.TimeLimit(Lottery(), 1))
    assert shorter.mean == pytest.approx(evaluations(run)[100] / 5)


@pytest.mark.slow
def test_the_manuals_callback_logs_to_wandb(tmp_path):
    """In a process of its own, since wandb keeps a service and threads for good."""
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    example = re.search(r"```python\n(import wandb.*?)\n\ntdmpc_tui\.train", page, re.S)[1]
    script = f"{example}\nfrom tests.runs.tasks import train\ntrain(name='a', callbacks=[Wandb()])"
    folders = dict.fromkeys(("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"), "wandb-home")
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | folders | offline, check=True)
    rows = list(wandb_history(*tmp_path.glob("wandb/offline-run-*/*.wandb")))
    tags = "env_step", "train/return", "eval/return"
    assert [[row.get(tag) for tag in tags] for row in rows] == [
        [line.get(tag) for tag in tags] for line in logged(Run(tmp_path / "runs" / "a"))
    ]


def wandb_history(path):
    """The file is a LevelDB log: blocks of 32 KiB, in which records have headers of 7 bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, at, payload = path.read_bytes(), 7, b""
    while at < len(content):
        if (left := -at % 32768) < 7:
            at += left
        length, kind = int.from_bytes(content[at + 4 : at + 6], "little"), content[at + 6]
        payload += content[at + 7 : (at := at + 7 + length)]
        if kind in (1, 4):  # a whole record, or its last part
            items, payload = Record.FromString(payload).history.item, b""
            if items:
                yield {x.key or x.nested_key[0]: json.loads(x.value_json) for x in items}
