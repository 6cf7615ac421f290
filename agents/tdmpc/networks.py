"""All that acting needs: the model, the actor and the observations' statistics, on the device."""

from torch import Tensor

from ..common.acceleration import Accelerator
from ..common.inputs import Inputs
from ..common.networks import seeded
from ..common.state import copy_into, join
from ..common.weights import Weights
from ..core import Spec, State
from .config import ModelConfig
from .model import TOLD, Actor


class Networks:
    def __init__(
        self, config: ModelConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        self.spec, self.accelerator = spec, accelerator
        with seeded(seed):
            self.model, self.actor = TOLD(config, spec), Actor(config, spec)
        self.model_weights = Weights(self.model, accelerator)
        self.actor_weights = Weights(self.actor, accelerator)
        self.inputs = Inputs(spec, config.normalize, accelerator)

    def encode(self, obs: Tensor) -> Tensor:
        return self.model.h(self.inputs(obs))

    def state(self) -> State:
        return join(
            model=self.model_weights.named(),
            actor=self.actor_weights.named(),
            normalizer=self.inputs.state(),
        )

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)
        self.model_weights.refresh()
        self.actor_weights.refresh()
