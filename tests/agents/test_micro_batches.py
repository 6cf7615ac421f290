"""MuZero at a size where one search or update takes too long to wait for."""

import signal
import time
from unittest.mock import Mock

import pytest
import torch

import tdmpc_tui
from tdmpc_tui.agents.common.state import state_dict
from tdmpc_tui.agents.muzero import model, planner
from tdmpc_tui.agents.muzero.micro_batches import MicroBatchLearner
from tdmpc_tui.agents.stopping import overdue
from tdmpc_tui.runs import supervisor
from tdmpc_tui.runs.control import request_stop
from tdmpc_tui.runs.folder import Run

from ..support import wait_for
from ..tiny import CARTPOLE
from .helpers import scramble, trained


def learned(settings):
    """Return the learner's state after one update, from the same weights and replay."""
    preset, overrides = CARTPOLE
    with trained(preset, 40, overrides | settings) as trainer:
        scramble(trainer.agent)
        trainer.update()
        return type(trainer.agent.learner), state_dict(trainer.agent.learner)


def test_micro_batches_make_the_same_update_as_the_whole_batch(monkeypatch):
    _, whole = learned({"agent.reanalyse.share": 0.0})
    monkeypatch.setattr(model, "CPU_FLOP", 20_000)
    kind, parts = learned({"agent.reanalyse.share": 0.0})
    assert kind is MicroBatchLearner
    torch.testing.assert_close(parts, whole, atol=1e-4, rtol=1e-3)


def test_an_update_that_is_cut_short_changes_nothing(monkeypatch):
    monkeypatch.setattr(model, "CPU_FLOP", 1)
    with trained(CARTPOLE[0], 200, CARTPOLE[1]) as trainer:
        trainer.update()
        before = {name: x.clone() for name, x in state_dict(trainer.agent).items()}
        answers = iter([False] * 9)
        token = overdue.set(lambda: next(answers, True))
        trainer.update()
        overdue.reset(token)
        torch.testing.assert_close(state_dict(trainer.agent), before, atol=0, rtol=0)


def test_a_stop_cuts_a_long_search_short_and_the_run_says_so(monkeypatch, runs):
    monkeypatch.setattr(model, "CPU_FLOP", 1)
    monkeypatch.setattr(supervisor, "GRACE_SECONDS", 0)
    run, step, simulations = Run(runs / "long"), planner.Planner._step, []

    def stopping_step(*arguments):
        simulations.append(None)
        if len(simulations) == 7:  # the first of the third decision's three
            request_stop(run)
            wait_for(overdue.get())
        return step(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(planner.Planner, "_step", stopping_step)
        tdmpc_tui.train(CARTPOLE[0], overrides=CARTPOLE[1] | {"eval.every": 0}, name="long")
    assert (len(simulations), run.status().state) == (7, "stopped")
    assert "long search" in tdmpc_tui.resume(run, steps=20).status().inexact


def test_a_signal_that_torch_held_up_gets_no_further_grace(monkeypatch, runs):
    monkeypatch.setattr(model, "CPU_FLOP", 1)
    now, step, simulations = [0.0], planner.Planner._step, []
    monkeypatch.setattr(supervisor, "time", Mock(wraps=time, monotonic=lambda: now[0]))

    def slow_step(*arguments):
        simulations.append(None)
        if len(simulations) == 7:
            now[0] += 2 * supervisor.GRACE_SECONDS
            signal.raise_signal(signal.SIGINT)
        return step(*arguments)

    monkeypatch.setattr(planner.Planner, "_step", slow_step)
    with pytest.raises(KeyboardInterrupt):
        tdmpc_tui.train(CARTPOLE[0], overrides=CARTPOLE[1] | {"eval.every": 0})
    assert len(simulations) == 7
