"""The search, run in the learned model. Latents stay on the device, and trees on the host."""

from collections.abc import Mapping

import numba
import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ..common.acceleration import CompiledStep
from ..common.normalizer import obs_buffer
from ..common.state import Component
from ..stopping import overdue
from . import fused
from .config import SearchConfig
from .model import MuZeroModel
from .search import SearchOutput, search
from .support import signed_parabolic

_signed_parabolic = numba.njit(cache=True, fastmath={"afn", "ninf", "nsz"})(signed_parabolic)


class Planner(Component):
    """It searches a fixed number of games at a time."""

    def __init__(self, config: SearchConfig, model: MuZeroModel, games: int) -> None:
        self._config, self._model = config, model
        accelerator, networks = model.accelerator, model.networks
        action_shape, action_type = model.actions.columns["action"]
        self._obs = obs_buffer(model.spec, accelerator, games)
        nodes = (config.simulations + 1) * games
        self._latents = accelerator.scratch(nodes, *networks.shape, dtype=accelerator.dtype)
        self._places = accelerator.scratch(2, games, dtype=torch.long)  # to read, to write
        self._action = accelerator.scratch(games, *action_shape, dtype=action_type)
        self._is_long = games * config.simulations > model.affordable_simulations()
        self.root = CompiledStep(self._root)
        self.expand: fused.FusedStep | CompiledStep[Tensor] = (
            fused.FusedStep(networks, self._latents, games)
            if fused.suits(networks)
            else CompiledStep(self._imagine)
        )

    def __call__(
        self,
        obs: Mapping[str, Tensor | ndarray],
        legal: ndarray,
        rng: np.random.Generator,
        explore: bool,
    ) -> tuple[SearchOutput, ndarray, ndarray]:
        """Return the search's output, the roots' logits and the actions that they offered."""
        actions, games = self._model.actions, np.arange(len(legal))
        discrete = self._model.spec.discrete
        size = 0 if discrete else self._model.spec.action_size  # a branch is then its action
        nodes = self._config.simulations + 1
        offered = np.empty((nodes, len(games), actions.branches, size), np.float32)

        def unpack(node: int, means: ndarray, prior: ndarray) -> tuple[ndarray, ndarray, ndarray]:
            means = (
                _signed_parabolic(means) if self._model.support.squashed else means.astype(float)
            )
            logits = actions.offer(prior, node == 0, rng, offered[node])
            return means[:, 0], means[:, 1], logits * self._config.prior_weight

        def expand(nodes: ndarray, branches: ndarray, new: int) -> tuple[ndarray, ndarray, ndarray]:
            action = branches if discrete else offered[nodes, games, branches]
            return unpack(new, *self._step(nodes, action, new))

        with torch.inference_mode():
            for key, tensor in self._obs.items():
                tensor.copy_(torch.as_tensor(obs[key]))
            _, value, logits = unpack(0, *_fetched(self.root()))
            discount = self._model.discount
            output = search(
                self._config, logits, value, legal, expand, discount, rng, explore, self._must_stop
            )
        return output, logits, offered[0]

    def _must_stop(self) -> bool:
        """A short search is never cut, so that its run resumes exactly."""
        return self._is_long and overdue.get()()

    def _step(self, nodes: ndarray, action: ndarray, new: int) -> tuple[ndarray, ndarray]:
        """Make node `new` of each tree: its [N, 2] squashed reward and value, and its prior."""
        model, games = self._model, np.arange(len(nodes))
        if isinstance(self.expand, fused.FusedStep):
            self.expand(nodes, action, new)
            means = model.support.mean(self.expand.scalars)
            return means.numpy(), model.actions.prior(self.expand.policy).numpy()
        places = np.array([nodes * len(games) + games, new * len(games) + games])
        self._places.copy_(torch.from_numpy(places))
        self._action.copy_(torch.from_numpy(action))
        return _fetched(self.expand())

    @torch.no_grad()
    def _root(self) -> Tensor:
        latent = self._model.networks.h(self._model.normalizer(self._obs))
        self._latents[: len(latent)] = latent
        return self._predictions(latent, None)

    @torch.no_grad()
    def _imagine(self) -> Tensor:
        source, destination = self._places
        latent, reward = self._model.networks.g(self._latents.index_select(0, source), self._action)
        self._latents.index_copy_(0, destination, latent)
        return self._predictions(latent, reward)

    def _predictions(self, latent: Tensor, reward: Tensor | None) -> Tensor:
        """Return [N, 2 + ...]: the squashed reward and value, and the prior."""
        value, policy = self._model.networks.f(latent)
        both = torch.stack([value if reward is None else reward, value], 1)
        means = self._model.support.mean(both)
        return torch.cat([means, self._model.actions.prior(policy)], 1)


def _fetched(predictions: Tensor) -> tuple[ndarray, ndarray]:
    outputs = predictions.cpu().numpy()
    return outputs[:, :2].copy(), outputs[:, 2:].copy()
