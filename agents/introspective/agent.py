"""DQN with Introspective RL's learned reward, as the training loop sees it."""

import numpy as np
import torch
from torch import Tensor

from ..bonuses.bonus import Bonus
from ..bonuses.introspective import LearnedReward
from ..common.acceleration import Accelerator, Routine
from ..common.assembly import Assembly
from ..common.noise import derive_seed
from ..common.replay import RingReplay
from ..common.schedules import linear
from ..core import Decision, Mode, Spec, State, Step, UnsupportedTaskError
from .config import IntrospectiveConfig
from .learner import Learner
from .networks import Networks
from .policy import EpsilonGreedy
from .tally import Tally


class Introspective(Assembly):
    config: IntrospectiveConfig
    networks: Networks
    learner: Learner

    def __init__(
        self,
        config: IntrospectiveConfig,
        spec: Spec,
        num_envs: int,
        seed: int,
        accelerator: Accelerator,
    ) -> None:
        if not spec.discrete:
            raise UnsupportedTaskError("DQN needs Discrete actions, not continuous (Box) ones")
        self.config = config
        self.networks = networks = Networks(config, spec, derive_seed(seed, 0), accelerator)
        fields = {"action": ((), torch.long), "bonus": ((), torch.float32)}
        self.replay = RingReplay(spec, num_envs, config.replay.capacity, fields, accelerator.device)
        self.bonus, self._tally = Bonus(), Tally(num_envs)
        if config.bonus == "introspective":
            rest = self.replay, config.discount, derive_seed(seed, 2), accelerator
            self.bonus = LearnedReward(
                config.introspective, spec, networks.features, networks.frozen.features, *rest
            )
            networks.acting["reward"] = self.bonus.weights
        self.learner = Learner(config, networks, self.replay, self.bonus, derive_seed(seed, 1))
        self.saved = {"bonus": self.bonus, "tally": self._tally}

    def policy(self, mode: Mode, num_envs: int, seed: int) -> EpsilonGreedy:
        obs = self.networks.inputs.empty(num_envs)
        scores = Routine(self.networks.accelerator, lambda: self._scores(obs))
        return EpsilonGreedy(obs, scores, self._epsilon if mode == "train" else lambda: 0, seed)

    def observe(self, step: Step, decision: Decision | None) -> None:
        decision = decision or Decision(np.zeros(len(step.first), int), {"bonus": step.reward})
        self.replay.add(step, action=decision.action, bonus=decision.extras["bonus"])
        self.networks.inputs.follow(self.replay)
        self._tally.add(step, decision.extras["bonus"])
        self.bonus.observe(step)

    def episode_metrics(self, env: int) -> dict[str, float]:
        return self._tally.metrics(env) | {"train/epsilon": self._epsilon()}

    def load_weights(self, weights: State) -> None:
        super().load_weights(weights)
        self.learner.target.follow(self.networks.q, 1.0)

    def _epsilon(self) -> float:
        schedule = self.config.epsilon
        return linear(schedule.start, schedule.end, schedule.period, self.env_step)

    def _scores(self, obs: Tensor) -> Tensor:
        """Figure 2, line 2: the exploration variant is greedy in Q + R'."""
        networks = self.networks
        if not isinstance(self.bonus, LearnedReward):
            return networks.frozen(networks.inputs(obs))[None]
        features = networks.features(obs)
        values = networks.frozen.head(features).float()
        bonus = self.bonus.by_action(features).detach()
        if self.config.use == "choice":
            values = values.add(bonus, alpha=self.config.beta)
        return torch.stack([values, bonus])
