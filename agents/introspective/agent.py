"""DQN with Introspective RL's learned reward, as the training loop sees it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ..bonuses.bonus import Bonus
from ..bonuses.introspective import LearnedReward
from ..common.acceleration import Accelerator, Routine
from ..common.inputs import Inputs
from ..common.networks import seeded
from ..common.noise import derive_seed
from ..common.replay import RingReplay
from ..common.schedules import linear
from ..common.state import copy_into, join, part
from ..common.weights import Trained
from ..core import Decision, Mode, Spec, State, Step, UnsupportedTaskError
from .config import IntrospectiveConfig
from .learner import Learner
from .model import QNetwork
from .policy import EpsilonGreedy
from .tally import Tally


class Introspective:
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
        self.config, self.env_step, self.accelerator = config, 0, accelerator
        self.inputs = Inputs(spec, True, accelerator)
        with seeded(derive_seed(seed, 0)):
            self.q = QNetwork(config.width, spec)
        self._online = Trained(self.q, accelerator, config.learning_rate, config.max_grad_norm)
        self._acting = self._online.frozen()

        device = accelerator.device
        fields = {"action": ((), torch.long), "bonus": ((), torch.float32)}
        self.replay = RingReplay(spec, num_envs, config.replay.capacity, fields, device)
        self._tally = Tally(num_envs)
        self.bonus = Bonus()
        if config.bonus == "introspective":
            rest = self.replay, config.discount, derive_seed(seed, 2), accelerator
            self.bonus = LearnedReward(
                config.introspective, spec, self._features, self.q.features, *rest
            )
        parts = self._online, self.inputs, self.replay, self.bonus
        self.learner = Learner(config, spec, *parts, derive_seed(seed, 1))

    def policy(self, mode: Mode, num_envs: int, seed: int) -> EpsilonGreedy:
        obs = self.inputs.empty(num_envs)
        scores = Routine(self.accelerator, lambda: self._scores(obs))
        return EpsilonGreedy(obs, scores, self._epsilon if mode == "train" else lambda: 0, seed)

    def warm_up(self) -> None:
        self.learner.draw.warm_up()
        self.learner.step.warm_up()
        self.bonus.warm_up()

    def observe(self, step: Step, decision: Decision | None) -> None:
        decision = decision or Decision(np.zeros(len(step.first), int), {"bonus": step.reward})
        self.replay.add(step, action=decision.action, bonus=decision.extras["bonus"])
        self.inputs.follow(self.replay)
        self._tally.add(step, decision.extras["bonus"])
        self.bonus.observe(step)

    def episode_metrics(self, env: int) -> dict[str, float]:
        return self._tally.metrics(env) | {"train/epsilon": self._epsilon()}

    def updates_due(self) -> int:
        return self.config.updates_by(self.env_step, self.replay.decisions) - self.learner.updates

    def update(self) -> Mapping[str, Tensor]:
        return self.learner.update()

    def weights(self) -> State:
        reward = self.bonus.weights.named() if isinstance(self.bonus, LearnedReward) else {}
        return join(q=self._online.named(), reward=reward, normalizer=self.inputs.state())

    def load_weights(self, weights: State) -> None:
        copy_into(self.weights(), weights)
        self._online.refresh()
        self.learner.target.follow(self._online, 1.0)
        if isinstance(self.bonus, LearnedReward):
            self.bonus.weights.refresh()

    def state(self) -> State:
        parts = join(bonus=self.bonus.state(), tally=self._tally.state())
        decisions = {"decisions": torch.tensor(self.replay.decisions)}
        return parts | decisions | join(learner=self.learner.state())

    def load_state(self, state: State) -> None:
        self.replay.decisions = int(state["decisions"])
        self.learner.load_state(part(state, "learner"))
        copy_into(self._tally.state(), part(state, "tally"))
        self.bonus.load_state(part(state, "bonus"))

    def _epsilon(self) -> float:
        schedule = self.config.epsilon
        return linear(schedule.start, schedule.end, schedule.period, self.env_step)

    def _features(self, obs: Tensor) -> Tensor:
        return self.q.encoder(self.inputs(obs))

    def _scores(self, obs: Tensor) -> Tensor:
        """Figure 2, line 2: the exploration variant is greedy in Q + R'."""
        if not isinstance(self.bonus, LearnedReward):
            return self._acting(self.inputs(obs))[None]
        features = self._acting.encoder(self.inputs(obs))
        values, bonus = self._acting.head(features).float(), self.bonus.by_action(features).detach()
        if self.config.use == "choice":
            values = values.add(bonus, alpha=self.config.beta)
        return torch.stack([values, bonus])
