"""The Q network, and the learned reward beside it."""

from torch import Tensor, nn

from ..bonuses.introspective import RewardModel
from ..common.acceleration import Accelerator
from ..common.agent import Model
from ..common.encoders import ObsEncoder
from ..common.networks import mlp, seeded
from ..common.noise import derive_seed
from ..common.weights import Weights
from ..core import Obs, Spec, UnsupportedTaskError
from .config import IntrospectiveConfig


class QNetwork(nn.Module):
    """The paper's three layers. From pixels, they follow convolutions."""

    def __init__(self, width: int, spec: Spec) -> None:
        super().__init__()
        self.encoder = ObsEncoder(spec)
        self.head = mlp(self.encoder.features, [width, width], spec.action_size)

    def forward(self, obs: Obs) -> Tensor:
        """Return [M, A]. Like `Stack`, it goes round Module.__call__."""
        return self.head.forward(self.encoder.forward(obs)).float()


class DQNModel(Model):
    def __init__(
        self, config: IntrospectiveConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        if not spec.discrete:
            raise UnsupportedTaskError("DQN needs Discrete actions, not continuous (Box) ones")
        super().__init__(spec, accelerator, normalize=True)
        with seeded(seed):
            self.q = Weights(QNetwork(config.width, spec), accelerator)
        self.frozen, self.reward = self.q.frozen(), None
        if config.bonus == "introspective":
            size, seed = self.frozen.encoder.features, derive_seed(seed, 0)
            self.reward = RewardModel(config.introspective, spec, size, seed, accelerator)

    def features(self, obs: Obs) -> Tensor:
        return self.frozen.encoder.forward(self.normalizer(obs))
