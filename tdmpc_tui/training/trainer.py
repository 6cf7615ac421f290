"""An agent in its environments: what a run is, apart from its folder and its clock."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from ..agents.common.noise import derive_seed
from ..agents.common.state import join, part
from ..agents.core import Decision, State
from ..config.schema import Config
from ..envs.vector import VectorEnv
from ..errors import RunError
from ..runs.status import Runtime
from .evaluation import Evaluator
from .factory import Stream, check_shapes, make_agent, make_envs
from .runtime import activate, require_memory, resolve_runtime
from .video import Shot


class Trainer:
    """Building one checks all that a config cannot tell by itself, and writes nothing."""

    def __init__(self, config: Config, recorded: Runtime | None = None) -> None:
        self.config, self.runtime = config, resolve_runtime(config, recorded)
        self.accelerator = activate(self.runtime, config)
        count, seed = config.env.num_envs, config.seed
        self.envs = VectorEnv(make_envs(config, count), derive_seed(seed, Stream.TRAIN_EPISODES))
        self.agent = make_agent(config, self.envs.spec, self.accelerator)
        require_memory(self.agent.replay.bytes_needed(config.steps), self.accelerator.device)
        self._evaluator: Evaluator | None = None
        self._decision: Decision | None = None  # made, and not yet carried out
        self.updates = 0
        if self.envs.spec.pixels:
            self.envs.envs[0].reset(0)
        if config.eval.opponent:
            self.evaluator().opponent()
        if config.video.every:
            Shot().test(self.evaluator())

    def start_from(self, weights: State) -> None:
        with check_shapes("--init-from needs the same networks, but"):
            self.agent.load_weights(weights)

    def warm_up(self) -> None:
        self.agent.warm_up()
        self.runtime = self.runtime.model_copy(update={"compile": self.accelerator.compile})

    def update(self) -> None:
        self.agent.update()
        self.updates += 1

    def step(self) -> list[dict[str, float]]:
        """Carry out the pending decision and make the next. Returns each ended episode's metrics.

        In this order a GPU works through the updates while the simulator steps.
        """
        step = self.envs.step(self._decision.action if self._decision else None)
        self.agent.env_step = self.envs.env_step
        self.agent.observe(step, self._decision)
        episodes = [
            {"train/return": episode.total, "train/episode_length": episode.length}
            | self.agent.episode_metrics(episode.env)
            for episode in self.envs.finished
        ]
        self._decision = self.agent.act(step)
        if not np.isfinite(self._decision.action).all():
            self.losses()
            raise self._diverged("the action")
        return episodes

    def losses(self) -> dict[str, float]:
        """Return the mean losses since the agent's `reset_metrics`. It waits for the device."""
        losses = self.agent.metrics()
        for tag, value in losses.items():
            if not math.isfinite(value):
                raise self._diverged(tag)
        return losses

    def weights(self) -> State:
        """Fit to be saved or evaluated: a run that has diverged fails here."""
        self.losses()
        weights = self.agent.weights()
        for name, tensor in weights.items():
            if not tensor.isfinite().all():
                raise self._diverged(name)
        return weights

    def evaluator(self) -> Evaluator:
        """Return the evaluator, loaded with the current weights."""
        self._evaluator = self._evaluator or Evaluator(self.config, self.accelerator)
        self._evaluator.load(self.weights(), self.envs.env_step)
        return self._evaluator

    def state(self) -> tuple[dict[str, Any], State]:
        """All but the weights and the replay, as JSON values and tensors."""
        assert self._decision is not None
        counters, arrays = self.envs.state()
        decision = {"action": self._decision.action, **self._decision.extras}
        tensors = join(
            agent=self.agent.state(),
            envs=_tensors(arrays),
            decision=_tensors(decision),
        )
        return {"envs": counters, "updates": self.updates}, tensors

    def load_state(self, values: dict[str, Any], weights: State, tensors: State) -> None:
        with check_shapes("The checkpoint does not fit config.toml:"):
            self.agent.load_weights(weights)
            self.agent.load_state(part(tensors, "agent"))
        self.envs.load_state(values["envs"], _arrays(part(tensors, "envs")))
        self.agent.env_step = self.envs.env_step
        extras = _arrays(part(tensors, "decision"))
        self._decision = Decision(extras.pop("action"), extras)
        self.updates = values["updates"]

    def close(self) -> None:
        self.envs.close()
        self.agent.replay.release()
        if self._evaluator:
            self._evaluator.close()

    def _diverged(self, what: str) -> RunError:
        return RunError(
            f"Training diverged: {what} is not finite at env step {self.envs.env_step:,}. "
            "The last good checkpoint stays."
        )


def _tensors(arrays: Mapping[str, np.ndarray]) -> State:
    return {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()}


def _arrays(tensors: State) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}
