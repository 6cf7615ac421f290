"""Fading curiosity: what counts as a find, and what the bonus pays for."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.agents.tdmpc.curiosity import FadingCuriosity, Finds, restlessness

from .helpers import feed, small_agent

ACTIONS = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
EFFORT = np.square(ACTIONS).sum(1)
NEVER = np.zeros(1000, bool)


def finds(reward, terminal=NEVER):
    counted = Finds()
    for part in np.split(np.arange(1000), 250):
        counted.add(ACTIONS[part], reward[part], terminal[part])
    return float(counted)


@given(st.floats(-100, 100), st.sampled_from([0, 0.1, 50]))
def test_a_constant_reward_and_a_cost_of_effort_are_no_find(constant, cost):
    assert finds((constant - cost * EFFORT).astype(np.float32)) < 0.01


@pytest.mark.parametrize(("usual", "paid"), [(0, 1), (-1, 0), (0, 1e-4), (5, 500)])
def test_each_sparse_reward_is_one_find_in_any_units(usual, paid):
    reward = np.where(np.arange(1000) % 400 == 7, paid, usual).astype(np.float32)
    assert finds(reward) == pytest.approx(3, rel=0.01)


def test_a_real_ending_is_a_find_and_a_dense_reward_is_many():
    assert finds(np.ones(1000), np.arange(1000) % 500 == 9) == 2
    assert finds(-np.linspace(0, 1, 1000)) == pytest.approx(1000 / 12, rel=0.01)


def bonus_of(curiosity, predicted, actual, floor=0.0):
    """For slices of one step from a latent of 0."""
    predicted, actual = (torch.tensor(x).view(1, -1, 1) for x in (predicted, actual))
    latents = torch.cat([torch.zeros_like(predicted), predicted])
    return curiosity.of_rollout(latents, actual, torch.ones(actual.shape[:2]), floor)[0]


def test_the_bonus_has_a_mean_of_0_and_falls_to_a_quarter_after_two_finds():
    """Errors of 0 and 1 are 0 and 2 times their mean, whose roots lie 0.707 from their own."""
    curiosity, half = FadingCuriosity(None, None, Accelerator()), 0.5**0.5
    assert bonus_of(curiosity, [1.0, 2.0], [1.0, 1.0]).tolist() == pytest.approx([-half, half])
    curiosity.note(ACTIONS[:2], np.zeros(2), np.ones(2, bool))
    assert bonus_of(curiosity, [1.0, 2.0], [1.0, 1.0]).tolist() == pytest.approx(
        [-half / 4, half / 4]
    )
    floored = bonus_of(curiosity, [1.0, 2.0], [1.0, 1.0], floor=0.5)
    assert floored.tolist() == pytest.approx([-half / 2, half / 2])


@pytest.mark.parametrize("shift", [0, -1])
@pytest.mark.parametrize(
    ("slices", "floor"),
    [
        ([[1, 1], [0, 0], [0, 0]], 8 / 27),  # one in a goal, and two outside
        ([[1, 1], [1, 1], [0, 0]], 4 / 27),
        ([[1, 1], [1, 1], [1, 1]], 0),  # solved, or paid for staying alive
        ([[0, 1], [0, 0], [0, 0]], 0),  # paid once, on arriving
        ([[0, 1], [1, 1], [0, 0]], 0),  # often won and lost
        ([[2, 3], [1, 2], [0, 0]], 0),  # dense
    ],
)
def test_curiosity_remains_only_where_a_few_steps_hold_a_reward(slices, floor, shift):
    reward = torch.tensor(slices).T.float() + shift
    assert restlessness(reward, torch.ones(2, 3)) == pytest.approx(floor)
    cut_off = torch.cat([reward, torch.full((2, 1), -9.0)], 1), torch.tensor([[1.0, 1, 1, 0]] * 2)
    assert restlessness(*cut_off) == pytest.approx(floor)


def test_the_same_error_pays_more_where_little_changed():
    slow, fast = bonus_of(FadingCuriosity(None, None, Accelerator()), [2.0, 10.0], [1.0, 9.0])
    assert slow > 0 > fast


def test_with_one_step_targets_it_changes_what_is_learned_only_through_its_weight():
    means = []
    for settings in ({"bonus": "none"}, {"beta": 0}, {}):
        agent = small_agent("fish-swim", settings | {"loss.td_lambda": 0.0})
        feed(agent, 10)
        agent.update()
        means.append(agent.state()["learner.model_adam.mean"])
    assert means[0].equal(means[1])
    assert not means[0].equal(means[2])
