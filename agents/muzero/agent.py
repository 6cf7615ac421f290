"""MuZero, as the training loop sees it."""

import torch

from ..common.acceleration import Accelerator
from ..common.assembly import Assembly
from ..common.noise import derive_seed
from ..common.replay import RingReplay
from ..common.sums import EpisodeSums
from ..core import Decision, Mode, Spec, Step
from .config import MuZeroConfig
from .learner import Learner
from .networks import Networks
from .policy import SearchPolicy

_MEANS = ("train/search_value", "train/search_confidence", "train/overruled_ratio")


class MuZero(Assembly):
    config: MuZeroConfig
    networks: Networks
    learner: Learner

    def __init__(
        self, config: MuZeroConfig, spec: Spec, num_envs: int, seed: int, accelerator: Accelerator
    ) -> None:
        self.config = config
        self.networks = Networks(config, spec, derive_seed(seed, 0), accelerator)
        self._fields = {**self.networks.actions.fields, "value": ((), torch.float32)}
        capacity, device = config.replay.capacity, accelerator.device
        self.replay = RingReplay(spec, num_envs, capacity, self._fields, device)
        self.learner = Learner(config, self.networks, self.replay, derive_seed(seed, 1))
        self._sums = EpisodeSums(len(_MEANS), num_envs)
        self.saved = {"sums": self._sums}

    def policy(self, mode: Mode, num_envs: int, seed: int) -> SearchPolicy:
        return SearchPolicy(self.config, self.networks, lambda: self.env_step, mode, num_envs, seed)

    def observe(self, step: Step, decision: Decision | None) -> None:
        if decision is None:
            self.replay.add(step, **dict.fromkeys(self._fields, torch.tensor(0)))
        else:
            made = {"action": decision.action, **decision.extras}
            self.replay.add(step, **{name: made[name] for name in self._fields})
            self._sums.add(step, made["value"], made["shares"].max(1), made["overruled"])
        self.networks.inputs.follow(self.replay)
        self.learner.sampler.added()

    def episode_metrics(self, env: int) -> dict[str, float]:
        decisions, *sums = self._sums.of(env)
        return {tag: total / decisions for tag, total in zip(_MEANS, sums, strict=True)}
