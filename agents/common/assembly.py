"""What is the same in any agent made of networks, a learner and a replay."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor

from ..core import Decision, Policy, Spec, State, Stateful, Step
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
    training_policy: Policy
    _losses: Mapping[str, Tensor] = {}

    def act(self, step: Step) -> Decision:
        return self.training_policy(step)

    def metrics(self) -> dict[str, float]:
        return {tag: float(value) for tag, value in self._losses.items()}

    def reset_metrics(self) -> None:
        self._losses = {}

    def warm_up(self) -> None:
        self.learner.warm_up()

    def updates_due(self) -> int:
        return self.config.updates_by(self.env_step, self.replay.decisions) - self.learner.updates

    def update(self) -> Mapping[str, Tensor]:
        self._losses = self.learner.update()
        return self._losses

    def weights(self) -> State:
        return self.networks.state()

    def load_weights(self, weights: State) -> None:
        self.networks.load_state(weights)

    def state(self) -> State:
        parts = {name: owner.state() for name, owner in self._stateful().items()}
        return join(**parts, losses=self._losses) | {
            "decisions": torch.tensor(self.replay.decisions)
        }

    def load_state(self, state: State) -> None:
        for name, owner in self._stateful().items():
            owner.load_state(part(state, name))
        self.replay.decisions, self._losses = int(state["decisions"]), part(state, "losses")

    def _stateful(self) -> dict[str, Stateful]:
        policy = {"policy": self.training_policy} if hasattr(self, "training_policy") else {}
        return {"learner": self.learner, **policy, **self.saved}
