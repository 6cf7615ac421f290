"""One update, top to bottom: the world model, the achiever, the ensemble and the explorer."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..bonuses.disagreement import Ensemble
from ..common.agent import Learner
from ..common.encoders import rows_of, side_by_side
from ..common.networks import seeded
from ..common.noise import Noise, derive_seed
from ..common.replay import ReplayBuffer
from ..common.samplers import UniformSampler
from ..common.schedules import Annealing
from ..common.weights import Adam
from ..core import Obs
from . import losses
from .behaviour import ActorCritic
from .config import LEXAConfig
from .distances import TemporalDistance, cosine
from .model import LEXAModel

_LOSSES = (
    *("observation", "kl", "gradient_norm", "ensemble"),
    *("achiever_actor", "achiever_critic", "explorer_actor", "explorer_critic"),
)


class Goals(NamedTuple):
    embedding: Tensor  # [M, E]
    obs: Obs  # [M, ...] the observations themselves


class LEXALearner(Learner):
    def __init__(
        self, config: LEXAConfig, model: LEXAModel, replay: ReplayBuffer, seed: int
    ) -> None:
        self._config, self._model, self._replay = config, model, replay
        self._frozen = world = model.world.frozen()
        sizes, accelerator = (world.size, world.latent), model.accelerator
        self.annealing = Annealing(config.annealing, accelerator)
        pace = self.annealing.pace
        self._adam = Adam(model.world, config.world.learning_rate, config.max_grad_norm, pace)
        self.ensemble = Ensemble(config.disagreement, *sizes, derive_seed(seed, 0), accelerator)
        self.distance = None
        with seeded(derive_seed(seed, 1)):
            self.explorer = ActorCritic(config, model.explorer, world.size, pace)
            self.achiever = ActorCritic(config, model.achiever, world.size + world.aim_size, pace)
            if config.distance == "temporal":
                self.distance = TemporalDistance(config, world.embedding, accelerator)

        T, B, temporal = config.slice_length, config.batch_size, config.temporal
        M = math.ceil(T / config.behaviour.stride) * B
        rollouts = 2, config.behaviour.horizon - 1, M
        noise = Noise(
            seed,
            replay.device,
            normal={"states": (T, B, world.latent), "imagined": (*rollouts, world.latent)},
            uniform={
                "starts": (2, B),
                "goals": (M,),
                "actions": (*rollouts, world.action_size),
                "near": (3, temporal.pairs),
                "far": (5, temporal.negatives),
            },
        )
        super().__init__(noise, _LOSSES + (("embedding", "distance") if self.distance else ()))

    def update(self) -> None:
        super().update()
        if self.updates % self._config.behaviour.target_every == 0:
            for each in (self.explorer, self.achiever):
                each.target.soft_update(each.critic)

    def train_achiever(self, starts: Tensor, goals: Goals) -> tuple[Tensor, dict[str, Tensor]]:
        """Train the achiever to go from [M] states to [M] goals. Returns its rollouts too."""
        world, distance = self._frozen, self.distance
        aim = world.aim(goals.embedding)

        def nearness(states: Tensor) -> Tensor:
            if distance:
                return -distance.between(self._embedded(states), goals.embedding)
            if self._config.distance == "cosine":
                goal_state = aim if world.aims_at_state else world.state_of(goals.embedding)
                return cosine(states, goal_state)
            decoded = side_by_side(world.decode(states.flatten(0, 1)))
            gaps = decoded.unflatten(0, states.shape[:2]) - side_by_side([*goals.obs.values()])
            return -gaps.float().abs().mean(-1)

        return self.achiever.learn(world, nearness, starts, aim, self._draws(0, len(starts)))

    def train_explorer(self, starts: Tensor) -> dict[str, Tensor]:
        """Train the explorer to go from [M] states to where the ensemble disagrees."""

        def novelty(states: Tensor) -> Tensor:
            return self.ensemble.disagreement(states.flatten(0, 1)).view(states.shape[:2])

        starts = starts[:: self._config.behaviour.explorer_stride]
        no_goal, draws = starts[:, :0], self._draws(1, len(starts))
        return self.explorer.learn(self._frozen, novelty, starts, no_goal, draws)[1]

    def _step(self) -> None:
        config, world, noise = self._config, self._model.world.network, self.noise
        obs, action, continues = self._batch()
        observed = losses.world_loss(config.loss, world, obs, action, continues, noise["states"])
        terms = observed.terms | {"gradient_norm": self._adam.minimize(observed.total)}

        states, stride = observed.states, config.behaviour.stride
        starts = states[(len(states) - 1) % stride :: stride].flatten(0, 1)
        chosen = self._goal_rows()
        goals = Goals(observed.embeddings[chosen], {k: x[chosen] for k, x in rows_of(obs).items()})
        rollouts, achiever = self.train_achiever(starts, goals)
        terms |= {f"achiever_{name}": loss for name, loss in achiever.items()}
        if self.distance:
            draws = noise["near"], noise["far"]
            terms["distance"] = self.distance.fit(
                self._embedded(rollouts), config.batch_size, *draws
            )

        before, after = states[:-1].flatten(0, 1), states[1:].flatten(0, 1)
        following = after[:, : self._frozen.latent]
        terms["ensemble"] = self.ensemble.fit(before, following, continues[1:].flatten())
        terms |= {f"explorer_{name}": loss for name, loss in self.train_explorer(starts).items()}
        self.losses.add(terms)

    def _batch(self) -> tuple[Obs, Tensor, Tensor]:
        """Return [T, B] observations, actions and flags. A slice may run into the next episode."""
        replay, T = self._replay, self._config.slice_length
        row, env, _ = UniformSampler(replay).sample(self.noise["starts"])
        oldest, end = replay.span
        rows, _ = replay.window(torch.minimum(row, end - T).clamp(min=oldest), env, T - 1)
        obs = self._model.normalizer(replay.observations(rows, env))
        return obs, replay.take("action", rows, env), replay.take("age", rows, env) > 0

    def _goal_rows(self) -> Tensor:
        """Return each start's goal, among the batch's T x B rows."""
        T, B, draws = self._config.slice_length, self._config.batch_size, self.noise["goals"]
        anywhere = (draws * (T * B)).long()
        own = torch.arange(len(draws), device=draws.device) % B
        return torch.where(
            own < round(self._config.near_goals * B), anywhere // B * B + own, anywhere
        )

    def _draws(self, behaviour: int, count: int) -> tuple[Tensor, Tensor]:
        some = behaviour, slice(None), slice(count)
        return self.noise["actions"][some], self.noise["imagined"][some]

    def _embedded(self, states: Tensor) -> Tensor:
        assert self._frozen.predictor is not None
        return self._frozen.predictor(states.flatten(0, 1)).unflatten(0, states.shape[:2])
