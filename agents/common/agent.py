"""The frame of every agent: a Model, a Policy, a ReplayBuffer and a Learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..core import Decision, Spec, State, Step
from ..settings import AgentConfig
from .acceleration import Accelerator, CompiledStep
from .metrics import EpisodeSums, MeanLosses
from .noise import Noise, derive_seed
from .normalizer import ObsNormalizer
from .replay import Columns, ReplayBuffer
from .schedules import Annealing
from .state import Component, load_state_dict, state_dict, walk


class Model(Component):
    """The networks and statistics that acting needs. They are a checkpoint's weights."""

    def __init__(self, spec: Spec, accelerator: Accelerator, normalize: bool) -> None:
        self.spec, self.accelerator = spec, accelerator
        self.normalizer = ObsNormalizer(spec, accelerator, normalize)


class Policy(Component, ABC):
    """Acts in N environments. It owns its randomness and any memory of the episode."""

    def __init__(self, noise: Noise) -> None:
        self.noise = noise

    @abstractmethod
    def __call__(self, step: Step, env_step: int) -> Decision:
        """`env_step` is how far training has come, which schedules depend on."""


class Learner(Component, ABC):
    """Trains a model from a replay buffer. It owns the optimisers and the target networks."""

    annealing: Annealing | None = None

    def __init__(self, noise: Noise, losses: Sequence[str]) -> None:
        self.noise, self.losses = noise, MeanLosses(losses, noise.device)
        self.step = CompiledStep(self._step)

    @property
    def updates(self) -> int:
        return int(self.noise.count)

    def update(self) -> None:
        self.noise.redraw()
        self.step()

    def reset_targets(self) -> None:
        """Make the target networks copies of the model, whose weights have just been loaded."""

    @abstractmethod
    def _step(self) -> None:
        """One update, in tensor operations alone. It adds to `self.losses`."""


class Setup(NamedTuple):
    """What a run decides for its agent, beside the agent's own settings."""

    num_envs: int
    seed: int
    budget: int  # env steps

    def stream(self, number: int) -> int:
        """Return an independent seed."""
        return derive_seed(self.seed, number)

    def replay_buffer(self, model: Model, capacity: int, columns: Columns) -> ReplayBuffer:
        device = model.accelerator.device
        return ReplayBuffer(model.spec, self.num_envs, capacity, columns, device, self.budget)


class Agent[M: Model, L: Learner](Component, ABC):
    """All that the training loop knows of an agent.

    A subclass is made as `Subclass(config, model, setup)`. It is saved in three parts: `weights`,
    the rows of `replay`, and the rest, which is `state`.
    """

    # Made as MODEL(config, spec, seed, accelerator) and POLICY(config, model, mode, N, seed).
    MODEL: ClassVar[Any]
    POLICY: ClassVar[Any]

    def __init__(
        self,
        config: AgentConfig,
        model: M,
        replay: ReplayBuffer,
        learner: L,
        policy: Policy,
        sums: Sequence[str] = (),
    ) -> None:
        """`sums` names the figures that `record` returns."""
        self.config, self.model, self.replay = config, model, replay
        self.learner, self.policy = learner, policy
        self.episode = EpisodeSums(sums, replay.num_envs)
        self.env_step = 0  # set by the loop
        self._losses = [node for _, node in walk(learner) if isinstance(node, MeanLosses)]

    @abstractmethod
    def record(self, step: Step, decision: Decision) -> Sequence[np.ndarray]:
        """Add a row to the replay buffer, and return [N] figures to sum over each episode."""

    def summarize(self, sums: Mapping[str, float]) -> dict[str, float]:
        """Turn an episode's sums, which include `decisions`, into its metrics."""
        return {}

    def act(self, step: Step) -> Decision:
        return self.policy(step, self.env_step)

    def observe(self, step: Step, decision: Decision | None) -> None:
        """Take in `step` and the decision that led to it, which the very first step lacks."""
        if decision is None:
            self.replay.add(step, **dict.fromkeys(self.replay.extra_columns, 0))
        else:
            self.episode.add(step.first, self.record(step, decision))
        self.model.normalizer.track(self.replay)

    def updates_due(self) -> int:
        due = self.config.updates_by(self.env_step, int(self.replay.decisions))
        return due - self.learner.updates

    def update(self) -> None:
        if self.learner.annealing:
            self.learner.annealing.advance(self.env_step)
        self.learner.update()

    def episode_metrics(self, env: int) -> dict[str, float]:
        """Return the metrics of the episode that has just ended in environment `env`."""
        return {f"train/{name}": x for name, x in self.summarize(self.episode.of(env)).items()}

    def metrics(self) -> dict[str, float]:
        """Return the mean losses since `reset_metrics`, and figures of the episodes under way."""
        metrics = {f"loss/{name}": x for each in self._losses for name, x in each.means().items()}
        if (sums := self.episode.of(slice(None)))["decisions"]:
            metrics |= {f"partial/{name}": x for name, x in self.summarize(sums).items()}
        return metrics

    def reset_metrics(self) -> None:
        for each in self._losses:
            each.reset()

    def weights(self) -> State:
        return state_dict(self.model)

    def load_weights(self, weights: State) -> None:
        load_state_dict(self.model, weights)
        self.learner.reset_targets()

    def state(self) -> State:
        return state_dict(self, without=self.model)

    def load_state(self, state: State) -> None:
        load_state_dict(self, state, without=self.model)
