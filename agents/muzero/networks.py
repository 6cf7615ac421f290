"""All that acting needs: the model and the observations' statistics, on the device."""

from torch import Tensor

from ..common.acceleration import Accelerator
from ..common.inputs import Inputs
from ..common.networks import seeded
from ..common.state import copy_into, join
from ..common.weights import Weights
from ..core import Spec, State
from .actions import actions_for
from .config import MuZeroConfig
from .model import Model
from .support import Support


class Networks:
    def __init__(
        self, config: MuZeroConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        self.spec, self.accelerator = spec, accelerator
        self.actions = actions_for(config, spec)
        self.support = Support(config.model.support, not spec.two_players, accelerator.device)
        self.discount = -config.discount if spec.two_players else config.discount
        with seeded(seed):
            self.model = Model(config.model, spec)
        self.weights = Weights(self.model, accelerator)
        self.inputs = Inputs(spec, not spec.two_players, accelerator)

    def encode(self, obs: Tensor) -> Tensor:
        return self.model.h(self.inputs(obs))

    def state(self) -> State:
        return join(model=self.weights.named(), normalizer=self.inputs.state())

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)
        self.weights.refresh()
