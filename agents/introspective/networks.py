"""The Q network, on the device."""

from torch import Tensor

from ..common.acceleration import Accelerator
from ..common.assembly import NetworkSet
from ..common.networks import seeded
from ..common.weights import Trained
from ..core import Spec
from .config import IntrospectiveConfig
from .model import QNetwork


class Networks(NetworkSet):
    def __init__(
        self, config: IntrospectiveConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        super().__init__(spec, True, accelerator)
        with seeded(seed):
            network = QNetwork(config.width, spec)
        self.q = Trained(network, accelerator, config.learning_rate, config.max_grad_norm)
        self.frozen = self.q.frozen()
        self.acting["q"] = self.q

    def features(self, obs: Tensor) -> Tensor:
        return self.frozen.encoder(self.inputs(obs))
