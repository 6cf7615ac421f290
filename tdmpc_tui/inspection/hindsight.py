"""An episode that is over: what the agent expected, beside what then happened."""

from collections import Counter
from typing import Any

import numpy as np
import torch

from .probes.probe import Probe
from .recorder import Trajectory

_BATCH = 256  # starting points that are imagined at once


class Hindsight:
    """T is the episode's decisions and H the probe's depth. What is unknown is NaN.

    In a table of [H, T], row k is what was foreseen for decision t from k + 1 actions before its
    outcome. Rewards and values are in the task's units, and in a game they are the agent's.
    """

    def __init__(self, trajectory: Trajectory, probe: Probe) -> None:
        self.readings, self.probe = trajectory.readings, probe
        self.steps, self._signs = self.column("env_step"), self.column("sign")
        self.rewards = self.column("reward") * self._signs
        self.values = self.column("value") * self._signs
        self.returns, self.borrowed = discounted_returns(
            self.rewards, abs(probe.discount or 0), None if trajectory.terminal else self.values[-1]
        )
        depth = min(probe.depth, len(self.readings))
        tables = np.full((3, depth, len(self.readings)), np.nan)
        self.predicted_rewards, self.errors, self.errors_of_no_change = tables
        for start in range(0, len(self.readings) if depth else 0, _BATCH):
            self._imagine_from(start)

    def column(self, name: str) -> np.ndarray:
        """Return one field of every reading."""
        return np.array([getattr(reading, name) for reading in self.readings], float)

    def shares(self) -> dict[str, float]:
        """Return the share of the actions that each source chose."""
        counts = Counter(reading.source for reading in self.readings if reading.source)
        return {source: count / len(self.readings) for source, count in counts.items()}

    def reward_errors(self) -> np.ndarray:
        """Return the [H] mean absolute errors of the predicted rewards."""
        return by_depth(np.abs(self.predicted_rewards - self.rewards))

    def summary(self) -> dict[str, Any]:
        """Return the figures that this agent has, as JSON values."""
        figures = {
            "reward_error": self.reward_errors(),
            "model_error": by_depth(self.errors),
            "no_change_error": by_depth(self.errors_of_no_change),
            "mean_value": self.values.mean(),
            "mean_discounted_return": (self.returns + 0 * self.values).mean(),
        }
        known = {
            name: (x[np.isfinite(x)] if x.ndim else x).tolist()
            for name, x in figures.items()
            if np.isfinite(x).any()
        }
        return {"decisions": len(self.readings), "chosen_by": self.shares(), **known}

    @torch.no_grad()
    def _imagine_from(self, start: int) -> None:
        """Follow the real actions in the model, from each of a batch of decisions."""
        probe, readings = self.probe, self.readings[start : start + _BATCH + len(self.errors)]
        latent = torch.stack([x.latent for x in readings[:_BATCH] if x.latent is not None])
        seen = torch.stack([x.seen for x in readings if x.seen is not None])
        actions = probe.tensor(np.array([reading.action for reading in readings]))
        for k in range(min(len(self.errors), len(readings))):
            count, first = min(_BATCH, len(readings) - k), start + k
            latent, reward = probe.imagine(latent[:count], actions[k : k + count])
            if reward is not None:
                signs = self._signs[first : first + count]
                predicted = reward.float().numpy(force=True) / probe.reward_scale
                self.predicted_rewards[k, first : first + count] = predicted * signs
            reached = seen[k + 1 : k + 1 + count]  # the last action's outcome has no reading
            if (features := probe.features(latent)) is not None:
                for table, guess in ((self.errors, features), (self.errors_of_no_change, seen)):
                    error = (guess[: len(reached)] - reached).square().mean(1)
                    table[k, first : first + len(reached)] = error.numpy(force=True)


def discounted_returns(
    rewards: np.ndarray, discount: float, last_value: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the return from each decision on, and the weight in it of `last_value`.

    A time limit is no ending, so there the value at the last decision stands for the rest.
    """
    returns, following = np.empty(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        following = rewards[t] + discount * following
        if t == len(rewards) - 1 and last_value is not None:
            following = last_value
        returns[t] = following
    return returns, discount ** np.arange(len(rewards))[::-1] * (last_value is not None)


def by_depth(table: np.ndarray) -> np.ndarray:
    """Return the mean of what is known in each row of [H, T]."""
    return np.ma.masked_invalid(table).mean(1).filled(np.nan) if table.size else np.empty(0)
