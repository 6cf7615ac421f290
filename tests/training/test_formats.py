"""Run folders of every released format open whole."""

import contextlib
import shutil
from pathlib import Path

import pytest
import torch

import tdmpc_tui
from tdmpc_tui.config.migration import FORMAT_VERSION
from tdmpc_tui.runs.checkpoints import LEARNER, WEIGHTS
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.training.saving import Saver
from tdmpc_tui.training.trainer import Trainer

from ..support import invoke, logged, saved_tensors

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.mark.parametrize("version", [1])
@pytest.mark.parametrize("agent", ["tdmpc", "introspective", "muzero", "lexa"])
def test_a_run_of_each_format_and_agent_opens_whole(version, agent, runs):
    """The fixtures are frozen. If this fails, mend the code or add a migration."""
    run = Run(shutil.copytree(FIXTURES / f"format-{version}" / agent, runs / "old"))
    before = logged(run)
    assert (run.config().agent.name, run.status().state) == (agent, "finished")
    assert tdmpc_tui.evaluate(run).mean == pytest.approx(before[-1]["eval/return"], rel=0.05)

    with contextlib.closing(Trainer(run.config())) as trainer:
        manifest, weights, learner = Saver(run, 2, trainer.agent.replay).load()
        trainer.load_state(manifest.loop.trainer, weights, learner)
        restored = {WEIGHTS: trainer.weights(), LEARNER: trainer.state()[1]}
        torch.testing.assert_close(restored, saved_tensors(run), rtol=0, atol=0)
        assert trainer.agent.replay.end == manifest.replay[-1].end
    # CartPole's episodes end at any step, so its two environments can pass the budget by one.
    ends = (800, 801) if run.config().task == "gym:CartPole-v1" else (800,)
    assert tdmpc_tui.resume(run, steps=800).status().env_step in ends
    assert logged(run)[: len(before)] == before


def test_a_newer_format_is_refused(finished):
    config = finished.path / "config.toml"
    config.write_text(
        config.read_text().replace(f"format_version = {FORMAT_VERSION}", "format_version = 99")
    )
    for command in ("eval", "resume"):
        result = invoke(command, "tiny")
        assert (result.exit_code, "Upgrade tdmpc-tui" in result.stderr) == (2, True)
    assert finished.status().state == "finished"
