"""All that acting needs: the model, the actor and the observations' statistics, on the device."""

import torch
from torch import Tensor

from ..common.acceleration import Accelerator
from ..common.normalizer import Normalizer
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
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.model, self.actor = TOLD(config, spec), Actor(config, spec)
        self.model_weights = Weights(self.model, accelerator)
        self.actor_weights = Weights(self.actor, accelerator)
        self.normalizer = None
        if config.normalize and not spec.pixels:
            self.normalizer = Normalizer(spec.obs_shape[0], accelerator.device)

    def prepare(self, obs: Tensor) -> Tensor:
        """Observations as the encoder takes them."""
        if self.spec.pixels:
            return obs
        return (self.normalizer(obs) if self.normalizer else obs).to(self.accelerator.dtype)

    def empty_obs(self, *counts: int) -> Tensor:
        dtype = torch.uint8 if self.spec.pixels else torch.float32
        shape = (*counts, *self.spec.obs_shape)
        return torch.zeros(shape, dtype=dtype, device=self.accelerator.device)

    def state(self) -> State:
        return join(
            model=self.model_weights.named(),
            actor=self.actor_weights.named(),
            normalizer=self.normalizer.state() if self.normalizer else {},
        )

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)
        self.model_weights.refresh()
        self.actor_weights.refresh()
