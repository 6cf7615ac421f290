"""The comparison of predictions with outcomes, on a model whose errors are known."""

import numpy as np
import pytest
import torch

from tdmpc_tui.inspection import hindsight
from tdmpc_tui.inspection.hindsight import Hindsight, discounted_returns
from tdmpc_tui.inspection.probes.probe import Probe
from tdmpc_tui.inspection.readings import OPPONENT, Reading
from tdmpc_tui.inspection.recorder import Trajectory


class Drifting(Probe):
    """The world adds the action to x and pays the new x. This model adds 0.5 too much."""

    def __init__(self):
        super().__init__(None, None)
        self.depth, self.discount, self.reward_scale = 3, 0.5, 4.0

    def imagine(self, latent, action):
        following = latent + action + 0.5
        return following, self.reward_scale * following[:, 0]

    def tensor(self, array):
        return torch.as_tensor(array)


def walk(strides):
    readings, x = [], 0.0
    for t, stride in enumerate(strides):
        here, x = torch.tensor([x]), x + stride
        readings.append(Reading(t, "", np.array([stride]), x, latent=here, seen=here))
    return Trajectory(readings, terminal=True)


@pytest.mark.parametrize("batch", [2, 256])
def test_each_prediction_meets_its_own_outcome(batch, monkeypatch):
    monkeypatch.setattr(hindsight, "_BATCH", batch)
    found = Hindsight(walk([1.0, 2.0, 4.0, 8.0, 16.0]), Drifting())
    nan = np.nan
    np.testing.assert_equal(found.predicted_rewards[2], [nan, nan, 8.5, 16.5, 32.5])
    np.testing.assert_equal(found.errors_of_no_change[1], [nan, 3**2, 6**2, 12**2, nan])
    assert found.summary()["reward_error"] == [0.5, 1.0, 1.5]
    assert found.summary()["model_error"] == [0.25, 1.0, 2.25]


def test_an_episode_may_be_shorter_than_the_horizon():
    summary = Hindsight(walk([1.0]), Drifting()).summary()
    assert summary == {"decisions": 1, "chosen_by": {}, "reward_error": [0.5]}


def test_only_a_time_limit_borrows_the_last_value():
    rewards = np.array([1.0, 2.0, 4.0])
    np.testing.assert_equal(discounted_returns(rewards, 0.5, None), ([3, 4, 4], [0, 0, 0]))
    np.testing.assert_equal(discounted_returns(rewards, 0.5, 20), ([7, 12, 20], [0.25, 0.5, 1]))


def test_a_game_is_seen_from_the_agents_side():
    probe = Probe(None, None)
    probe.discount = -1.0
    lost = [
        Reading(0, "search", np.array(0), value=-0.5),
        Reading(1, OPPONENT, np.array(1), reward=1.0, value=0.9),
    ]
    found = Hindsight(Trajectory(lost, terminal=True), probe)
    assert (found.values.tolist(), found.returns.tolist()) == ([-0.5, -0.9], [-1, -1])
