"""One update, top to bottom: the world model, the achiever, the ensemble and the explorer."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..common.acceleration import Routine
from ..common.assembly import BaseLearner
from ..common.noise import Noise
from ..common.replay import RingReplay
from ..common.samplers import UniformSampler
from ..common.state import copy_into, join
from ..core import State
from . import losses
from .config import LEXAConfig
from .distances import cosine
from .networks import Networks


class Goals(NamedTuple):
    embedding: Tensor  # [M, E]
    inputs: Tensor  # [M, ...] the observations themselves


class Learner(BaseLearner):
    def __init__(
        self, config: LEXAConfig, networks: Networks, replay: RingReplay, seed: int
    ) -> None:
        self._config, self._networks, self._replay = config, networks, replay
        self._frozen = world = networks.model.frozen()
        self._behaviours = {"explorer": networks.explorer, "achiever": networks.achiever}
        T, B, temporal = config.slice_length, config.batch_size, config.temporal
        M = math.ceil(T / config.behaviour.stride) * B
        rollouts = len(self._behaviours), config.behaviour.horizon - 1, M
        self.noise = Noise(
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
        self.step = Routine(networks.accelerator, self._step, self._changes)

    def update(self) -> dict[str, Tensor]:
        self.noise.redraw()
        metrics = self.step()
        if self.noise.count % self._config.behaviour.target_every == 0:
            for behaviour in self._behaviours.values():
                behaviour.target.follow(behaviour.critic, 1.0)
        return metrics

    def state(self) -> State:
        networks = self._networks
        return {"updates": torch.tensor(self.noise.count)} | join(
            adam=networks.model.adam.state(),
            ensemble=networks.ensemble.state(),
            distance=networks.distance.state() if networks.distance else {},
            **{name: behaviour.state() for name, behaviour in self._behaviours.items()},
        )

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)
        self.noise.count = int(state["updates"])
        critics = [
            part for each in self._behaviours.values() for part in (each.critic, each.target)
        ]
        for owner in filter(None, [self._networks.ensemble, self._networks.distance, *critics]):
            owner.refresh()

    def practise(self, starts: Tensor, goals: Goals) -> tuple[Tensor, dict[str, Tensor]]:
        """Train the achiever to go from [M] states to [M] goals. Returns its rollouts too."""
        world, distance = self._frozen, self._networks.distance

        def nearness(states: Tensor) -> Tensor:
            if distance:
                return -distance.between(self._embedded(states), goals.embedding)
            if self._config.distance == "cosine":
                return cosine(states, world.state_of(goals.embedding))
            decoded = world.decoder(states.flatten(0, 1)).unflatten(0, states.shape[:2])
            return -(decoded - goals.inputs).float().abs().mean(-1)

        achiever = self._networks.achiever
        return achiever.learn(world, nearness, starts, goals.embedding, self._draws(0))

    def explore(self, starts: Tensor) -> dict[str, Tensor]:
        """Train the explorer to go from [M] states to where the ensemble disagrees."""

        def novelty(states: Tensor) -> Tensor:
            return self._networks.ensemble.disagreement(states.flatten(0, 1)).view(states.shape[:2])

        explorer, no_goal = self._networks.explorer, starts[:, :0]
        return explorer.learn(self._frozen, novelty, starts, no_goal, self._draws(1))[1]

    def _step(self) -> dict[str, Tensor]:
        config, networks, noise = self._config, self._networks, self.noise
        inputs, action, continues = self._batch()
        observed = losses.world_loss(
            config.loss, networks.world, inputs, action, continues, noise["states"]
        )
        terms = observed.terms | {"gradient_norm": networks.model.minimize(observed.total)}

        states, stride = observed.states, config.behaviour.stride
        starts = states[(len(states) - 1) % stride :: stride].flatten(0, 1)
        chosen = (noise["goals"] * len(observed.embeddings)).long()
        goals = Goals(observed.embeddings[chosen], inputs.flatten(0, 1)[chosen])
        rollouts, achiever = self.practise(starts, goals)
        terms |= {f"achiever_{name}": loss for name, loss in achiever.items()}
        if networks.distance:
            draws = noise["near"], noise["far"]
            terms["distance"] = networks.distance.fit(
                self._embedded(rollouts), config.batch_size, *draws
            )

        before, after = states[:-1].flatten(0, 1), states[1:].flatten(0, 1)
        following = after[:, : self._frozen.latent]
        terms["ensemble"] = networks.ensemble.fit(before, following, continues[1:].flatten())
        terms |= {f"explorer_{name}": loss for name, loss in self.explore(starts).items()}
        return {f"loss/{name}": value for name, value in terms.items()}

    def _batch(self) -> tuple[Tensor, Tensor, Tensor]:
        """[T, B] observations, actions and flags. A slice may run on into the next episode."""
        replay, T = self._replay, self._config.slice_length
        row, env, _ = UniformSampler(replay).sample(self.noise["starts"])
        oldest, end = replay.span
        rows, _ = replay.window(torch.minimum(row, end - T).clamp(min=oldest), env, T - 1)
        inputs = self._networks.inputs(replay.observations(rows, env))
        return inputs, replay.take("action", rows, env), replay.take("age", rows, env) > 0

    def _draws(self, behaviour: int) -> tuple[Tensor, Tensor]:
        return self.noise["actions"][behaviour], self.noise["imagined"][behaviour]

    def _embedded(self, states: Tensor) -> Tensor:
        assert self._frozen.predictor is not None
        return self._frozen.predictor(states.flatten(0, 1)).unflatten(0, states.shape[:2])

    def _changes(self) -> list[Tensor]:
        networks = self._networks
        owners = networks.model, networks.ensemble, networks.distance, *self._behaviours.values()
        return [tensor for owner in owners if owner for tensor in owner.tensors()]
