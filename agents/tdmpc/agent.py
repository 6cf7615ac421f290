"""Dual-policy curiosity TD-MPC, as the training loop sees it."""

import numpy as np
import torch
from torch import Tensor

from ..common.acceleration import Accelerator, Routine
from ..common.assembly import Assembly
from ..common.noise import derive_seed
from ..common.replay import RingReplay
from ..core import OBSERVATION, Decision, Mode, Spec, State, Step, UnsupportedTaskError
from .bonus import ScaledBonus
from .config import TDMPCConfig
from .learner import Learner
from .networks import Networks
from .policy import DDPG, MPC, DualPolicy
from .selection import epsilon


class TDMPC(Assembly):
    config: TDMPCConfig
    networks: Networks
    learner: Learner

    def __init__(
        self, config: TDMPCConfig, spec: Spec, num_envs: int, seed: int, accelerator: Accelerator
    ) -> None:
        if spec.discrete:
            raise UnsupportedTaskError(
                "TD-MPC needs continuous (Box) actions. For Discrete ones, use a preset under "
                "muzero/ or introspective/"
            )
        self.config = config
        device = accelerator.device
        self.networks = Networks(config.model, spec, derive_seed(seed, 0), accelerator)
        fields = {"action": ((spec.action_size,), torch.float32), "bonus": ((), torch.float32)}
        self.replay = RingReplay(spec, num_envs, config.replay.capacity, fields, device)
        self.bonus = ScaledBonus(config, self.networks, self.replay, derive_seed(seed, 2))
        self.learner = Learner(config, self.networks, self.replay, self.bonus, derive_seed(seed, 1))
        self.saved = {"bonus": self.bonus.source, "mean_bonus": self.bonus.size}

        # The newest transition, and sums over the episodes under way.
        self._obs = self.networks.inputs.empty(2, num_envs)
        self._action = torch.zeros(num_envs, spec.action_size, device=device)
        self._reward, self._continues = self._outcome = torch.zeros(2, num_envs, device=device)
        self._bonus_sums = torch.zeros(num_envs, device=device)
        self._choices = np.zeros((num_envs, len(config.SOURCES)), int)
        self.absorb = Routine(accelerator, self._absorb, self._absorbed)

    def policy(self, mode: Mode, num_envs: int, seed: int) -> DualPolicy:
        return DualPolicy(self.config, self.networks, lambda: self.env_step, mode, num_envs, seed)

    def warm_up(self) -> None:
        self.absorb.warm_up()
        self.learner.warm_up()

    def observe(self, step: Step, decision: Decision | None) -> None:
        self._obs[1] = torch.from_numpy(step.obs[OBSERVATION])
        self._outcome.copy_(torch.from_numpy(np.stack([step.reward, ~step.first])))
        if decision is not None:
            self._action.copy_(torch.from_numpy(decision.action))
            self._choices[np.arange(len(step.first)), decision.extras[Decision.SOURCE]] += 1
        self._choices[step.first] = 0
        self.replay.add(step, action=self._action, bonus=self.absorb())
        self.learner.sampler.added()
        self.bonus.source.observe(step)

    def episode_metrics(self, env: int) -> dict[str, float]:
        metrics = {
            "train/intrinsic_reward": float(self._bonus_sums[env]),
            "train/epsilon": epsilon(self.config, self.env_step),
        }
        mpc, ddpg = self._choices[env, [MPC, DDPG]].tolist()
        return metrics | ({"train/mpc_ratio": mpc / (mpc + ddpg)} if mpc + ddpg else {})

    def load_weights(self, weights: State) -> None:
        super().load_weights(weights)
        self.learner.target.follow(self.networks.model_weights, 1.0)

    def state(self) -> State:
        return super().state() | self._under_way()

    def load_state(self, state: State) -> None:
        super().load_state(state)
        for name, tensor in self._under_way().items():
            tensor.copy_(state[name])

    def _under_way(self) -> State:
        choices = torch.from_numpy(self._choices)
        return {"obs": self._obs, "bonus_sums": self._bonus_sums, "choices": choices}

    @torch.no_grad()
    def _absorb(self) -> Tensor:
        """Take in the newest transition, and return its [N] bonus."""
        self.networks.inputs.add(self._obs[1])
        self.learner.largest_reward.clamp_(min=self._reward.abs().max())
        bonus = self.bonus.collected(self._obs, self._action, self._continues)
        self._bonus_sums.mul_(self._continues).add_(bonus)
        self._obs[0] = self._obs[1]
        return bonus

    def _absorbed(self) -> list[Tensor]:
        statistics = *self.networks.inputs.state().values(), *self.bonus.tensors()
        return [self._obs, self._bonus_sums, self.learner.largest_reward, *statistics]
