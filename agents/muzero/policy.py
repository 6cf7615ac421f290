"""Acting: search, then choose."""

import numpy as np
import torch
from numpy import ndarray

from ..common.agent import Policy
from ..common.noise import Noise
from ..common.schedules import linear
from ..core import Decision, Mode, Step
from .actions import playable
from .config import MuZeroConfig
from .model import MuZeroModel
from .planner import Planner
from .search import SearchOutput


class SearchPolicy(Policy):
    def __init__(
        self, config: MuZeroConfig, model: MuZeroModel, mode: Mode, num_envs: int, seed: int
    ) -> None:
        super().__init__(Noise(seed, torch.device("cpu")))
        self._config, self._model, self._explores = config, model, mode == "train"
        self._moves = np.zeros(num_envs, int)
        search = config.search
        if not self._explores and search.eval_simulations > search.simulations:
            search = search.model_copy(update={"simulations": search.eval_simulations})
        self.planner = Planner(search, model, num_envs)

    def __call__(self, step: Step, env_step: int) -> Decision:
        actions, games = self._model.actions, np.arange(len(step.first))
        self._moves[:] = np.where(step.first, 0, self._moves + 1)
        self.noise.redraw()
        rng = self.noise.host_generator()
        legal = np.ones((len(games), actions.branches), bool)
        if step.legal is not None:
            legal = playable(step.legal)
        output, logits, offered = self.planner(step.obs, legal, rng, self._explores)

        branch = self._sample(output, rng, env_step) if self._explores else output.action
        random = rng.random(len(games)) < self._random_share(env_step)
        if self._model.spec.discrete:
            action = np.where(random, (rng.random(legal.shape) + legal).argmax(1), branch)
        else:
            chosen = offered[games, branch]
            action = np.where(random[:, None], rng.uniform(-1, 1, chosen.shape), chosen)
        candidates, action_weights = actions.target(offered, output.policy, legal)
        extras = {"candidates": candidates, "action_weights": action_weights, "value": output.value}
        extras["overruled"] = output.policy.argmax(1) != np.where(legal, logits, -np.inf).argmax(1)
        if not self._explores:
            extras |= {"visits": output.visits, "q": output.q}
        return Decision(action, extras | {Decision.SOURCE: random.astype(int)})

    def _random_share(self, env_step: int) -> float:
        if not self._explores:
            return 0
        seeding = env_step < self._config.seed_steps
        return 1 if seeding else self._config.exploration.random_share

    def _sample(self, output: SearchOutput, rng: np.random.Generator, env_step: int) -> ndarray:
        """Draw in proportion to visits^(1 / temperature). A Gumbel search has drawn already."""
        settings = self._config.exploration
        if self._config.search.kind == "gumbel":
            return output.action
        ends = settings.temperature, settings.final_temperature
        noise = linear(*ends, settings.period, env_step) * rng.gumbel(size=output.q.shape)
        with np.errstate(divide="ignore"):
            drawn = (np.log(output.visits) + noise).argmax(1)
        return np.where(self._moves < (settings.moves or np.inf), drawn, output.action)
