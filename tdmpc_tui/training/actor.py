"""An agent's model with no learner: all that evaluating, filming and playing need."""

from ..agents.common.acceleration import Accelerator
from ..agents.core import Policy, Spec, State
from ..config.schema import Config
from .factory import make_agent


class Actor:
    def __init__(self, config: Config, spec: Spec, accelerator: Accelerator) -> None:
        self._agent = make_agent(config, spec, accelerator)
        self.env_step = 0

    def load(self, weights: State, env_step: int) -> None:
        self._agent.load_weights(weights)
        self.env_step = self._agent.env_step = env_step

    def policy(self, num_envs: int, seed: int) -> Policy:
        """Return a policy that does not explore, at the start of its random stream."""
        return self._agent.policy("eval", num_envs, seed)
