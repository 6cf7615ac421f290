"""Damaged files, a full disk, NaN and physics errors: nothing that was saved is lost."""

import errno
import itertools
import os
import resource

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tdmpc_tui
from tdmpc_tui import RunError
from tdmpc_tui.envs.suite import SuiteEnv
from tdmpc_tui.runs.checkpoints import list_checkpoints
from tdmpc_tui.runs.folder import Run

from ..support import TINY, assert_same_run, logged, tdmpc


def train_toy(toy, overrides=(), **kwargs):
    settings = {"env.kwargs": kwargs, "env.episode_limit": 10, "agent.updates_per_decision": 0.1}
    task = f"gym:tests.toys:{toy}-v0"
    return tdmpc_tui.train(TINY, task=task, name="toy", overrides=settings | dict(overrides))


@pytest.mark.parametrize("name", ["manifest.json", "weights.*", "learner.*", "replay"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "missing"])
def test_a_damaged_checkpoint_is_named_and_the_one_before_it_is_used(
    finished, _finished, name, damage, caplog
):
    latest = list_checkpoints(finished)[0]
    if "replay" in name:
        path = latest.manifest.replay[-1].path(finished)
    else:
        (path,) = latest.path.glob(name)
    content = bytearray(path.read_bytes())
    content[-20] ^= 1
    path.write_bytes(content if damage == "flipped" else content[:50])
    if damage == "missing":
        path.unlink()
    tdmpc_tui.resume(finished)
    assert str(path) in caplog.text
    assert_same_run(finished, _finished)
    events = EventAccumulator(str(finished.tensorboard)).Reload().Scalars("train/return")
    episodes = [line["env_step"] for line in logged(finished) if "train/return" in line]
    assert [event.step for event in events] == episodes


def test_eval_falls_back_too_and_needs_no_replay(finished, caplog):
    latest = list_checkpoints(finished)[0]
    (latest.path / "weights.safetensors").write_bytes(b"")
    for path in finished.replay.iterdir():
        path.unlink()
    assert tdmpc_tui.evaluate(finished).env_step == 480
    assert "step-640/weights.safetensors is damaged" in caplog.text


@pytest.mark.parametrize("failing_sync", range(8, 26, 3))
def test_a_full_disk_at_any_point_of_a_save_loses_nothing(
    _finished, runs, monkeypatch, failing_sync
):
    syncs, sync = itertools.count(), os.fsync

    def filling(descriptor):
        if next(syncs) == failing_sync:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(RunError, match="No space left"):
        patch.setattr(os, "fsync", filling)
        tdmpc_tui.train(TINY, name="full")
    assert Run(runs / "full").status().state == "failed"
    assert_same_run(tdmpc_tui.resume("full"), _finished)


@pytest.mark.slow
def test_writes_that_the_kernel_refuses_end_in_one_message(finished):
    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    result = tdmpc("resume", finished.path, "--steps", 960, preexec_fn=cap_files)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "File too large" in result.stderr
    assert list_checkpoints(finished)[0].env_step == 640
    assert tdmpc_tui.resume(finished).status().env_step == 960


def test_a_nan_loss_fails_the_run_by_step_and_metric_and_keeps_the_last_good_checkpoint(runs):
    overflowing = {"agent.normalize_rewards": False, "agent.model.reconstruction": 1e38}
    tdmpc_tui.train(TINY, name="nan", steps=160, overrides=overflowing)
    with pytest.raises(RunError, match=r"loss/\w+ is not finite at env step \d+"):
        tdmpc_tui.resume("nan", steps=640)
    run = Run(runs / "nan")
    assert run.status().state == "failed"
    assert tdmpc_tui.evaluate(run).env_step == 160
    assert np.isfinite([value for line in logged(run) for value in line.values()]).all()


@pytest.mark.parametrize("where", ["steps", "resets"])
def test_an_episode_with_an_error_is_dropped_and_counted(where):
    run = train_toy("Faulty", **{where: 0.03 if where == "steps" else 0.2})
    lines = logged(run)
    assert run.status().state == "finished"
    assert max(line.get("train/dropped_episodes", 0) for line in lines) > 3
    assert {line["train/return"] for line in lines if "train/return" in line} == {10}


def test_a_real_physics_error_drops_one_episode(monkeypatch):
    advance, calls = SuiteEnv._advance, itertools.count()

    def exploding(env, action):
        if next(calls) == 200:
            env.physics.data.qvel[:] = 1e12
        return advance(env, action)

    monkeypatch.setattr(SuiteEnv, "_advance", exploding)
    run = tdmpc_tui.train(TINY)
    assert max(line.get("train/dropped_episodes", 0) for line in logged(run)) == 1
    assert "mjWARN_BADQVEL" in run.log_path.read_text()


def test_repeated_errors_fail_the_run():
    with pytest.raises(RunError, match="10 episodes in a row: FloatingPointError: unstable step"):
        train_toy("Faulty", steps=1.0)


def test_an_episode_that_cannot_be_retraced_ends_there_and_says_so(caplog):
    run = train_toy("Unseeded", {"steps": 206})
    assert tdmpc_tui.resume(run, steps=300).status().state == "finished"
    assert "did not retrace" in caplog.text


@pytest.mark.parametrize(("steps", "warned"), [(64, True), (96, False)])
def test_a_budget_of_only_random_steps_is_pointed_out(steps, warned, caplog):
    tdmpc_tui.train(TINY, steps=steps, overrides={"agent.seed_steps": 64, "eval.every": 0})
    assert ("will learn nothing" in caplog.text) == warned
