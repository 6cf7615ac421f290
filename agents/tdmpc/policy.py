"""Acting: plan, ask DDPG, and choose between the two."""

import numpy as np
import torch
from torch import Tensor

from ..common.acceleration import CompiledStep, TensorWriter
from ..common.agent import Policy
from ..common.noise import Noise
from ..common.normalizer import obs_buffer
from ..common.schedules import annealed, linear
from ..core import Decision, Mode, Step
from . import planner
from .config import TDMPCConfig
from .model import SMOOTHING, TDMPCModel, perturb
from .selection import planner_share

MPC, DDPG, RANDOM = map(TDMPCConfig.SOURCES.index, ("MPC", "DDPG", "random"))


class DualPolicy(Policy):
    def __init__(
        self, config: TDMPCConfig, model: TDMPCModel, mode: Mode, num_envs: int, seed: int
    ) -> None:
        accelerator, search = model.accelerator, config.planner
        H, N, A = config.horizon, num_envs, model.spec.action_size
        normal = {
            "plans": (search.iterations, H, N, search.samples, A),
            "values": (search.iterations, N, search.samples + search.policy_samples, A),
            "proposals": (H, N, search.policy_samples, A),
            "exploration": (2, N, A),
        }
        uniform = {"elite": (N,), "coin": (N,), "random": (N, A)}
        super().__init__(Noise(seed, accelerator.device, normal, uniform))
        self._config, self._model, self._explores = config, model, mode == "train"
        self._told, self._actor = model.told.network, model.actor.network
        self.world = planner.Model(self._imagine, self._smoothed_action, self._told.min_Q)

        self._obs = obs_buffer(model.spec, accelerator, N)
        self._given = {
            "first": accelerator.scratch(N, dtype=torch.bool),
            "schedules": accelerator.scratch(3),
        }
        self._writers = TensorWriter(self._obs), TensorWriter(self._given)
        self.mean = accelerator.zeros(H, N, A)
        # What an evaluation's last plan came to, for whoever inspects it.
        self.std, self.planned = accelerator.scratch(H, N, A), accelerator.scratch(N, A)
        self.decide = CompiledStep(self._decide)

    def __call__(self, step: Step, env_step: int) -> Decision:
        self.noise.redraw()
        if self._explores and env_step < self._config.seed_steps:
            action = (self.noise["random"] * 2 - 1).float().cpu().numpy()
            return Decision(action, {Decision.SOURCE: np.full(len(action), RANDOM)})
        self._writers[0].write(step.obs)
        self._writers[1].write({"first": step.first, "schedules": self._scheduled(env_step)})
        result = self.decide().numpy(force=True)
        return Decision(result[:, :-1], {Decision.SOURCE: np.where(result[:, -1], DDPG, MPC)})

    def _scheduled(self, env_step: int) -> list[float]:
        config = self._config
        std = linear(config.noise.start, config.noise.end, config.noise.period, env_step)
        # A run that is extended explores again, as its rates start again. Evaluation stays precise.
        age = env_step % config.annealing if self._explores and config.annealing else env_step
        return [
            std * annealed(config.annealing, age) ** 0.5,
            int(linear(1, config.horizon, config.planner.horizon_ramp, env_step)),
            planner_share(config, env_step),
        ]

    @torch.no_grad()
    def _decide(self) -> Tensor:
        """Return [N, A + 1]: each action and whether it is DDPG's, to need only one transfer."""
        selection = self._config.selection
        std, horizon, share = self._given["schedules"]
        latent = self._model.encode(self._obs)
        direct = self._actor(latent)
        if self._explores:
            direct = perturb(direct, std * self.noise["exploration"][1])
        planned = direct if selection == "ddpg" else self._plan(latent, std, horizon)
        ddpg_acts = self.noise["coin"] >= share
        if selection == "dual":
            values = self._told.min_Q(latent.repeat(2, 1), torch.cat([direct, planned]))
            ddpg_acts &= torch.gt(*values.chunk(2))
        ddpg_acts = ddpg_acts[:, None]
        return torch.cat([torch.where(ddpg_acts, direct, planned), ddpg_acts], 1)

    def _plan(self, latent: Tensor, min_std: Tensor, horizon: Tensor) -> Tensor:
        config, noise = self._config.planner, self.noise
        active = None
        if config.horizon_ramp:
            active = torch.arange(self._config.horizon, device=latent.device) < horizon
        proposals = planner.policy_plans(self.world, latent, noise["proposals"])
        mean = planner.warm_start(self.mean, self._given["first"])
        std = torch.full_like(mean, config.max_std)
        for draws in zip(noise["plans"], noise["values"], strict=True):
            search = planner.refit(
                self.world, config, latent, mean, std, proposals, *draws, min_std, active
            )
            mean, std = search.mean, search.std
        self.mean.copy_(mean)
        action = planner.draw_elite(search, noise["elite"])
        if self._explores:
            spread = std[0] if self._config.noise.from_planner else min_std
            return (action + spread * noise["exploration"][0]).clamp(-1, 1)
        self.std.copy_(std)
        return self.planned.copy_(action)

    def _imagine(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor | float]:
        following, reward, ending = self._told.next(latent, action)
        discount = self._config.discount
        return following, reward, discount if ending is None else discount * (-ending).sigmoid()

    def _smoothed_action(self, latent: Tensor, noise: Tensor) -> Tensor:
        return perturb(self._actor(latent), SMOOTHING * noise)
