"""Taking a reading at each decision of the episodes that one environment plays."""

from dataclasses import dataclass, field
from typing import Any, cast

import torch

from ..agents.core import Decision, Step
from ..envs import Env
from ..envs.boards.notation import move_names
from .probes.probe import Probe, Situation
from .readings import OPPONENT, Reading


@dataclass
class Trajectory:
    readings: list[Reading] = field(default_factory=list)
    terminal: bool = False  # whether it had a real ending, after which no value remains


class Recorder:
    """It only reads, so the episodes are those that would have been played without it."""

    def __init__(self, probe: Probe, env: Env) -> None:
        self.probe, self._env = probe, env
        self.episodes: dict[int, Trajectory] = {}  # by number. Pop those that are done with
        self.pending: Reading | None = None  # of the decision that is yet to be carried out

    @torch.no_grad()
    def decided(self, step: Step, decision: Decision, policy: Any) -> None:
        if step.last[0]:  # no action is taken there
            return
        probe, names = self.probe, self._names(step)
        reading = Reading(self._env.elapsed, self._source(decision), decision.action[0].copy())
        reading.move = names[int(reading.action)] if names else ""
        probe.read(reading, Situation(step, decision, policy, names))
        if reading.latent is not None:
            _, reward = probe.imagine(reading.latent[None], probe.tensor(decision.action))
            reading.predicted_reward = None if reward is None else probe.in_task_units(reward)
        self.pending = reading
        self._episode().readings.append(reading)

    def stepped(self, step: Step) -> None:
        if self.pending and not step.first[0]:
            self.pending.reward = float(step.reward[0])
            self._episode().terminal = bool(step.terminal[0])
        self.pending = None

    def _episode(self) -> Trajectory:
        return self.episodes.setdefault(self._env.trial or 0, Trajectory())

    def _source(self, decision: Decision) -> str:
        env = self._env
        if env.spec.two_players and env.elapsed % 2 != cast(Any, env).side:
            return OPPONENT
        if Decision.SOURCE in decision.extras and self.probe.config.SOURCES:
            return self.probe.config.SOURCES[decision.extras[Decision.SOURCE][0]]
        return ""

    def _names(self, step: Step) -> dict[int, str]:
        spec = self._env.spec
        if spec.two_players:
            return move_names(cast(Any, self._env).state)
        actions = range(spec.action_size if spec.discrete else 0)
        return {x: str(x) for x in actions if step.legal is None or step.legal[0, x]}
