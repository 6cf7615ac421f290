"""One update, top to bottom, as a routine that never waits for the device."""

import torch
from torch import Tensor

from ..common.acceleration import Routine
from ..common.assembly import BaseLearner
from ..common.images import random_shift
from ..common.noise import Noise
from ..common.replay import RingReplay
from ..common.samplers import Starts, sampler_for
from ..common.state import copy_into, join, part
from ..common.weights import Adam
from ..core import State
from . import losses
from .bonus import ScaledBonus
from .config import TDMPCConfig
from .networks import Networks

_NORMALIZED_REWARD = 4.0
_SMALLEST_REWARD = 1e-3  # bounds the scale while a sparse task has paid nothing


class Learner(BaseLearner):
    def __init__(
        self,
        config: TDMPCConfig,
        networks: Networks,
        replay: RingReplay,
        bonus: ScaledBonus,
        seed: int,
    ) -> None:
        self._config, self._networks, self._replay = config, networks, replay
        self._bonus = bonus
        accelerator, self.sampler = networks.accelerator, sampler_for(config.replay, replay)

        self.target = networks.model_weights.target()
        self._critic = networks.model_weights.frozen()
        rate, max_norm = config.learning_rate, config.max_grad_norm
        self._model_adam = Adam(networks.model_weights, rate, max_norm)
        self._actor_adam = Adam(networks.actor_weights, rate * config.policy_rate_ratio, max_norm)
        self.largest_reward = torch.full((), _SMALLEST_REWARD, device=accelerator.device)
        self._updates = torch.zeros((), dtype=torch.long, device=accelerator.device)

        H, B, A = config.horizon, config.batch_size, networks.spec.action_size
        policy_steps = min(config.loss.policy_steps, H + 1)
        self.noise = Noise(
            seed,
            accelerator.device,
            normal={"target": (H, B, A), "policy": (policy_steps, B, A)},
            uniform={"starts": (2, B), "shifts": (2, B * networks.spec.pixels)},
        )
        self._model_loss = accelerator.compiled(losses.model_loss)
        self._policy_loss = accelerator.compiled(losses.policy_loss)
        self.step = Routine(accelerator, self._step, self._changes)

    def warm_up(self) -> None:
        self.step.warm_up()
        self._bonus.source.warm_up()

    def update(self) -> dict[str, Tensor]:
        self.noise.redraw()
        return {**self.step(), **self._bonus.source.update()}

    def state(self) -> State:
        return self._fixed_state() | join(sampler=self.sampler.state())

    def load_state(self, state: State) -> None:
        fixed = self._fixed_state()
        copy_into(fixed, {name: state[name] for name in fixed})
        self.sampler.load_state(part(state, "sampler"))
        self.target.refresh()
        self.noise.count = int(state["updates"])

    def _step(self) -> dict[str, Tensor]:
        config, networks = self._config, self._networks
        starts = self.sampler.sample(self.noise["starts"])
        batch = self._batch(starts)

        loss = self._model_loss(
            config, networks.model, self.target.network, networks.actor, batch, self.noise["target"]
        )
        gradient_norm = self._model_adam.minimize(loss.total)
        self.sampler.report(starts, loss.errors)

        policy_loss = self._policy_loss(
            config, self._critic, networks.actor, loss.latents, batch, self.noise["policy"]
        )
        self._actor_adam.minimize(policy_loss)

        due = self._updates.add_(1) % config.target_every == 0
        self.target.follow(networks.model_weights, config.tau * due)
        terms = loss.terms | {"policy": policy_loss.detach(), "gradient_norm": gradient_norm}
        return {f"loss/{name}": value for name, value in terms.items()}

    def _batch(self, starts: Starts) -> losses.Batch:
        obs, fields, valid = self._replay.slices(starts.row, starts.env, self._config.horizon)
        if self._networks.spec.pixels:
            obs = random_shift(obs, self.noise["shifts"], self._config.shift)
        reward = fields["reward"]
        if self._config.normalize_rewards:
            reward = reward * (_NORMALIZED_REWARD / self.largest_reward)
        bonus = self._bonus.sampled(obs, fields["action"], fields["bonus"])
        reward = reward.add(bonus, alpha=self._config.beta / 2)
        obs = self._networks.inputs(obs)
        return losses.Batch(obs, fields["action"], reward, fields["terminal"], valid, starts.weight)

    def _fixed_state(self) -> State:
        optimisers = join(model=self._model_adam.state(), actor=self._actor_adam.state())
        scalars = {"updates": self._updates, "largest_reward": self.largest_reward}
        return join(adam=optimisers, target=self.target.named()) | scalars

    def _changes(self) -> list[Tensor]:
        parts = self._networks.model_weights, self._networks.actor_weights, self.target
        changed = [
            tensor for owner in (*parts, self.sampler, self._bonus) for tensor in owner.tensors()
        ]
        return [*changed, *self._fixed_state().values()]
