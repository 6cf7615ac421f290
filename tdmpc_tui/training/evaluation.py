"""Scoring weights. Training and `tdmpc eval` both do it here, so they get the same score."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import fmean, pstdev
from typing import TYPE_CHECKING

from ..agents.common.acceleration import Accelerator
from ..agents.common.noise import derive_seed
from ..agents.core import Decision, Player, State
from ..config.resolve import override
from ..config.schema import Config
from ..envs import Env
from ..envs.base import TaskState
from ..envs.evaluation import EvaluationEnvs
from ..envs.spaces import Spaces
from ..envs.vector import Episode
from ..errors import InputError
from .actor import Actor
from .factory import Stream, check_shapes, make_envs

if TYPE_CHECKING:
    from ..inspection.recorder import Recorder
    from .opponents import Opponent

log = logging.getLogger(__name__)

SUCCESS = "success_rate"


@dataclass(frozen=True)
class Evaluation:
    env_step: int  # of the weights
    returns: list[float]  # none if the episodes cannot be scored, as with a picture for a goal
    figures: dict[str, float] = field(default_factory=dict)  # the task's own, such as `win_rate`
    failed: int = 0  # episodes that became unstable. They are in `returns`, with what they earned

    @classmethod
    def of(cls, env_step: int, episodes: list[Episode]) -> "Evaluation":
        figures = {}
        for name in dict.fromkeys(name for episode in episodes for name in episode.figures):
            values = [each.figures[name] for each in episodes if name in each.figures]
            # An episode that failed, or that says nothing of success, did not succeed.
            figures[name] = sum(values) / len(episodes if name.endswith("_rate") else values)
        returns = [episode.total for episode in episodes if math.isfinite(episode.total)]
        return cls(env_step, returns, figures, sum(episode.failed for episode in episodes))

    def metrics(self) -> dict[str, float]:
        """Return the evaluation as the tags of a run's log."""
        figures = {"return": self.mean, "return_std": self.std, **self.figures}
        if self.failed:
            figures["failed_episodes"] = self.failed
        return {f"eval/{name}": value for name, value in figures.items()}

    @property
    def mean(self) -> float:
        return fmean(self.returns)

    @property
    def std(self) -> float:
        return pstdev(self.returns)


class Evaluator:
    """An actor, environments and randomness of its own, so evaluating never changes training."""

    def __init__(
        self,
        config: Config,
        accelerator: Accelerator,
        spaces: Spaces | None = None,
        borrow: Callable[[], Env] | None = None,
        before_opening: Callable[[], None] = lambda: None,
    ) -> None:
        """Given the `spaces` that the agent was trained on, it opens the task only to play it.

        Where no further environment can be opened, as with one robot, it plays in `borrow()`.
        """
        chosen = config.agent.POLICIES.get(config.eval.policy, {})
        self.config = override(config, {f"agent.{key}": value for key, value in chosen.items()})
        self.task_state: TaskState = {}
        self.masked = False  # whether the task that it was trained on gave an action mask
        self._trained_on, self._borrow, self._before_opening = spaces, borrow, before_opening
        self._own: list[Env] = []
        self._can_open = True
        self._goal: str | None = None
        self._opponent: Opponent | None = None
        self.spaces = spaces or self.env.spaces
        self._accelerator = accelerator
        self.actor = Actor(self.config, self.spaces.spec, self._accelerator)

    @property
    def env(self) -> Env:
        """The environment in which a single episode is played."""
        return self._envs(1)[0]

    def opponent(self) -> "Opponent":
        """Return a board game's other player, which is made on first use."""
        from .opponents import Opponent

        self._opponent = self._opponent or Opponent(self.config, self.env, self._accelerator)
        return self._opponent

    def load(self, weights: State, env_step: int, task_state: TaskState | None = None) -> None:
        """Take up weights, and the state of the task in which they were trained."""
        with check_shapes(f"The weights do not fit {self.config.task}:"):
            self.actor.load(weights, env_step)
        self.task_state = task_state or {}

    def choose_goal(self, goal: str) -> None:
        self.env.choose_goal(goal)
        self._goal = goal

    def policy(self, num_envs: int, seed: int) -> Player:
        return self.actor.policy(num_envs, derive_seed(seed, Stream.EVAL_POLICY))

    def evaluate(
        self, episodes: int, seed: int, between_steps: Callable[[], None] = lambda: None
    ) -> Evaluation:
        played: list[Episode] = []
        for _ in self.play(episodes, seed, min(episodes, self.env.parallel_trials), played):
            between_steps()
        return Evaluation.of(self.actor.env_step, played)

    def play(
        self,
        episodes: int,
        seed: int,
        num_envs: int,
        played: list[Episode],
        recorder: "Recorder | None" = None,
    ) -> Iterator[Decision]:
        """Yield each decision before it is carried out, and append to `played` as episodes end."""
        each = self._envs(num_envs)
        envs = EvaluationEnvs(
            each, derive_seed(seed, Stream.EVAL_EPISODES), episodes, self.task_state
        )
        policy = self.policy(len(each), seed)
        if envs.spec.two_players:
            policy = self.opponent().match(policy, each, derive_seed(seed, Stream.OPPONENT))
        step = envs.step()
        played += envs.finished
        while envs.remaining:
            decision = policy(step)
            if recorder:
                recorder.decided(step, decision, self.actor.policy_for(1))
            yield decision
            step = envs.step(decision.action)
            if recorder:
                recorder.stepped(step)
            played += envs.finished

    def close(self) -> None:
        while self._own:
            self._own.pop().close()

    def _envs(self, count: int) -> list[Env]:
        """Return `count` environments, or as many as can be open at once."""
        while self._can_open and len(self._own) < count:
            try:
                self._own.append(self.open_env())
            except InputError as error:
                if not (self._own or self._borrow):
                    raise
                log.info("Evaluating in the environments that are already open. %s", error)
                self._can_open = False
        if not self._own and self._borrow:
            return [self._borrow()]
        return self._own[:count]

    def open_env(self) -> Env:
        """Make a further environment, and check that the agent can act in it."""
        self._before_opening()
        (env,) = make_envs(self.config, 1)
        if self._trained_on and (fault := self._trained_on.difference(env.spaces)):
            env.close()
            raise InputError(f"The agent cannot act in {self.config.task}: {fault}.")
        if self._goal is not None:
            env.choose_goal(self._goal)
        return env
