"""One update: make targets from the replay, and fit the unrolled model to them."""

import numpy as np
import torch
from torch import Tensor

from ..common.acceleration import Routine
from ..common.assembly import BaseLearner
from ..common.noise import Noise
from ..common.replay import RingReplay
from ..common.samplers import Starts, sampler_for
from ..common.state import copy_into, join, part
from ..core import State
from . import losses
from .config import MuZeroConfig
from .networks import Networks
from .reanalyse import Reanalyser


class Learner(BaseLearner):
    def __init__(
        self, config: MuZeroConfig, networks: Networks, replay: RingReplay, seed: int
    ) -> None:
        self._config, self._networks, self._replay, self._seed = config, networks, replay, seed
        self.sampler = sampler_for(config.replay, replay)
        self._target = networks.weights.target() if config.reanalyse.values else None
        self._reanalyser = Reanalyser(config, networks, replay) if config.reanalyse.share else None
        K, B = config.unroll, config.batch_size
        action_shape, _ = networks.actions.fields["action"]
        draws = {"starts": (2, B), "padding": (K, B, *action_shape)}
        self.noise = Noise(seed, replay.device, {}, uniform=draws)
        self._loss = networks.accelerator.compiled(losses.unrolled_loss)
        self.step = Routine(networks.accelerator, self._step, self._changes)

    def warm_up(self) -> None:
        self.step.warm_up()
        if self._reanalyser:
            self._reanalyser.planner.warm_up()

    def update(self) -> dict[str, Tensor]:
        if self._target and self.noise.count % self._config.reanalyse.target_every == 0:
            self._target.follow(self._networks.weights, 1.0)
        self.noise.redraw()
        if self._reanalyser:
            rng = np.random.default_rng([self._seed, self.noise.count])
            self._reanalyser.search(self.sampler.sample(self.noise["starts"]), rng)
        return self.step()

    def state(self) -> State:
        parts = join(fixed=self._fixed_state(), sampler=self.sampler.state())
        return parts | {"updates": torch.tensor(self.noise.count)}

    def load_state(self, state: State) -> None:
        copy_into(self._fixed_state(), part(state, "fixed"))
        self.sampler.load_state(part(state, "sampler"))
        self.noise.count = int(state["updates"])
        if self._target:
            self._target.refresh()

    def batch(self, starts: Starts) -> losses.Batch:
        config, replay, env = self._config, self._replay, starts.env
        K, n, actions = config.unroll, config.lookahead, self._networks.actions
        rows, valid = replay.window(starts.row, env, K + n + 1)
        taken = valid > 0

        def field(name: str, steps: int | None = None) -> Tensor:
            return replay.take(name, rows[1:][:steps], env)

        reward, length = field("reward") * valid, taken.sum(0)
        ended = (field("terminal") & taken).any(0)
        # A stored value came with the decision after it, so the very last observation has none.
        furthest = length if self._target else torch.where(ended, length, length - 1).clamp(min=0)
        positions = torch.arange(K + 1, device=env.device)[:, None]
        at = torch.minimum(positions + n, furthest)
        bootstrap = self._values(rows, at, env).masked_fill(ended & (at == length), 0)
        value = losses.value_targets(reward, bootstrap, at, self._networks.discount)

        candidates, shares = field("candidates", K + 1), field("shares", K + 1).float()
        if self._reanalyser:
            self._reanalyser.overwrite(candidates, shares)
        action = field("action", K)
        real = taken[:K].view(*action.shape[:2], *[1] * (action.ndim - 2))
        sees_ahead = config.loss.consistency or self._networks.model.decoder
        obs = replay.observations(rows[: K + 1 if sees_ahead else 1], env)
        return losses.Batch(
            inputs=self._networks.inputs(obs),
            action=torch.where(real, action, actions.random(self.noise["padding"])),
            reward=reward[:K],
            value=value,
            candidates=candidates,
            shares=shares * valid[: K + 1, :, None],
            real=taken[:K],
            has_reward=taken[:K] | ended,
            has_value=taken[: K + 1] | ended,
            weight=starts.weight,
        )

    def _step(self) -> dict[str, Tensor]:
        networks, starts = self._networks, self.sampler.sample(self.noise["starts"])
        batch = self.batch(starts)
        total, terms, errors = self._loss(
            self._config, networks.model, networks.actions, networks.support, batch
        )
        terms["gradient_norm"] = networks.weights.minimize(total)
        self.sampler.report(starts, errors)
        return {f"loss/{name}": value for name, value in terms.items()}

    @torch.no_grad()
    def _values(self, rows: Tensor, at: Tensor, env: Tensor) -> Tensor:
        """Of the positions `at` [K + 1, B] places in each slice."""
        if not self._target:
            return self._replay.take("value", rows.gather(0, at + 1), env)
        obs = self._replay.observations(rows.gather(0, at), env).flatten(0, 1)
        target = self._target.network
        logits, _ = target.f(target.h(self._networks.inputs(obs)))
        return self._networks.support.decode(logits).view(at.shape)

    def _fixed_state(self) -> State:
        target = self._target.named() if self._target else {}
        return join(adam=self._networks.weights.adam.state(), target=target)

    def _changes(self) -> list[Tensor]:
        return [*self._networks.weights.tensors(), *self.sampler.tensors()]
