"""Health's findings, on small runs that fail in each way and on some that do not."""

import re
from operator import attrgetter

import pytest

import tdmpc_tui
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.inspection import health
from tdmpc_tui.inspection.probes import introspective, muzero, tdmpc

from .. import tiny
from ..support import TINY, evaluations, invoke

QUICK = {"steps": 240, "agent.seed_steps": 40, "agent.updates_per_decision": 0.5, "log.every": 40}
QUICK |= {"eval": {"every": 0, "episodes": 1}, "agent.bonus": "none", "agent.discount": 0.5}


@pytest.fixture(autouse=True)
def _often(monkeypatch):
    monkeypatch.setattr(health, "EVERY", 40)
    monkeypatch.setattr(health, "LEAST_WAIT", 0)


def trained(toy, overrides=None, **options):
    task, overrides = (
        f"gym:tests.toys:{toy}-v0",
        QUICK | {"env.episode_limit": 10} | (overrides or {}),
    )
    return tdmpc_tui.train(TINY, task=task, overrides=overrides, **options)


def test_a_sound_run_is_left_alone_and_its_bound_survives_a_resume():
    small = {"agent.replay.capacity": 60, "agent.warmup": 0, "agent.epsilon_period": 100}
    small["agent.annealing"] = 240
    whole, cut = trained("Homing", small, name="whole"), trained("Homing", small | {"steps": 120})
    tdmpc_tui.resume(cut, steps=240)
    assert whole.status().health == {}
    ceilings = evaluations(whole, "health/value_ceiling")
    assert ceilings[240] == pytest.approx(1 / (1 - 0.5), rel=0.02)
    assert evaluations(cut, "health/value_ceiling") == ceilings


def test_checking_changes_nothing_of_training(monkeypatch):
    checked = trained("Homing", {"steps": 120}, name="checked")
    monkeypatch.setattr(health.Health, "check", lambda self: {})
    unchecked = trained("Homing", {"steps": 120})
    assert evaluations(checked, "loss/value") == evaluations(unchecked, "loss/value") != {}


def test_train_says_once_that_no_reward_has_been_found_and_what_to_try():
    settings = [
        f"--set={x}" for x in ("env.kwargs.reward=0.0", "agent.seed_steps=40", "log.every=40")
    ]
    task = "gym:tests.toys:Faulty-v0"
    result = invoke("train", "--preset", TINY, "--task", task, "--steps", 160, *settings)
    assert result.stderr.count("No reward has been found") == 1
    assert "in 80 env steps. Try a higher agent.beta" in result.stderr


def test_a_finding_ends_with_its_cause():
    run = trained("Faulty", {"env.kwargs": {"after": 60, "reward": 3.0}, "steps": 160})
    assert "in 80 env steps: every decision has paid 1." in run.log_path.read_text()
    assert "reward" not in run.status().health


def test_the_rewards_of_demonstrations_count():
    teacher = trained("Faulty", {"env.kwargs.reward": 5.0, "steps": 40}, name="teacher")
    demos, _ = tdmpc_tui.collect(teacher, "shown", episodes=1)
    run = trained("Faulty", {"env.kwargs.reward": 0.0, "steps": 80}, demos=demos)
    assert (run.status().health, evaluations(run, "health/value_ceiling")[80]) == ({}, 10)


def test_a_constant_reward_is_a_signal_where_episodes_can_end():
    preset, overrides = tiny.CARTPOLE
    run = tdmpc_tui.train(preset, overrides=overrides | {"steps": 400, "eval.every": 0})
    assert run.status().health == {}
    assert max(evaluations(run, "health/value_ceiling").values()) == pytest.approx(100)


def test_a_value_past_its_bound_is_found():
    run = trained("Homing", {"agent.model.value_scale": 3000.0, "agent.learning_rate": 0.03})
    assert "where the rewards so far allow at" in run.log_path.read_text()


def test_saturated_actions_are_found():
    run = trained("Cliff", {"agent.loss.saturation": 0.0, "agent.policy_rate_ratio": 300.0})
    assert "agent.loss.saturation" in run.status().health["saturation"]


@pytest.mark.parametrize(
    ("probe", "preset"),
    [
        (tdmpc.TDMPCProbe, TINY),
        (muzero.MuZeroProbe, tiny.GAME[0]),
        (introspective.DQNProbe, tiny.DQN[0]),
    ],
)
def test_every_remedy_names_settings_that_exist(probe, preset):
    keys = re.findall(r"agent(?:\.\w+)+", " ".join(probe.REMEDIES.values()))
    assert None not in attrgetter(*keys)(resolve(str(preset)))
