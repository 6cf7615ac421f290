"""An agent's model with no learner: all that evaluating, filming and playing need."""

from functools import partial

from ..agents.common.acceleration import Accelerator, capture_graphs
from ..agents.common.agent import Policy
from ..agents.common.state import load_state_dict, state_dict
from ..agents.core import Player, Spec, State
from ..agents.registry import agent_class
from ..config.schema import Config
from .factory import make_model


class Actor:
    """It runs eagerly, since a few episodes never repay compiling."""

    def __init__(self, config: Config, spec: Spec, accelerator: Accelerator) -> None:
        self.config, self.model = config.agent, make_model(config, spec, accelerator)
        self.env_step = 0
        self._policies: dict[int, tuple[Policy, State]] = {}  # each with its first state

    def load(self, weights: State, env_step: int) -> None:
        load_state_dict(self.model, weights)
        self.env_step = env_step

    def policy(self, num_envs: int, seed: int) -> Player:
        """Return a policy that does not explore. It is reset, and so ends the use of the last."""
        policy = self.policy_for(num_envs)
        load_state_dict(policy, self._policies[num_envs][1], without=self.model)
        policy.noise.seed = seed
        return partial(policy, env_step=self.env_step)

    def policy_for(self, num_envs: int) -> Policy:
        """Return the object that acts for that many environments, as it now stands."""
        if num_envs not in self._policies:
            policy = agent_class(self.config).POLICY(self.config, self.model, "eval", num_envs, 0)
            capture_graphs(policy, self.model.accelerator)
            first = {name: x.clone() for name, x in state_dict(policy, self.model).items()}
            self._policies[num_envs] = policy, first
        return self._policies[num_envs][0]
