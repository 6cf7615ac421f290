"""Run folders of every released format open whole."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import tdmpc_tui
from tdmpc_tui.analysis.grouping import config_digest
from tdmpc_tui.config.migration import FORMAT_VERSION
from tdmpc_tui.config.resolve import override, resolve
from tdmpc_tui.errors import InputError
from tdmpc_tui.runs.checkpoints import LEARNER, WEIGHTS
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.runs.resuming import changes_to_resume
from tdmpc_tui.training.demos.keeping import load_demos
from tdmpc_tui.training.saving import Saver
from tdmpc_tui.training.trainer import Trainer

from ..support import invoke, logged, saved_tensors

FIXTURES = Path(__file__).parent.parent / "fixtures"
PRESETS = FIXTURES / "presets-0.1"
RUNS = sorted(str(path.relative_to(FIXTURES)) for path in FIXTURES.glob("format-*/*"))

# The shape of each run's observations, and what its own release did on the test's random ones.
ACTIONS = {
    "format-1/tdmpc": ((5,), [0.974, 0.6169, 0.3674, 0.7355, 0.4524, 1.0, 0.2141, 1.0]),
    "format-1/tdmpc-introspective": (
        (5,),
        [0.1871, 0.3635, 0.3324, 0.2891, 0.2463, -0.3508, 0.3041, 1.0],
    ),
    "format-1/tdmpc-pixels": (
        (32, 32, 3),
        [0.057, -1.0, 0.3275, 0.3679, -0.1254, -0.026, 0.2639, -0.7933],
    ),
    "format-1/introspective": ((4,), [0, 1, 0, 0, 1, 0, 0, 0]),
    "format-2/tdmpc": ((5,), [0.675, 0.908, 0.312, 0.08, 0.299, -0.413, 0.248, 1.0]),
    "format-2/tdmpc-pixels": (
        (24, 24, 3),
        [-0.735, -0.451, -0.624, -0.735, -0.699, -0.153, -0.746, -0.739],
    ),
    "format-2/introspective": ((2,), [2, 0, 1, 0, 2, 1, 2, 2]),
    "format-2/lexa": (
        (16, 16, 3),
        [-0.014, -0.015, -0.013, -0.016, -0.012, -0.012, -0.012, -0.013],
    ),
}


def test_every_agent_has_a_run_of_every_format():
    for version in range(1, FORMAT_VERSION + 1):
        agents = {Run(path).config().agent.name for path in FIXTURES.glob(f"format-{version}/*")}
        assert agents == {"tdmpc", "introspective", "muzero", "lexa"}


@pytest.mark.parametrize("name", RUNS)
def test_a_frozen_run_opens_whole(name, runs):
    """If this fails, mend the code or add a migration. Never make the fixture again."""
    run = Run(shutil.copytree(FIXTURES / name, runs / "old"))
    before, config = logged(run), run.config()
    assert run.status().state == "finished"
    tolerance = 0.05 if config.env.observation == "pixels" else 1e-3  # rasterisers differ
    assert tdmpc_tui.evaluate(run).mean == pytest.approx(before[-1]["eval/return"], rel=tolerance)

    with contextlib.closing(Trainer(config)) as trainer:
        load_demos(run, trainer.agent)
        manifest, weights, learner = Saver(run, 2, trainer.agent.replay).load()
        trainer.load_state(manifest.loop.trainer, weights, learner)
        restored = {WEIGHTS: trainer.weights(), LEARNER: trainer.state()[1]}
        torch.testing.assert_close(restored, saved_tensors(run), rtol=0, atol=0)
        assert trainer.agent.replay.end == manifest.replay[-1].end
    steps = config.steps + 160
    status = tdmpc_tui.resume(run, steps=steps).status()
    # These episodes end at any step, so two environments can pass the budget by one.
    assert (
        0 <= status.env_step - steps <= (config.task in ("gym:CartPole-v1", "spiel:connect_four"))
    )
    assert status.inexact.count("release 0.1") == name.startswith("format-1")
    assert "retrace" not in status.inexact
    assert logged(run)[: len(before)] == before


@pytest.mark.parametrize("name", ACTIONS)
def test_a_frozen_policy_acts_as_it_did(name):
    policy, random = tdmpc_tui.load(FIXTURES / name), np.random.default_rng(0)
    shape, expected = ACTIONS[name]
    if len(shape) == 3:
        observations = random.integers(256, size=(8, *shape), dtype=np.uint8)
    else:
        observations = np.float32(random.normal(size=(8, *shape)))
    actions = [np.ravel(policy(observation))[0] for observation in observations]
    assert actions == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "digest", "other"),
    [
        ("tdmpc", "cfada6710833", {"agent.model.critic_layers": "paper"}),
        ("muzero", "c34a2c9a2cf1", {"env.rules": 2}),
    ],
)
def test_a_run_keeps_the_digest_that_joins_it_to_its_old_exports(name, digest, other):
    config = Run(FIXTURES / "format-1" / name).config()
    assert config_digest(config) == digest != config_digest(override(config, other))


@pytest.mark.parametrize("file", sorted(PRESETS.glob("**/*.toml")), ids=lambda file: file.stem)
def test_the_command_that_began_a_run_of_0_1_still_finds_it_the_same_run(file, tmp_path):
    """Each file is the config that 0.1 gave a run of that preset."""
    shutil.copy(file, tmp_path / "config.toml")
    run = Run(tmp_path)
    changes = changes_to_resume(run, resolve(run.config().preset))
    assert not [key for key in changes if key.startswith(("agent", "env"))]
    with pytest.raises(InputError, match=r"agent\.batch_size"):
        changes_to_resume(run, resolve(run.config().preset, {"agent.batch_size": 7}))


def test_the_command_still_finds_a_run_of_0_1_that_was_extended(tmp_path):
    """Its first budget has to be told from its schedules, and it has no annealing among them."""
    text = (PRESETS / "walker-walk.toml").read_text()
    (tmp_path / "config.toml").write_text(text.replace("steps = 100000", "steps = 700000", 1))
    changes = changes_to_resume(Run(tmp_path), resolve("walker-walk", {"steps": "900k"}))
    assert changes.pop("steps") == 900_000
    assert not [key for key in changes if key.startswith(("agent", "env"))]


def test_a_newer_format_is_refused(finished):
    config = finished.path / "config.toml"
    config.write_text(
        config.read_text().replace(f"format_version = {FORMAT_VERSION}", "format_version = 99")
    )
    for command in ("eval", "resume"):
        result = invoke(command, "tiny")
        assert (result.exit_code, "Upgrade tdmpc-tui" in result.stderr) == (2, True)
    assert finished.status().state == "finished"
