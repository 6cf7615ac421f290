"""What is the same in any agent made of networks, a learner and a replay."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor

from ..core import Spec, State, Stateful
from ..settings import AgentConfig
from .acceleration import Accelerator, Routine
from .inputs import Inputs
from .noise import Noise
from .replay import RingReplay
from .state import InPlace, join, part
from .weights import Weights


class NetworkSet(InPlace):
    """Its state is all that acting needs: the `acting` weights and the inputs' statistics."""

    def __init__(self, spec: Spec, normalize: bool, accelerator: Accelerator) -> None:
        self.spec, self.accelerator = spec, accelerator
        self.inputs = Inputs(spec, normalize, accelerator)
        self.acting: dict[str, Weights] = {}

    def state(self) -> State:
        weights = {name: owner.named() for name, owner in self.acting.items()}
        return join(**weights, normalizer=self.inputs.state())

    def load_state(self, state: State) -> None:
        super().load_state(state)
        for owner in self.acting.values():
            owner.refresh()


class BaseLearner(ABC):
    noise: Noise  # redrawn once for each update, and so their count
    step: Routine

    @property
    def updates(self) -> int:
        return self.noise.count

    def warm_up(self) -> None:
        self.step.warm_up()

    @abstractmethod
    def update(self) -> Mapping[str, Tensor]: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def load_state(self, state: State) -> None: ...


class Assembly:
    """An `Agent`, but for `policy`, `observe` and `episode_metrics`."""

    config: AgentConfig
    networks: NetworkSet
    learner: BaseLearner
    replay: RingReplay
    saved: Mapping[str, Stateful] = {}  # whatever else a resumed run must get back
    env_step = 0

    def warm_up(self) -> None:
        self.learner.warm_up()

    def updates_due(self) -> int:
        return self.config.updates_by(self.env_step, self.replay.decisions) - self.learner.updates

    def update(self) -> Mapping[str, Tensor]:
        return self.learner.update()

    def weights(self) -> State:
        return self.networks.state()

    def load_weights(self, weights: State) -> None:
        self.networks.load_state(weights)

    def state(self) -> State:
        parts = {name: owner.state() for name, owner in self._stateful().items()}
        return join(**parts) | {"decisions": torch.tensor(self.replay.decisions)}

    def load_state(self, state: State) -> None:
        for name, owner in self._stateful().items():
            owner.load_state(part(state, name))
        self.replay.decisions = int(state["decisions"])

    def _stateful(self) -> dict[str, Stateful]:
        return {"learner": self.learner, **self.saved}
