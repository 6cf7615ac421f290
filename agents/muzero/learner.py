"""One update: make targets from the replay, and fit the unrolled model to them."""

import torch
from torch import Tensor

from ..common.agent import Learner
from ..common.encoders import rows_of
from ..common.noise import Noise
from ..common.replay import ReplayBuffer
from ..common.samplers import Starts, sampler_for
from ..common.schedules import Annealing
from ..common.weights import Adam
from . import losses
from .config import MuZeroConfig
from .model import MuZeroModel
from .reanalyse import Reanalyser


class MuZeroLearner(Learner):
    def __init__(
        self,
        config: MuZeroConfig,
        model: MuZeroModel,
        replay: ReplayBuffer,
        seed: int,
        reanalysed: int = 0,
    ) -> None:
        """`reanalysed` slices are searched at a time: by default, their share of a batch."""
        action_shape, _ = model.actions.columns["action"]
        K, B = config.unroll, config.batch_size
        noise = Noise(
            seed, replay.device, uniform={"starts": (2, B), "padding": (K, B, *action_shape)}
        )
        optional = {
            "consistency": config.loss.consistency,
            "reconstruction": model.networks.decoder,
        }
        names = ["policy", "value", "reward", *filter(optional.get, optional), "gradient_norm"]
        super().__init__(noise, names)
        self._config, self._model, self._replay = config, model, replay
        self.sampler = sampler_for(config.replay, replay)
        self.annealing = Annealing(config.annealing, model.accelerator)
        self._adam = Adam(
            model.online, config.learning_rate, config.max_grad_norm, self.annealing.pace
        )
        self._target = model.online.target() if config.reanalyse.values else None
        self._reanalyser = None
        if share := config.reanalyse.share:
            self._reanalyser = Reanalyser(
                config, model, replay, reanalysed or max(1, round(share * B))
            )

    def update(self) -> None:
        if self.updates % self._config.reanalyse.target_every == 0:
            self.reset_targets()
        self.noise.redraw()
        self._learn()

    def _learn(self) -> None:
        if self._reanalyser:
            starts = self.sampler.sample(self.noise["starts"])
            self._reanalyser.search(starts, self.noise.host_generator())
        self.step()

    def reset_targets(self) -> None:
        if self._target:
            self._target.soft_update(self._model.online)

    def batch(self, starts: Starts, padding: Tensor, reanalyser: Reanalyser | None) -> losses.Batch:
        config, replay, env = self._config, self._replay, starts.env
        K, n, actions = config.unroll, config.lookahead, self._model.actions
        rows, valid = replay.window(starts.row, env, K + n + 1)
        taken = valid > 0

        def column(name: str, steps: int | None = None) -> Tensor:
            return replay.take(name, rows[1:][:steps], env)

        reward, length = column("reward") * valid, taken.sum(0)
        ended = (column("terminal") & taken).any(0)
        # A stored value came with the decision after it, so the very last observation has none.
        furthest = length if self._target else torch.where(ended, length, length - 1).clamp(min=0)
        positions = torch.arange(K + 1, device=env.device)[:, None]
        at = torch.minimum(positions + n, furthest)
        bootstrap = self._values(rows, at, env).masked_fill(ended & (at == length), 0)
        value = losses.value_targets(reward, bootstrap, at, self._model.discount)

        candidates, action_weights = (
            column("candidates", K + 1),
            column("action_weights", K + 1).float(),
        )
        if reanalyser:
            reanalyser.overwrite(candidates, action_weights)
        action = column("action", K)
        real = taken[:K].view(*action.shape[:2], *[1] * (action.ndim - 2))
        sees_ahead = config.loss.consistency or self._model.networks.decoder
        obs = replay.observations(rows[: K + 1 if sees_ahead else 1], env)
        return losses.Batch(
            obs=self._model.normalizer(obs),
            action=torch.where(real, action, actions.random(padding)),
            reward=reward[:K],
            value=value,
            candidates=candidates,
            action_weights=action_weights * valid[: K + 1, :, None],
            real=taken[:K],
            has_reward=taken[:K] | ended,
            has_value=taken[: K + 1] | ended,
            weight=starts.weight,
        )

    def _step(self) -> None:
        starts = self.sampler.sample(self.noise["starts"])
        total, terms, errors = self._loss(starts, self.noise["padding"], self._reanalyser)
        terms["gradient_norm"] = self._adam.minimize(total)
        self.sampler.report(starts, errors)
        self.losses.add(terms)

    def _loss(
        self, starts: Starts, padding: Tensor, reanalyser: Reanalyser | None
    ) -> tuple[Tensor, dict[str, Tensor], Tensor]:
        model, batch = self._model, self.batch(starts, padding, reanalyser)
        return losses.unrolled_loss(
            self._config, model.networks, model.actions, model.support, batch
        )

    @torch.no_grad()
    def _values(self, rows: Tensor, at: Tensor, env: Tensor) -> Tensor:
        """Return the values of the positions `at` [K + 1, B] places in each slice."""
        if not self._target:
            return self._replay.take("value", rows.gather(0, at + 1), env)
        obs = rows_of(self._replay.observations(rows.gather(0, at), env))
        target = self._target.network
        logits, _ = target.f(target.h(self._model.normalizer(obs)))
        return self._model.support.decode(logits).view(at.shape)
