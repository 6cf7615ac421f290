"""The model, on the device, and how its outputs are read."""

from torch import Tensor

from ..common.acceleration import Accelerator
from ..common.assembly import NetworkSet
from ..common.networks import seeded
from ..common.weights import Trained
from ..core import Spec
from .actions import actions_for
from .config import MuZeroConfig
from .model import Model
from .support import Support


class Networks(NetworkSet):
    def __init__(
        self, config: MuZeroConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        super().__init__(spec, not spec.two_players, accelerator)
        self.actions = actions_for(config, spec)
        self.support = Support(config.model.support, not spec.two_players, accelerator.device)
        self.discount = -config.discount if spec.two_players else config.discount
        with seeded(seed):
            self.model = Model(config.model, spec)
        self.weights = Trained(self.model, accelerator, config.learning_rate, config.max_grad_norm)
        self.acting["model"] = self.weights

    def encode(self, obs: Tensor) -> Tensor:
        return self.model.h(self.inputs(obs))
