"""The world model, the explorer with its ensemble, and the achiever, on the device."""

from ..bonuses.disagreement import Ensemble
from ..common.acceleration import Accelerator
from ..common.inputs import Inputs
from ..common.networks import seeded
from ..common.noise import derive_seed
from ..common.state import copy_into, join
from ..common.weights import Trained
from ..core import Spec, State
from .behaviour import Behaviour
from .config import LEXAConfig
from .distances import TemporalDistance
from .world import World


class Networks:
    def __init__(self, config: LEXAConfig, spec: Spec, seed: int, accelerator: Accelerator) -> None:
        self.accelerator, self.inputs = accelerator, Inputs(spec, True, accelerator)
        temporal = config.distance == "temporal"
        with seeded(derive_seed(seed, 0)):
            self.world = world = World(config.world, spec, predicts_embedding=temporal)
            self.explorer = Behaviour(config, world, 0, accelerator)
            self.achiever = Behaviour(config, world, world.embedding, accelerator)
            self.distance = (
                TemporalDistance(config, world.embedding, accelerator) if temporal else None
            )
        self.model = Trained(world, accelerator, config.world.learning_rate, config.max_grad_norm)
        sizes = world.size, world.latent
        self.ensemble = Ensemble(config.disagreement, *sizes, derive_seed(seed, 1), accelerator)
        self._acting: dict[str, Trained] = {
            "world": self.model,
            "explorer": self.explorer.actor,
            "achiever": self.achiever.actor,
        }

    def state(self) -> State:
        """All that acting needs."""
        weights = {name: owner.named() for name, owner in self._acting.items()}
        return join(**weights, normalizer=self.inputs.state())

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)
        for owner in self._acting.values():
            owner.refresh()
