"""Whole runs on a GPU, and moving them between devices."""

import pytest

import tdmpc_tui

from ..support import TINY, logged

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
