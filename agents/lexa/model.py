"""The world model, and the two actors."""

from ..common.acceleration import Accelerator
from ..common.agent import Model
from ..common.networks import seeded
from ..common.weights import Weights
from ..core import Spec, UnsupportedTaskError
from .behaviour import actor_network
from .config import LEXAConfig
from .world import World


class LEXAModel(Model):
    def __init__(self, config: LEXAConfig, spec: Spec, seed: int, accelerator: Accelerator) -> None:
        if spec.discrete:
            raise UnsupportedTaskError("LEXA needs continuous (Box) actions, not Discrete ones")
        if spec.pixels and config.distance == "decoded":
            raise UnsupportedTaskError("agent.distance = decoded is for state observations")
        super().__init__(spec, accelerator, normalize=True)
        with seeded(seed):
            world = World(config.world, spec, predicts_embedding=config.distance == "temporal")
            self.world = Weights(world, accelerator)
            self.explorer, self.achiever = (
                Weights(actor_network(config, world.size + goal, spec.action_size), accelerator)
                for goal in (0, world.aim_size)
            )
