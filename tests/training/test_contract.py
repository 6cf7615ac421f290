"""What every registered agent owes the loop: the same run, however often it is stopped."""

import shutil
import signal

import pytest
import torch

import tdmpc_tui
from tdmpc_tui.agents.registry import AGENTS
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.runs.supervisor import Interrupted, Supervisor

from .. import tiny
from ..support import TINY, assert_same_run, logged, saved_tensors

WRAPPING = {"agent.replay.capacity": 240}
PAPER = {"agent.replay.priority_exponent": 0.6, "agent.target_every": 2, "agent.model.critics": 2}
PIXELS = {"env.observation": "pixels", "env.image_size": 48, "agent.model.channels": 4}
ENDINGS = {"task": "gym:tests.toys:Cliff-v0", "env.action_repeat": 4}
LINEAR_CHOICE = {
    "agent.introspective.model": "linear",
    "agent.introspective.success": "quantile",
    "agent.use": "choice",
    "agent.updates_per_decision": 0.05,
    "task": "gym:CartPole-v1",
    "env": {"observation": "pixels", "image_size": 48, "action_repeat": 4},
}
# For each agent, presets and overrides of 640 env steps whose replay wraps before step 500.
CASES = {
    "tdmpc": {
        "tuned": (TINY, WRAPPING),
        "prioritised": (TINY, WRAPPING | PAPER | {"task": "reacher-hard", "env.action_repeat": 8}),
        "pixels": (TINY, WRAPPING | PIXELS | {"runtime.precision": "fp32"}),
        "endings": (TINY, WRAPPING | ENDINGS | {"agent.updates_per_decision": 0.3}),
        "disagreement": (TINY, WRAPPING | {"agent.bonus": "disagreement"}),
        "introspective": (TINY, WRAPPING | {"agent.bonus": "introspective"}),
    },
    "introspective": {
        "deep": tiny.DQN,
        "linear-pixels": (tiny.DQN[0], tiny.DQN[1] | LINEAR_CHOICE),
    },
    "muzero": {"game": tiny.GAME, "reanalyse": tiny.CARTPOLE, "sampled": tiny.SAMPLED},
    "lexa": {"temporal-pixels": tiny.POINT_MASS, "cosine-state": tiny.WALKER},
}
every_case = pytest.mark.parametrize(
    ("preset", "overrides"),
    [pytest.param(*case, id=f"{a}-{name}") for a in CASES for name, case in CASES[a].items()],
)


def test_every_agent_is_covered():
    assert CASES.keys() == AGENTS.keys()


def stop_at(monkeypatch, env_step, checks):
    """Ask for a stop at the given chance to make one, counted from reaching `env_step`."""
    remaining = iter(range(checks, -1, -1))

    def check(supervisor):
        if supervisor.status.env_step >= env_step and not next(remaining):
            raise Interrupted(signal.SIGTERM, signalled=False)

    monkeypatch.setattr(Supervisor, "check", check)


@every_case
def test_stopped_three_times_equals_uninterrupted(preset, overrides, runs, monkeypatch):
    whole = tdmpc_tui.train(preset, overrides=overrides, name="whole")
    # Amid the first updates, in an evaluation, and mid-episode once the replay has wrapped.
    with monkeypatch.context() as patch:
        stop_at(patch, 160, 1)
        run = tdmpc_tui.train(preset, overrides=overrides, name="cut")
        for number, (env_step, checks) in enumerate([(320, 1), (540, 2)]):
            assert run.status().state == "stopped"
            run = Run(shutil.move(run.path, runs / f"moved-{number}"))
            stop_at(patch, env_step, checks)
            tdmpc_tui.resume(run)
    assert (run.status().state, run.status().env_step // 100) == ("stopped", 5)
    assert tdmpc_tui.resume(run).status().state == "finished"
    assert_same_run(run, whole)
    assert tdmpc_tui.evaluate(run).mean == logged(run)[-1]["eval/return"]
    panels = {series.tag for panel in run.config().agent.PANELS for series in panel.series}
    assert panels <= {tag for line in logged(run) for tag in line}


@pytest.mark.slow
@pytest.mark.parametrize("agent", CASES)
def test_evaluating_and_filming_change_nothing_and_the_seed_changes_all(agent):
    preset, overrides = next(iter(CASES[agent].values()))
    plain, watched, other = (
        saved_tensors(tdmpc_tui.train(preset, overrides=overrides | changes))
        for changes in ({"eval.every": 0}, {"eval.every": 160, "video.every": 400}, {"seed": 2})
    )
    torch.testing.assert_close(plain, watched, rtol=0, atol=0)
    with pytest.raises(AssertionError, match="not close"):
        torch.testing.assert_close(plain, other)
