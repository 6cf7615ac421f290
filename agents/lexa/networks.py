"""The world model, the explorer with its ensemble, and the achiever, on the device."""

from ..bonuses.disagreement import Ensemble
from ..common.acceleration import Accelerator
from ..common.assembly import NetworkSet
from ..common.networks import seeded
from ..common.noise import derive_seed
from ..common.weights import Trained
from ..core import Spec
from .behaviour import Behaviour
from .config import LEXAConfig
from .distances import TemporalDistance
from .world import World


class Networks(NetworkSet):
    def __init__(self, config: LEXAConfig, spec: Spec, seed: int, accelerator: Accelerator) -> None:
        super().__init__(spec, True, accelerator)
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
        self.acting = {
            "world": self.model,
            "explorer": self.explorer.actor,
            "achiever": self.achiever.actor,
        }
