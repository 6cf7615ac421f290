"""Searching old positions again with the present network, for fresh policy targets."""

import numpy as np
import torch
from torch import Tensor

from ..common.encoders import rows_of
from ..common.replay import ReplayBuffer
from ..common.samplers import Starts
from ..common.state import Component
from .actions import playable
from .config import MuZeroConfig
from .model import MuZeroModel
from .planner import Planner


class Reanalyser(Component):
    """It takes the first slices of a batch, and the first positions of each."""

    def __init__(
        self, config: MuZeroConfig, model: MuZeroModel, replay: ReplayBuffer, slices: int
    ) -> None:
        self._actions, self._replay = model.actions, replay
        self._slices = slices
        self._positions = min(config.reanalyse.positions, config.unroll + 1)
        self.planner = Planner(config.search, model, self._positions * self._slices)
        self._fresh = {
            name: model.accelerator.scratch(config.unroll + 1, self._slices, *shape)
            for name, (shape, _) in model.actions.columns.items()
            if name != "action"
        }

    def search(self, starts: Starts, rng: np.random.Generator) -> None:
        env = starts.env[: self._slices]
        rows, _ = self._replay.window(starts.row[: self._slices], env, self._positions)
        obs = rows_of(self._replay.observations(rows[:-1], env))
        stored = self._replay.take("candidates", rows[1:], env).flatten(0, 1)
        legal = playable(self._actions.legal(stored.cpu().numpy()))
        output, _, offered = self.planner(obs, legal, rng, explore=True)
        targets = self._actions.target(offered, output.policy, legal)
        for fresh, target in zip(self._fresh.values(), targets, strict=True):
            fresh[: self._positions].flatten(0, 1).copy_(torch.from_numpy(target))

    def overwrite(self, candidates: Tensor, action_weights: Tensor) -> None:
        """Put the latest search into a batch's [K + 1, B, ...] targets."""
        candidates[:, : self._slices] = self._fresh["candidates"]
        action_weights[:, : self._slices] = self._fresh["action_weights"]
