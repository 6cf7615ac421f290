"""Acting: search, then choose."""

from collections.abc import Callable

import numpy as np
import torch
from numpy import ndarray

from ..common.schedules import linear
from ..core import OBSERVATION, Decision, Mode, State, Step
from .actions import playable
from .config import MuZeroConfig
from .networks import Networks
from .planner import Planner
from .search import Found


class SearchPolicy:
    def __init__(
        self,
        config: MuZeroConfig,
        networks: Networks,
        env_step: Callable[[], int],
        mode: Mode,
        num_envs: int,
        seed: int,
    ) -> None:
        self._config, self._networks, self._env_step = config, networks, env_step
        self._explores, self._seed, self._calls = mode == "train", seed, 0
        self._moves = np.zeros(num_envs, int)
        self.planner = Planner(config.search, networks, num_envs)

    def __call__(self, step: Step) -> Decision:
        actions, games = self._networks.actions, np.arange(len(step.first))
        self._calls += 1
        self._moves = np.where(step.first, 0, self._moves + 1)
        rng = np.random.default_rng([self._seed, self._calls])
        legal = np.ones((len(games), actions.branches), bool)
        if step.legal is not None:
            legal = playable(step.legal)
        found, logits, offered = self.planner(
            torch.from_numpy(step.obs[OBSERVATION]), legal, rng, self._explores
        )

        branch = self._drawn(found, rng) if self._explores else found.action
        random = rng.random(len(games)) < self._random_share()
        if self._networks.spec.discrete:
            action = np.where(random, (rng.random(legal.shape) + legal).argmax(1), branch)
        else:
            chosen = offered[games, branch]
            action = np.where(random[:, None], rng.uniform(-1, 1, chosen.shape), chosen)
        candidates, shares = actions.target(offered, found.policy, legal)
        extras = {"candidates": candidates, "shares": shares, "value": found.value}
        extras["overruled"] = found.policy.argmax(1) != np.where(legal, logits, -np.inf).argmax(1)
        if not self._explores:
            extras |= {"visits": found.visits, "q": found.q}
        return Decision(action, extras | {Decision.SOURCE: random.astype(int)})

    def warm_up(self) -> None:
        self.planner.warm_up()

    def state(self) -> State:
        return {"calls": torch.tensor(self._calls), "moves": torch.from_numpy(self._moves)}

    def load_state(self, state: State) -> None:
        self._calls, self._moves = int(state["calls"]), state["moves"].numpy()

    def _random_share(self) -> float:
        if not self._explores:
            return 0
        seeding = self._env_step() < self._config.seed_steps
        return 1 if seeding else self._config.exploration.random_share

    def _drawn(self, found: Found, rng: np.random.Generator) -> ndarray:
        """In proportion to visits^(1 / temperature). A Gumbel search has made its own draw."""
        settings = self._config.exploration
        if self._config.search.kind == "gumbel":
            return found.action
        ends = settings.temperature, settings.final_temperature
        noise = linear(*ends, settings.period, self._env_step()) * rng.gumbel(size=found.q.shape)
        with np.errstate(divide="ignore"):
            drawn = (np.log(found.visits) + noise).argmax(1)
        return np.where(self._moves < (settings.moves or np.inf), drawn, found.action)
