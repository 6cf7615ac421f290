"""Acting: plan, ask DDPG, and choose between the two."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..common.acceleration import Routine
from ..common.noise import Noise
from ..common.schedules import linear
from ..core import OBSERVATION, Decision, Mode, State, Step
from . import planner
from .config import TDMPCConfig
from .model import SMOOTHING, perturb
from .networks import Networks
from .selection import planner_share

MPC, DDPG, RANDOM = map(TDMPCConfig.SOURCES.index, ("MPC", "DDPG", "random"))


class DualPolicy:
    def __init__(
        self,
        config: TDMPCConfig,
        networks: Networks,
        env_step: Callable[[], int],
        mode: Mode,
        num_envs: int,
        seed: int,
    ) -> None:
        self._config, self._networks, self._env_step = config, networks, env_step
        self._explores = mode == "train"
        accelerator, search = networks.accelerator, config.planner
        H, N, A = config.horizon, num_envs, networks.spec.action_size
        self.noise = Noise(
            seed,
            accelerator.device,
            normal={
                "plans": (search.iterations, H, N, search.samples, A),
                "values": (search.iterations, N, search.samples + search.policy_samples, A),
                "proposals": (H, N, search.policy_samples, A),
                "exploration": (2, N, A),
            },
            uniform={"elite": (N,), "coin": (N,), "random": (N, A)},
        )
        self._obs = networks.inputs.empty(N)
        self._first = torch.ones(N, dtype=torch.bool, device=accelerator.device)
        self._mean = torch.zeros(H, N, A, device=accelerator.device)
        self._schedules = torch.zeros(3, device=accelerator.device)

        self._model = planner.Model(self._imagine, self._smoothed_action, networks.model.min_Q)
        self._policy_plans = accelerator.compiled(planner.policy_plans)
        self._refit = accelerator.compiled(planner.refit)
        self.decide = Routine(accelerator, self._decide, changes=lambda: [self._mean])

    def __call__(self, step: Step) -> Decision:
        self.noise.redraw()
        if self._explores and self._env_step() < self._config.seed_steps:
            action = (self.noise["random"] * 2 - 1).float().cpu().numpy()
            return Decision(action, {Decision.SOURCE: np.full(len(action), RANDOM)})
        self._obs.copy_(torch.from_numpy(step.obs[OBSERVATION]))
        self._first.copy_(torch.from_numpy(step.first))
        self._schedules.copy_(torch.tensor(self._scheduled(self._env_step())))
        result = self.decide().cpu().numpy()
        return Decision(result[:, :-1], {Decision.SOURCE: np.where(result[:, -1], DDPG, MPC)})

    def warm_up(self) -> None:
        self.decide.warm_up()

    def state(self) -> State:
        return {"mean": self._mean} | self.noise.state()

    def load_state(self, state: State) -> None:
        self._mean.copy_(state["mean"])
        self.noise.load_state(state)

    def _scheduled(self, env_step: int) -> list[float]:
        config = self._config
        return [
            linear(config.noise.start, config.noise.end, config.noise.period, env_step),
            int(linear(1, config.horizon, config.planner.horizon_ramp, env_step)),
            planner_share(config, env_step),
        ]

    @torch.no_grad()
    def _decide(self) -> Tensor:
        """[N, A + 1]: each action and whether it is DDPG's, together to need one transfer."""
        networks, selection = self._networks, self._config.selection
        std, horizon, share = self._schedules
        latent = networks.encode(self._obs)
        direct = networks.actor(latent)
        if self._explores:
            direct = perturb(direct, std * self.noise["exploration"][1])
        planned = direct if selection == "ddpg" else self._plan(latent, std, horizon)
        ddpg_acts = self.noise["coin"] >= share
        if selection == "dual":
            values = networks.model.min_Q(latent.repeat(2, 1), torch.cat([direct, planned]))
            ddpg_acts &= torch.gt(*values.chunk(2))
        ddpg_acts = ddpg_acts[:, None]
        return torch.cat([torch.where(ddpg_acts, direct, planned), ddpg_acts], 1)

    def _plan(self, latent: Tensor, min_std: Tensor, horizon: Tensor) -> Tensor:
        config, noise = self._config.planner, self.noise
        active = None
        if config.horizon_ramp:
            active = torch.arange(self._config.horizon, device=latent.device) < horizon
        proposals = self._policy_plans(self._model, latent, noise["proposals"])
        mean = planner.warm_start(self._mean, self._first)
        std = torch.full_like(mean, config.max_std)
        for draws in zip(noise["plans"], noise["values"], strict=True):
            search = self._refit(
                self._model, config, latent, mean, std, proposals, *draws, min_std, active
            )
            mean, std = search.mean, search.std
        self._mean.copy_(mean)
        action = planner.draw_elite(search, noise["elite"])
        if self._explores:
            spread = std[0] if self._config.noise.from_planner else min_std
            action = (action + spread * noise["exploration"][0]).clamp(-1, 1)
        return action

    def _imagine(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor | float]:
        following, reward, ending = self._networks.model.next(latent, action)
        discount = self._config.discount
        return following, reward, discount if ending is None else discount * (-ending).sigmoid()

    def _smoothed_action(self, latent: Tensor, noise: Tensor) -> Tensor:
        return perturb(self._networks.actor(latent), SMOOTHING * noise)
