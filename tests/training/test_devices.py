"""Whole runs on a GPU, and moving them between devices."""

import os

import pytest

import tdmpc_tui
from tdmpc_tui.runs.folder import Run

from ..support import TINY, assert_same_run, logged, start

pytestmark = pytest.mark.cuda


def test_auto_takes_the_gpu_and_eval_gives_the_logged_score():
    run = tdmpc_tui.train(TINY, device="auto")
    assert run.status().runtime.device == "cuda:0"
    assert tdmpc_tui.evaluate(run).mean == logged(run)[-1]["eval/return"]


@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_a_run_moves_between_devices(first, second):
    prioritised = {"agent.replay.priority_exponent": 0.6}
    run = tdmpc_tui.train(TINY, device=first, steps=400, overrides=prioritised)
    tdmpc_tui.resume(run, device=second, steps=800)
    status = run.status()
    assert (status.state, status.env_step) == ("finished", 800)
    assert status.runtime.device.startswith(second)


@pytest.mark.parametrize("compiling", ["off", "on"])
def test_a_resume_on_a_gpu_is_exact_whatever_the_cache_held(compiling, tmp_path):
    overrides = {"runtime.compile": compiling, "agent.warmup": 60, "agent.epsilon_period": 300}
    overrides["agent.annealing"] = 500
    options = [f"--set={key}={value}" for key, value in overrides.items()]
    command = "train", "--preset", TINY, "--device=cuda", "--name=whole", *options
    with start(
        *command, env=os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "empty")}
    ) as whole:
        run = tdmpc_tui.train(TINY, device="cuda", steps=320, overrides=overrides)
        tdmpc_tui.resume(run, steps=640)
        output, _ = whole.communicate()
    assert whole.returncode == 0, output
    assert run.status().runtime.compile == (compiling == "on")
    assert_same_run(run, Run(tmp_path / "runs" / "whole"))
