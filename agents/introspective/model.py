"""The Q network."""

from torch import Tensor, nn

from ..common.images import Convolutions
from ..common.networks import Stack, mlp
from ..core import Spec


class QNetwork(nn.Module):
    """The paper's three layers. From pixels, they follow convolutions."""

    def __init__(self, width: int, spec: Spec) -> None:
        super().__init__()
        self.encoder = Convolutions(spec, [32] * 4, (7, 5, 3, 3)) if spec.pixels else Stack()
        self.features = getattr(self.encoder, "features", spec.obs_shape[0])
        self.head = mlp(self.features, [width, width], spec.action_size)

    def forward(self, inputs: Tensor) -> Tensor:
        """[M, A]. Like `Stack`, it goes round Module.__call__."""
        return self.head.forward(self.encoder.forward(inputs)).float()
