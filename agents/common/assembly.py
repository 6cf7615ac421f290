"""The part of `Agent` that is the same for any agent made of networks, a learner and a replay."""

from collections.abc import Mapping
from typing import Protocol

from torch import Tensor

from ..core import State, Stateful
from ..settings import AgentConfig
from .noise import Noise
from .replay import RingReplay


class Learner(Stateful, Protocol):
    noise: Noise  # redrawn once for each update, and so their count

    def update(self) -> Mapping[str, Tensor]: ...


class Assembly:
    config: AgentConfig
    networks: Stateful
    learner: Learner
    replay: RingReplay
    env_step = 0

    def updates_due(self) -> int:
        owed = self.config.updates_by(self.env_step, self.replay.decisions)
        return owed - self.learner.noise.count

    def update(self) -> Mapping[str, Tensor]:
        return self.learner.update()

    def weights(self) -> State:
        return self.networks.state()

    def load_weights(self, weights: State) -> None:
        self.networks.load_state(weights)
