"""The search, run in the learned model. Latents stay on the device, and trees on the host."""

import numba
import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ..common.acceleration import Routine
from . import fused
from .config import SearchConfig
from .networks import Networks
from .search import Found, search
from .support import unsquash

_unsquash = numba.njit(cache=True, fastmath={"afn", "ninf", "nsz"})(unsquash)


class Planner:
    """For a fixed number of games at a time."""

    def __init__(self, config: SearchConfig, networks: Networks, games: int) -> None:
        self._config, self._networks, self._games = config, networks, np.arange(games)
        device, dtype = networks.accelerator.device, networks.accelerator.dtype
        nodes = config.simulations + 1
        action_shape, action_type = networks.actions.fields["action"]
        self._obs = networks.inputs.empty(games)
        self._latents = torch.zeros(
            nodes * games, *networks.model.shape, dtype=dtype, device=device
        )
        self._places = torch.zeros(2, games, dtype=torch.long, device=device)  # to read, to write
        self._action = torch.zeros(games, *action_shape, dtype=action_type, device=device)
        self._fused = None
        if fused.suits(networks.model):
            self._fused = fused.FusedStep(networks.model, self._latents, games)
        self.root = Routine(networks.accelerator, self._root)
        self.imagine = Routine(networks.accelerator, self._imagine)

    def __call__(
        self, obs: Tensor, legal: ndarray, rng: np.random.Generator, explore: bool
    ) -> tuple[Found, ndarray, ndarray]:
        """What the search found, and the roots' logits and the actions that they offered."""
        actions, games = self._networks.actions, self._games
        discrete = self._networks.spec.discrete
        size = 0 if discrete else self._networks.spec.action_size  # a branch is then its action
        nodes = self._config.simulations + 1
        offered = np.empty((nodes, len(games), actions.branches, size), np.float32)

        def unpack(node: int, means: ndarray, prior: ndarray) -> tuple[ndarray, ndarray, ndarray]:
            means = _unsquash(means) if self._networks.support.squashed else means.astype(float)
            logits = actions.offer(prior, node == 0, rng, offered[node])
            return means[:, 0], means[:, 1], logits

        def expand(nodes: ndarray, branches: ndarray, new: int) -> tuple[ndarray, ndarray, ndarray]:
            action = branches if discrete else offered[nodes, games, branches]
            return unpack(new, *self._step(nodes, action, new))

        self.warm_up()  # a graph must not be captured in inference mode
        with torch.inference_mode():
            self._obs.copy_(obs)
            _, value, logits = unpack(0, *_fetched(self.root()))
            discount = self._networks.discount
            found = search(self._config, logits, value, legal, expand, discount, rng, explore)
        return found, logits, offered[0]

    def warm_up(self) -> None:
        with torch.no_grad():
            self.root.warm_up()
            self.imagine.warm_up()

    def _step(self, nodes: ndarray, action: ndarray, new: int) -> tuple[ndarray, ndarray]:
        """Make node `new` of each tree: its [N, 2] squashed reward and value, and its prior."""
        networks, games = self._networks, self._games
        if self._fused:
            self._fused(nodes, action, new)
            means = networks.support.mean(self._fused.scalars)
            return means.numpy(), networks.actions.prior(self._fused.policy).numpy()
        places = np.array([nodes * len(games) + games, new * len(games) + games])
        self._places.copy_(torch.from_numpy(places))
        self._action.copy_(torch.from_numpy(action))
        return _fetched(self.imagine())

    def _root(self) -> Tensor:
        latent = self._networks.encode(self._obs)
        self._latents[: len(latent)] = latent
        return self._predictions(latent, None)

    def _imagine(self) -> Tensor:
        source, destination = self._places
        latent, reward = self._networks.model.g(self._latents.index_select(0, source), self._action)
        self._latents.index_copy_(0, destination, latent)
        return self._predictions(latent, reward)

    def _predictions(self, latent: Tensor, reward: Tensor | None) -> Tensor:
        """[N, 2 + ...]: the squashed reward and value, and the prior, to need one transfer."""
        value, policy = self._networks.model.f(latent)
        both = torch.stack([value if reward is None else reward, value], 1)
        means = self._networks.support.mean(both)
        return torch.cat([means, self._networks.actions.prior(policy)], 1)


def _fetched(predictions: Tensor) -> tuple[ndarray, ndarray]:
    outputs = predictions.cpu().numpy()
    return outputs[:, :2].copy(), outputs[:, 2:].copy()
