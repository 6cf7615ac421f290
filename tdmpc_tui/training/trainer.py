"""An agent in its environments: the state of a run, with no folder and no clock."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from ..agents.common.noise import derive_seed
from ..agents.common.state import join, part
from ..agents.core import Decision, State
from ..config.schema import Config
from ..envs import Env
from ..envs.spaces import Spaces
from ..envs.training import TrainingEnvs
from ..envs.vector import Episode
from ..errors import InputError, RunError
from ..runs.status import Runtime
from .compiler import warm_up
from .evaluation import SUCCESS, Evaluator
from .factory import Stream, check_shapes, make_agent, make_envs
from .runtime import activate, resolve_runtime
from .video import Shot


class Trainer:
    """Building one checks that the agent and the task work together, and writes nothing."""

    def __init__(self, config: Config, recorded: Runtime | None = None) -> None:
        self.config, self.runtime = config, resolve_runtime(config, recorded)
        self.accelerator = activate(self.runtime, config)
        self._evaluator: Evaluator | None = None
        self._decision: Decision | None = None  # made, and not yet carried out
        self._reports_success = False
        self.updates = 0
        with contextlib.ExitStack() as on_failure:
            self.envs = TrainingEnvs(
                _open_envs(config, on_failure), derive_seed(config.seed, Stream.TRAIN_EPISODES)
            )
            self.spaces = self.envs.envs[0].spaces
            self.agent = make_agent(config, self.envs.spec, self.accelerator)
            on_failure.callback(lambda: self._evaluator.close() if self._evaluator else None)
            if config.env.observation == "pixels":
                self.envs.envs[0].reset(0)
            if config.eval.opponent:
                self.evaluator().opponent()
            if config.video.every:
                Shot().test(self.evaluator())
            on_failure.pop_all()

    def start_from(self, weights: State) -> None:
        with check_shapes("--init-from needs the same networks, but"):
            self.agent.load_weights(weights)

    @torch.enable_grad()  # the task or the caller may have turned it off
    def warm_up(self) -> None:
        compiled = warm_up(self.agent, self.runtime.compile)
        self.runtime = self.runtime.model_copy(update={"compile": compiled})

    @torch.enable_grad()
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
        episodes = [self._episode_metrics(episode) for episode in self.envs.finished]
        self._decision = self.agent.act(step)
        if not np.isfinite(self._decision.action).all():
            self.losses()
            raise self._diverged("the action")
        return episodes

    def metrics(self) -> dict[str, float]:
        """Return the losses, and whatever else belongs in a periodic line of the log."""
        metrics = self.losses()
        if self.envs.dropped:
            metrics = metrics | {"train/dropped_episodes": self.envs.dropped}
        if not self.envs.episodes:
            metrics = metrics | {"partial/return": self.envs.partial_return()}
        return metrics

    def losses(self) -> dict[str, float]:
        """Return the mean losses since the agent's `reset_metrics`. It waits for the device."""
        losses = self.agent.metrics()
        for tag, value in losses.items():
            if not math.isfinite(value):
                raise self._diverged(tag)
        return losses

    def weights(self) -> State:
        """Return the weights to save or evaluate. A run that has diverged fails here."""
        self.losses()
        weights = self.agent.weights()
        for name, tensor in weights.items():
            if not tensor.isfinite().all():
                raise self._diverged(name)
        return weights

    def evaluator(self) -> Evaluator:
        """Return the evaluator, loaded with the current weights."""
        self._evaluator = self._evaluator or Evaluator(
            self.config, self.accelerator, self.spaces, borrow=self.envs.lend
        )
        self._evaluator.load(self.weights(), self.envs.env_step, self.envs.task_state())
        return self._evaluator

    def state(self) -> tuple[dict[str, Any], State]:
        """Return all but the weights and the replay, as JSON values and tensors."""
        assert self._decision is not None
        counters, arrays = self.envs.state()
        decision = {"action": self._decision.action, **self._decision.extras}
        tensors = join(
            agent=self.agent.state(),
            envs=_tensors(arrays),
            decision=_tensors(decision),
        )
        values = {"envs": counters, "updates": self.updates, "success": self._reports_success}
        values["masked"] = any(env.legal() is not None for env in self.envs.envs)
        return values | {"spaces": self.spaces.json, "task_state": self.envs.task_state()}, tensors

    def load_state(self, values: dict[str, Any], weights: State, tensors: State) -> list[str]:
        """Restore a `state`. Return a sentence for each way in which the resume is not exact."""
        if "spaces" in values:
            self._require_same_spaces(Spaces.from_json(values["spaces"]))
        with check_shapes("The checkpoint does not fit config.toml:"):
            self.agent.load_weights(weights)
            self.agent.load_state(part(tensors, "agent"))
        inexact = self.envs.load_state(values["envs"], _arrays(part(tensors, "envs")))
        self.agent.env_step = self.envs.env_step
        extras = _arrays(part(tensors, "decision"))
        self._decision = Decision(extras.pop("action"), extras)
        self.updates, self._reports_success = values["updates"], values.get("success", False)
        return inexact

    def close(self) -> None:
        self.envs.close()
        self.agent.replay.release()
        if self._evaluator:
            self._evaluator.close()

    def _episode_metrics(self, episode: Episode) -> dict[str, float]:
        metrics = {"train/return": episode.total, "train/episode_length": episode.length}
        # Some tasks mention success only when there is one.
        self._reports_success |= SUCCESS in episode.figures
        if self._reports_success:
            metrics[f"train/{SUCCESS}"] = episode.figures.get(SUCCESS, 0.0)
        metrics |= {f"train/{k}": x for k, x in episode.figures.items() if k.startswith("info/")}
        return metrics | self.agent.episode_metrics(episode.env)

    def _require_same_spaces(self, recorded: Spaces) -> None:
        fault = recorded.difference(self.spaces)
        if fault or recorded.action != self.spaces.action:
            raise InputError(
                f"{self.config.task} has changed since the run began: "
                f"{fault or 'its actions have another range'}."
            )

    def _diverged(self, what: str) -> RunError:
        return RunError(
            f"Training diverged: {what} is not finite at env step {self.envs.env_step:,}. "
            "The last good checkpoint stays."
        )


def _open_envs(config: Config, on_failure: contextlib.ExitStack) -> list[Env]:
    envs: list[Env] = []
    while len(envs) < config.env.num_envs:
        try:
            envs += make_envs(config, 1)
        except InputError as error:
            if not envs:
                raise
            raise InputError(
                f"{str(error).rstrip('.')}. That was environment {len(envs) + 1} of "
                f"{config.env.num_envs}. If no more can be open, set env.num_envs={len(envs)}."
            ) from error
        on_failure.callback(envs[-1].close)
    return envs


def _tensors(arrays: Mapping[str, np.ndarray]) -> State:
    return {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()}


def _arrays(tensors: State) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}
