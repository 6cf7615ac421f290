"""One update of TD-MPC, top to bottom."""

import math
from functools import partial

import numpy as np
import torch
from torch.utils._pytree import tree_map

from ..common.agent import Learner
from ..common.encoders import random_shift
from ..common.noise import Noise, derive_seed
from ..common.replay import ReplayBuffer
from ..common.samplers import Starts, UniformSampler, sampler_for
from ..common.schedules import Annealing
from ..common.weights import Adam
from . import losses
from .bonus import ScaledBonus
from .config import TDMPCConfig
from .curiosity import FadingCuriosity, restlessness
from .model import TDMPCModel

NORMALIZED_REWARD = 4.0
_SMALLEST_REWARD = 1e-3  # bounds the scale while a sparse task has paid nothing


class TDMPCLearner(Learner):
    annealing: Annealing

    def __init__(
        self, config: TDMPCConfig, model: TDMPCModel, replay: ReplayBuffer, seed: int
    ) -> None:
        spec, accelerator = model.spec, model.accelerator
        H, B, A = config.horizon, config.slices(spec.pixels), spec.action_size
        noise = Noise(
            seed,
            accelerator.device,
            normal={"target": (H, B, A), "policy": (min(config.loss.policy_steps, H + 1), B, A)},
            uniform={"starts": (2, B), "shifts": (2, B * spec.pixels)},
        )
        super().__init__(noise, [*losses.model_terms(config, spec), "policy", "gradient_norm"])
        self._config, self._model, self._replay = config, model, replay
        self.sampler = sampler_for(config.replay, replay)
        self.bonus = ScaledBonus(config, model, replay, derive_seed(seed, 0))
        source = self.bonus.source
        self._fading = source if isinstance(source, FadingCuriosity) else None
        self.target, self._critic = model.told.target(), model.told.frozen()
        rate, max_norm = config.learning_rate, config.max_grad_norm
        self.annealing = Annealing(config.annealing, accelerator)
        pace = self.annealing.pace
        self._model_adam = Adam(model.told, rate, max_norm, pace)
        self._actor_adam = Adam(model.actor, rate * config.policy_rate_ratio, max_norm, pace)
        self._largest_reward = accelerator.zeros() + _SMALLEST_REWARD
        self._has_ended = accelerator.zeros()
        self._steps = accelerator.zeros(dtype=torch.long)
        self._num_demos = 0  # in each batch

    def learn_from(self, demos: ReplayBuffer) -> None:
        B = self._config.slices(self._model.spec.pixels)
        self._demos, self._num_demos = demos, min(math.ceil(self._config.demo_share * B), B - 1)
        names = "age", "action", "reward", "terminal"
        age, *columns = (demos.newest(name, demos.end)[:, 0].numpy(force=True) for name in names)
        self.note(age > 0, *columns)

    def note(
        self, real: np.ndarray, action: np.ndarray, reward: np.ndarray, terminal: np.ndarray
    ) -> None:
        """Take in M rows, of which the `real` ones are transitions and not episodes' starts."""
        self._largest_reward.clamp_(min=float(np.abs(reward).max()))
        if self._fading:
            self._fading.note(action[real], reward[real], terminal[real])

    def learned_reward(self, reward: torch.Tensor, bonus: torch.Tensor) -> torch.Tensor:
        """Eq. 17: the task's reward, which may be scaled, plus the weighted bonus.

        Fading curiosity comes later, from the rollout.
        """
        if self._config.normalize_rewards:
            reward = reward * (NORMALIZED_REWARD / self._largest_reward)
        return reward if self._fading else reward + bonus * (self._config.beta / 2)

    def update(self) -> None:
        super().update()
        self.bonus.source.update()

    def reset_targets(self) -> None:
        self.target.soft_update(self._model.told)

    def _step(self) -> None:
        config, told, actor = self._config, self._model.told, self._model.actor.network
        starts = self.sampler.sample(self.noise["starts"][:, self._num_demos :])
        batch = self._batch(starts)

        networks = told.network, self.target.network, actor
        curiosity = partial(self._curiosity, batch) if self._fading else None
        rollout = losses.unroll(config, *networks, batch, self.noise["target"], curiosity)
        total, terms, td_errors = losses.model_loss(config, rollout)
        terms["gradient_norm"] = self._model_adam.minimize(total)
        self.sampler.report(starts, td_errors[self._num_demos :])

        latents, noise = rollout.latents.detach(), self.noise["policy"]
        terms["policy"] = losses.policy_loss(config, self._critic, actor, latents, batch, noise)
        self._actor_adam.minimize(terms["policy"])

        due = self._steps.add_(1) % config.target_every == 0
        self.target.soft_update(told, due.float() * config.tau)
        self.losses.add(terms)

    def _curiosity(
        self, batch: losses.Batch, latents: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        assert self._fading
        floor = restlessness(batch.reward, batch.valid) * self.annealing.pace
        bonus = self._fading.of_rollout(latents, targets, batch.valid, floor)
        return bonus * (self._config.beta / 2)

    def _batch(self, starts: Starts) -> losses.Batch:
        config = self._config
        slices, weight = self._replay.slices(starts.row, starts.env, config.horizon), starts.weight
        if self._num_demos:
            row, env, ones = UniformSampler(self._demos).sample(
                self.noise["starts"][:, : self._num_demos]
            )
            demos = self._demos.slices(row, env, config.horizon)
            slices = tree_map(lambda *both: torch.cat(both, 1), demos, slices)
            weight = torch.cat([ones, weight])
        obs, columns, valid = slices
        for key, spec in self._model.spec.obs.items():
            if spec.kind == "image":
                obs[key] = random_shift(obs[key], self.noise["shifts"], config.shift)
        action, stored = columns["action"], columns["bonus"]
        reward = self.learned_reward(columns["reward"], self.bonus.sampled(obs, action, stored))
        obs = self._model.normalizer(obs)
        terminal = columns["terminal"]
        rarity = self._rarity(columns, valid) if config.loss.td_lambda else 0.0
        return losses.Batch(obs, action, reward, terminal, valid, weight, self._num_demos, rarity)

    def _rarity(self, columns: dict[str, torch.Tensor], valid: torch.Tensor) -> torch.Tensor:
        """Longer targets carry a rare event back sooner, but take in the exploration noise.

        So this is 1 once an episode has really ended or while curiosity leads, and otherwise the
        share of steps whose reward is the same as the one before.
        """
        self._has_ended.copy_(self._has_ended.maximum((columns["terminal"] * valid).max()))
        reward, pairs = columns["reward"], valid[1:]
        flat = ((reward[1:] == reward[:-1]) * pairs).sum() / pairs.sum().clamp(min=1)
        rarity = flat.maximum(self._has_ended)
        return rarity.maximum(self._fading.fade) if self._fading else rarity
