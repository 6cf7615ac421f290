"""Dual-policy curiosity TD-MPC, as the training loop sees it."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ..bonuses.curiosity import prediction_error
from ..common.acceleration import Accelerator, Routine
from ..common.noise import derive_seed
from ..common.normalizer import RunningMean
from ..common.replay import RingReplay
from ..common.state import copy_into, join, part
from ..core import Decision, Mode, Spec, State, Step, UnsupportedTaskError
from .config import TDMPCConfig
from .learner import Learner
from .networks import Networks
from .policy import DDPG, MPC, DualPolicy
from .selection import epsilon

_MAX_BONUS = 10.0


class TDMPC:
    def __init__(
        self, config: TDMPCConfig, spec: Spec, num_envs: int, seed: int, accelerator: Accelerator
    ) -> None:
        if spec.discrete:
            raise UnsupportedTaskError("TD-MPC needs continuous (Box) actions, not Discrete ones")
        self.config, self.env_step = config, 0
        device = accelerator.device
        self.networks = Networks(config.model, spec, derive_seed(seed, 0), accelerator)
        fields = {"action": ((spec.action_size,), torch.float32), "bonus": ((), torch.float32)}
        self.replay = RingReplay(spec, num_envs, config.replay.capacity, fields, device)
        self.learner = Learner(config, self.networks, self.replay, derive_seed(seed, 1))
        self._decisions = 0

        # The newest transition, and sums over the episodes under way.
        self._obs = self.networks.empty_obs(2, num_envs)
        self._action = torch.zeros(num_envs, spec.action_size, device=device)
        self._reward, self._continues = self._outcome = torch.zeros(2, num_envs, device=device)
        self._mean_bonus = RunningMean(device)
        self._bonus_sums = torch.zeros(num_envs, device=device)
        self._choices = np.zeros((num_envs, len(config.SOURCES)), int)
        self.absorb = Routine(accelerator, self._absorb, self._absorbed)

    def policy(self, mode: Mode, num_envs: int, seed: int) -> DualPolicy:
        return DualPolicy(self.config, self.networks, lambda: self.env_step, mode, num_envs, seed)

    def warm_up(self) -> None:
        self.absorb.warm_up()
        self.learner.step.warm_up()

    def observe(self, step: Step, decision: Decision | None) -> None:
        self._obs[1] = torch.from_numpy(step.obs)
        self._outcome.copy_(torch.from_numpy(np.stack([step.reward, ~step.first])))
        if decision is not None:
            self._action.copy_(torch.from_numpy(decision.action))
            self._choices[np.arange(len(step.first)), decision.extras[Decision.SOURCE]] += 1
        self._choices[step.first] = 0
        self._decisions += int((~step.first).sum())
        self.replay.add(step, action=self._action, bonus=self.absorb())
        self.learner.sampler.added()

    def episode_metrics(self, env: int) -> dict[str, float]:
        metrics = {
            "train/intrinsic_reward": float(self._bonus_sums[env]),
            "train/epsilon": epsilon(self.config, self.env_step),
        }
        mpc, ddpg = self._choices[env, [MPC, DDPG]].tolist()
        return metrics | ({"train/mpc_ratio": mpc / (mpc + ddpg)} if mpc + ddpg else {})

    def updates_due(self) -> int:
        if self.env_step < self.config.seed_steps:
            return 0
        return int(self.config.updates_in(self._decisions)) - self.learner.noise.count

    def update(self) -> Mapping[str, Tensor]:
        return self.learner.update()

    def weights(self) -> State:
        return self.networks.state()

    def load_weights(self, weights: State) -> None:
        self.networks.load_state(weights)
        self.learner.target.follow(self.networks.model_weights, 1.0)

    def state(self) -> State:
        return join(learner=self.learner.state(), mean_bonus=self._mean_bonus.state()) | {
            "decisions": torch.tensor(self._decisions),
            "obs": self._obs,
            "bonus_sums": self._bonus_sums,
            "choices": torch.from_numpy(self._choices),
        }

    def load_state(self, state: State) -> None:
        self.learner.load_state(part(state, "learner"))
        copy_into(self._mean_bonus.state(), part(state, "mean_bonus"))
        self._decisions = int(state["decisions"])
        self._obs.copy_(state["obs"])
        self._bonus_sums.copy_(state["bonus_sums"])
        self._choices = state["choices"].numpy().copy()

    @torch.no_grad()
    def _absorb(self) -> Tensor:
        """Take in the newest transition, and return its [N] bonus."""
        networks = self.networks
        if networks.normalizer:
            networks.normalizer.add(self._obs[1])
        self.learner.largest_reward.clamp_(min=self._reward.abs().max())
        bonus = torch.zeros_like(self._continues)
        if self.config.bonus == "curiosity":
            before, after = networks.model.h(networks.prepare(self._obs.flatten(0, 1))).chunk(2)
            predicted, _, _ = networks.model.next(before, self._action)
            bonus = prediction_error(predicted, after) * self._continues
        if self.config.normalize_bonus:
            self._mean_bonus.add(bonus, self._continues)
            bonus = (bonus / (self._mean_bonus.value + 1e-12)).clamp_(max=_MAX_BONUS)
        self._bonus_sums.mul_(self._continues).add_(bonus)
        self._obs[0] = self._obs[1]
        return bonus

    def _absorbed(self) -> list[Tensor]:
        owners = self.networks.normalizer, self._mean_bonus
        statistics = [tensor for owner in owners if owner for tensor in owner.state().values()]
        return [self._obs, self._bonus_sums, self.learner.largest_reward, *statistics]
