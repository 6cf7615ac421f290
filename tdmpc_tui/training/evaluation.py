"""Scoring weights. Training and `tdmpc eval` both do it here, so they get the same score."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from statistics import fmean, pstdev
from typing import TYPE_CHECKING

import numpy as np

from ..agents.common.acceleration import Accelerator
from ..agents.common.noise import derive_seed
from ..agents.core import Decision, Policy, State, Step
from ..config.resolve import override
from ..config.schema import Config
from ..envs import Env
from ..envs.vector import Episode, VectorEnv
from .actor import Actor
from .factory import Stream, check_shapes, make_envs

if TYPE_CHECKING:
    from .opponents import Opponent


@dataclass(frozen=True)
class Evaluation:
    env_step: int  # of the weights
    returns: list[float]  # none if the episodes cannot be scored, as with a picture for a goal
    figures: dict[str, float] = field(default_factory=dict)  # the task's own, such as `win_rate`

    @classmethod
    def of(cls, env_step: int, episodes: list[Episode]) -> "Evaluation":
        names = dict.fromkeys(name for episode in episodes for name in episode.figures)
        figures = {
            name: fmean(each.figures[name] for each in episodes if name in each.figures)
            for name in names
        }
        return cls(env_step, [total for _, total, *_ in episodes if math.isfinite(total)], figures)

    @property
    def mean(self) -> float:
        return fmean(self.returns)

    @property
    def std(self) -> float:
        return pstdev(self.returns)


class Evaluator:
    """An agent, environments and randomness of its own: evaluating never changes training."""

    def __init__(self, config: Config, accelerator: Accelerator) -> None:
        chosen = config.agent.POLICIES.get(config.eval.policy, {})
        self.config = override(config, {f"agent.{key}": value for key, value in chosen.items()})
        self.envs: list[Env] = make_envs(config, 1)
        # A few episodes never repay compiling.
        self._accelerator = replace(accelerator, compile=False)
        self.actor = Actor(self.config, self.envs[0].spec, self._accelerator)
        self._goal: str | None = None
        self._opponent: Opponent | None = None

    def opponent(self) -> "Opponent":
        """In a board game. It is made on first use, since a policy that only acts needs none."""
        from .opponents import Opponent

        self._opponent = self._opponent or Opponent(self.config, self.envs[0], self._accelerator)
        return self._opponent

    def load(self, weights: State, env_step: int) -> None:
        with check_shapes(f"The weights do not fit {self.config.task}:"):
            self.actor.load(weights, env_step)

    def choose_goal(self, goal: str) -> None:
        self.envs[0].choose_goal(goal)
        self._goal = goal

    def policy(self, num_envs: int, seed: int) -> Policy:
        return self.actor.policy(num_envs, derive_seed(seed, Stream.EVAL_POLICY))

    def evaluate(
        self, episodes: int, seed: int, between_steps: Callable[[], None] = lambda: None
    ) -> Evaluation:
        played: list[Episode] = []
        for _ in self.play(episodes, seed, min(episodes, self.envs[0].parallel_trials), played):
            between_steps()
        return Evaluation.of(self.actor.env_step, played)

    def play(
        self, episodes: int, seed: int, num_envs: int, played: list[Episode]
    ) -> Iterator[Decision]:
        """Yield each decision before it is carried out, and append to `played` as episodes end.

        Every environment plays a fixed number of episodes, so that short ones are not favoured.
        """
        for env in make_envs(self.config, num_envs - len(self.envs)):
            self.envs.append(env)
            if self._goal is not None:
                env.choose_goal(self._goal)
        envs = VectorEnv(self.envs[:num_envs], derive_seed(seed, Stream.EVAL_EPISODES), trials=True)
        policy: Callable[[Step], Decision] = self.policy(num_envs, seed)
        if envs.spec.two_players:
            policy = self.opponent().match(policy, envs.envs, derive_seed(seed, Stream.OPPONENT))
        remaining = np.bincount(np.arange(episodes) % num_envs)
        step = envs.step()
        while remaining.any():
            decision = policy(step)
            yield decision
            step = envs.step(decision.action, only=(remaining > 0).tolist())
            for episode in envs.finished:
                remaining[episode.env] -= 1
                played.append(episode)

    def close(self) -> None:
        for env in self.envs:
            env.close()
