"""Each kind of policy as a pure function of its observations, memory and noise."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from ...agents.common.state import part, tensors
from ...agents.core import Obs, State, Step
from ...agents.introspective.policy import EpsilonGreedy
from ...agents.tdmpc.policy import DualPolicy
from ...errors import InputError
from ..actor import Actor


class Decider(ABC):
    """Maps the agent's observations to the agent's actions."""

    name: str
    any_batch = True  # otherwise the batch is of one
    # The share of decisions that must match the agent's. Rounding can turn a near tie either way.
    agreement = 1.0
    memory: Mapping[str, tuple[int, ...]] = {}  # the shape of each part, for one environment
    noise_size = 0

    def __init__(self, actor: Actor) -> None:
        self._model: Any = actor.model
        self._policy: Any = actor.policy_for(1)

    @abstractmethod
    def __call__(self, obs: Obs, memory: State, noise: Tensor, legal: Tensor | None) -> Tensor:
        """Return the actions, and replace this decider's parts of `memory`."""

    def latest_noise(self) -> Tensor:
        """Return the `noise` that stands for the draws of the actor's latest decision."""
        return torch.zeros(1, 0)


class Direct(Decider):
    name = "ddpg"

    def __call__(self, obs: Obs, memory: State, noise: Tensor, legal: Tensor | None) -> Tensor:
        return self._model.actor.network(self._model.encode(obs))


class Greedy(Decider):
    name, agreement = "dqn", 0.9

    def __call__(self, obs: Obs, memory: State, noise: Tensor, legal: Tensor | None) -> Tensor:
        values = self._policy.scores_of(obs)[0]
        return (values if legal is None else values.masked_fill(~legal, -math.inf)).argmax(1)


class Planner(Decider):
    """The policy's own step, recorded with its tensors of the state tree as the arguments."""

    any_batch, agreement = False, 0.6

    def __init__(self, actor: Actor, name: str) -> None:
        super().__init__(actor)
        policy, model, self.name = self._policy, self._model, name
        # One decision sets the schedules. An empty memory then does all that `first` does.
        blank = {key: np.zeros((1, *x.shape), x.dtype) for key, x in model.spec.obs.items()}
        no = np.zeros(1, bool)
        policy(Step(blank, np.zeros(1, np.float32), no, no, no), actor.env_step)

        tree, saved = tensors(policy, without=model), tensors(policy, "saved", without=model)
        self._draws = part(tree, "noise.views")
        self.memory = {k: tuple(x.shape) for k, x in saved.items() if not k.startswith("noise.")}
        self.noise_size = sum(draws.numel() for draws in self._draws.values())
        self._step = make_fx(lambda *_: policy.decide.function())(*tree.values())
        self._tree = {name: tensor.clone() for name, tensor in tree.items()}

    def __call__(self, obs: Obs, memory: State, noise: Tensor, legal: Tensor | None) -> Tensor:
        given = {f"obs.{key.lstrip('_')}": x for key, x in obs.items()}
        given |= {name: memory[name][0] for name in self.memory}
        pieces = noise[0].split([draws.numel() for draws in self._draws.values()])
        for (name, draws), piece in zip(self._draws.items(), pieces, strict=True):
            piece = torch.special.ndtr(piece) if _is_uniform(draws) else piece
            given[f"noise.views.{name}"] = piece.view(draws.shape).to(draws.dtype)
        tree = {name: x.clone() for name, x in (self._tree | given).items()}
        result = self._step(*tree.values())
        memory.update({name: tree[name][None] for name in self.memory})
        return result[:, : self._model.spec.action_size]

    def latest_noise(self) -> Tensor:
        pieces = [torch.special.ndtri(x) if _is_uniform(x) else x for x in self._draws.values()]
        return torch.cat([piece.flatten().float() for piece in pieces])[None]


def decider_for(actor: Actor) -> Decider:
    config: Any = actor.config
    policy = actor.policy_for(1)
    if isinstance(policy, DualPolicy):
        return Direct(actor) if config.selection == "ddpg" else Planner(actor, config.selection)
    if isinstance(policy, EpsilonGreedy):
        return Greedy(actor)
    raise InputError(
        f"Only TD-MPC and DQN can be exported, not {config.name}. "
        "tdmpc_tui.load runs any agent in Python."
    )


def _is_uniform(draws: Tensor) -> bool:
    return draws.dtype == torch.float64
