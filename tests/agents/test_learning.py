"""TD-MPC learns toy problems whose answers are known."""

import numpy as np
import pytest
import torch

from tdmpc_tui.config.resolve import override
from tdmpc_tui.training.evaluation import Evaluator

from ..support import DEVICES
from . import helpers

SMALL = {
    "agent.model": {"latent": 8, "encoder_width": 32, "width": 32},
    "agent.planner": {"samples": 24, "policy_samples": 4, "elites": 6, "iterations": 2},
    "agent.batch_size": 64,
    "agent.horizon": 2,
    "agent.seed_steps": 200,
    "agent.noise.period": 400,
    "agent.learning_rate": 3e-3,
    "agent.discount": 0.8,
    "agent.tau": 0.1,
    "agent.updates_per_decision": 1,
}


def trained(toy, steps, settings, preset="recipes/tuned"):
    return helpers.trained(preset, steps, SMALL | {"task": f"gym:tests.toys:{toy}-v0"} | settings)


def scores(trainer, selection):
    evaluator = Evaluator(override(trainer.config, {"eval.policy": selection}), trainer.accelerator)
    evaluator.load(trainer.weights(), trainer.envs.env_step)
    return evaluator.evaluate(10, seed=5).returns


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("preset", ["recipes/tuned", "recipes/paper"])
def test_both_policies_learn_to_steer_home(preset, device):
    """The best return is 9.9 on average, and random actions get about 4.6."""
    settings = {"runtime.device": device, "env.num_envs": 4, "agent.planner.horizon_ramp": 0}
    with trained("Homing", 800, settings, preset) as trainer:
        for selection in ("dual", "mpc", "ddpg"):
            assert np.mean(scores(trainer, selection)) > 8.7, selection


@pytest.mark.parametrize(("ends", "value"), [(False, 1 / (1 - 0.8)), (True, 1)])
def test_a_time_limit_bootstraps_and_a_real_ending_does_not(ends, value):
    plain = {"agent.bonus": "none", "agent.normalize_rewards": False, "env.kwargs.ends": ends}
    with trained("Constant", 400, plain) as trainer:
        model = trainer.agent.model
        latent = model.encode(helpers.keyed(torch.tensor([[0.3]])))
        found = model.told.network.min_Q(latent, torch.zeros(1, 1))
        assert found.item() == pytest.approx(value, 0.06)


def test_the_planner_turns_down_a_reward_that_ends_the_episode():
    with trained("Cliff", 600, {}) as trainer:
        assert min(scores(trainer, "mpc")) >= 10
