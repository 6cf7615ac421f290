"""The model and the actor, on the device."""

from torch import Tensor

from ..common.acceleration import Accelerator
from ..common.assembly import NetworkSet
from ..common.networks import seeded
from ..common.weights import Weights
from ..core import Spec
from .config import ModelConfig
from .model import TOLD, Actor


class Networks(NetworkSet):
    def __init__(
        self, config: ModelConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        super().__init__(spec, config.normalize, accelerator)
        with seeded(seed):
            self.model, self.actor = TOLD(config, spec), Actor(config, spec)
        self.model_weights = Weights(self.model, accelerator)
        self.actor_weights = Weights(self.actor, accelerator)
        self.acting = {"model": self.model_weights, "actor": self.actor_weights}

    def encode(self, obs: Tensor) -> Tensor:
        return self.model.h(self.inputs(obs))
