"""Who acts, and how often."""

import numpy as np
import pytest
import torch

from tdmpc_tui.agents.core import Decision
from tdmpc_tui.agents.tdmpc.policy import DDPG, RANDOM
from tdmpc_tui.agents.tdmpc.selection import epsilon

from .helpers import policy_of, random_step, small_agent

ENVS = 1000
SCHEDULE = {"warmup": 100, "epsilon_period": 1000, "min_epsilon": 0.2}


def sources(selection, env_step, planned_value=-1.0, mode="eval", **settings):
    """DDPG's action has a Q of 0, and the planner's `planned_value`."""
    agent = small_agent("fish-swim", SCHEDULE | {"selection": selection} | settings)
    policy = policy_of(agent, mode, ENVS, seed=0)
    policy._plan = lambda *_: torch.full((ENVS, 2), 7.0)
    agent.model.told.network.min_Q = lambda z, action: (action[:, 0] == 7) * planned_value
    decision = policy(random_step(np.random.default_rng(0), num_envs=ENVS), env_step)
    source = decision.extras[Decision.SOURCE]
    assert np.array_equal(decision.action[:, 0] != 7, np.isin(source, [DDPG, RANDOM]))
    return source


@pytest.mark.parametrize(
    ("selection", "env_step", "share"),
    [
        ("dual", 99, 0),
        ("dual", 500, 0.4),
        ("dual", 5000, 0.8),
        ("mpc", 5000, 0),
        ("ddpg", 0, 1),
        ("mpc-first", 250, 0.2),
        ("ddpg-first", 250, 0.8),
        ("even", 250, 0.5),
    ],
)
def test_the_share_of_ddpg_when_its_action_is_the_better(selection, env_step, share):
    measured = np.mean(sources(selection, env_step) == DDPG)
    assert measured == pytest.approx(share, abs=0.04 if 0 < share < 1 else 0)


@pytest.mark.parametrize("planned_value", [1.0, 0.0])
def test_dual_keeps_the_planners_action_unless_ddpg_is_strictly_better(planned_value):
    assert not (sources("dual", 5000, planned_value) == DDPG).any()


def test_the_mixes_of_figure_2_never_ask_the_critic():
    assert np.mean(sources("even", 5000, planned_value=1.0) == DDPG) == pytest.approx(0.5, abs=0.04)


def test_only_training_begins_with_random_actions():
    assert (sources("dual", 10, mode="train", seed_steps=50) == RANDOM).all()
    assert not (sources("dual", 10, mode="eval", seed_steps=50) == RANDOM).any()


def test_epsilon_falls_from_one_to_its_floor():
    config = small_agent("paper/fish-swim").config
    steps = (0, 125_000, 250_000, 10**7)
    assert [epsilon(config, step) for step in steps] == pytest.approx([1, 0.7, 0.4, 0.4])
