"""The training loop, for every agent.

`iterate` is its core, and needs no run folder. `Loop` adds logging, evaluation and checkpoints.
"""

import contextlib
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

from ..agents.stopping import overdue
from ..envs.errors import TaskError
from ..errors import RunError
from ..inspection.health import Health
from ..runs.checkpoints import held_out_seed
from ..runs.folder import Run
from ..runs.manifest import LoopState, Manifest, Periodic, Score, TrainerState
from ..runs.supervisor import Interrupted, Supervisor
from .callbacks import Callback, Event
from .demos.keeping import load_demos
from .metrics_logger import MetricsLogger
from .progress import Clock, Progress, score_of, stopping_metrics
from .saving import Saver
from .serialization import from_bytes
from .trainer import Trainer
from .video import Shot, record_video

log = logging.getLogger(__name__)

_SHARE_OF_EPISODES_AT_STEP_0 = 0.2
_CUT_SHORT = "Stopped at {:,} in the middle of a long search or update."


def iterate(trainer: Trainer, check: Callable[[], None] = lambda: None) -> list[dict[str, float]]:
    """Make the updates that are due, then take one step. Return each ended episode's metrics.

    `check` is called wherever the trainer's state is fit to be saved, and may raise to stop.
    """
    for _ in range(trainer.agent.updates_due()):
        check()
        trainer.update()
    check()
    return trainer.step()


def train_until(trainer: Trainer, env_step: int) -> None:
    """Train with no folder, logs or evaluation."""
    while trainer.envs.env_step < env_step:
        iterate(trainer)


class CallbackError(RunError):
    """A callback raised an exception, which is this one's cause."""


class Loop:
    """Trains a run. Stopped and resumed, it does what it would have done without the break."""

    def __init__(
        self, trainer: Trainer, supervisor: Supervisor, clock: Clock, callbacks: Sequence[Callback]
    ) -> None:
        self._trainer, self._supervisor, self._clock = trainer, supervisor, clock
        self._config, self._status, self._run = trainer.config, supervisor.status, supervisor.run
        self._callbacks = callbacks
        self._saver = Saver(self._run, self._config.checkpoint.keep, trainer.agent.replay)
        self._state = LoopState()
        self._resumed_from: Manifest | None = None
        # Each is an env step and a count of updates, since a stop can come between two updates.
        self._saved_at = (0, 0)
        self._evaluated_at: tuple[int, int] | None = None
        self._inexact: list[str] = []
        self._finish_requested = False

    def restore(self) -> int:
        """Load the newest checkpoint or the initial weights, and return the env step.

        Nothing is written, since the resume may yet be refused.
        """
        trainer = self._trainer
        load_demos(Run(self._run.location), trainer.agent)
        if loaded := self._saver.load():
            manifest, weights, tensors = loaded
            self._resumed_from, self._state = manifest, manifest.loop
            inexact = trainer.load_state(dict(manifest.loop.trainer), weights, tensors)
            self._inexact = [*self._saver.inexact, *inexact, *self._runtime_changes()]
            self._saved_at = self._position()
        elif self._run.config().history.init_from:
            trainer.start_from(from_bytes(self._run.initial_weights.read_bytes()))
        return trainer.envs.env_step

    def run(self) -> None:
        """Train to the end. If the run is stopped, or the task or a callback fails, save first."""
        trainer, status = self._trainer, self._status
        self._saver.set_aside_damaged()
        self._clock.begin(self._state.seconds, self._state.overhead)
        self._progress = Progress(status, self._clock)
        self._progress.restore(trainer.envs.env_step, self._state)
        self._health = Health(trainer.agent, self._state.experience, status)
        if self._inexact:
            log.warning("This resume is not exact. %s", reasons := " ".join(self._inexact))
            status.inexact = self._state.inexact = f"Resumed at {status.env_step:,}: {reasons}"
        with contextlib.closing(MetricsLogger(self._run, self._resumed_from)) as self._logger:
            self._warm_up()
            token = overdue.set(self._supervisor.is_overdue)
            try:
                self._notify("on_start")
                self._train()
            except (Interrupted, TaskError, CallbackError):
                if self._supervisor.cut_short:
                    status.inexact = self._state.inexact = _CUT_SHORT.format(status.env_step)
                if self._position() != self._saved_at:
                    self._save()
                raise
            finally:
                overdue.reset(token)
                self._notify("on_end")

    def _runtime_changes(self) -> list[str]:
        """Another device, thread count, precision or compiler rounds differently."""
        before, now = self._status.runtime, self._trainer.runtime
        keys = ("hardware", "threads", "precision", "compile") if before else ()
        changed = [key for key in keys if getattr(before, key) != getattr(now, key)]
        return [f"Its runtime differs in {', '.join(changed)}."] if changed else []

    def _warm_up(self) -> None:
        compiling = self._trainer.runtime.compile
        with (
            self._supervisor.phase("compiling" if compiling else "starting", abandonable=True),
            self._clock.counting("compile" if compiling else "startup"),
        ):
            self._trainer.warm_up()
        self._status.runtime, self._status.phase = self._trainer.runtime, "training"
        self._progress.begin(self._trainer.updates)

    def _train(self) -> None:
        trainer, status, check = self._trainer, self._status, self._supervisor.check
        if self._config.eval.every and not self._resumed_from:
            self._evaluate_untrained()
        next_due = self._do_periodic()
        while not self._is_over():
            episodes = iterate(trainer, check)
            status.env_step, status.seconds = trainer.envs.env_step, self._clock.seconds()
            if episodes:
                self._progress.episodes_ended(episodes)
                self._write("on_episode", *episodes)
            if status.env_step >= next_due:
                next_due = self._do_periodic()
        lucky = self._reaches_target(self._state.score) and not self._state.held_out_score
        if self._state.done_at["eval"] != status.env_step or lucky:
            self._evaluate()

    def _do_periodic(self) -> float:
        """Do whatever has come due, and return the env step at which something next will."""
        config, done_at = self._config, self._state.done_at
        periodic: list[tuple[Periodic, int, Callable[[], None]]] = [
            ("log", config.log.every, self._log),
            ("eval", config.eval.every, self._evaluate),
            ("video", config.video.every, self._record_video),
            ("checkpoint", config.checkpoint.every, self._save),
        ]
        soonest = math.inf
        for name, every, do in periodic:
            if every:
                if self._status.env_step // every > done_at[name] // every:
                    do()
                soonest = min(soonest, (done_at[name] // every + 1) * every)
        return soonest

    def _is_over(self) -> bool:
        config, envs = self._config, self._trainer.envs
        return (
            envs.env_step >= config.steps
            or (self._finish_requested and envs.env_step > 0)
            or (config.episodes is not None and envs.episodes >= config.episodes)
            or self._reaches_target(self._state.score)
        )

    def _reaches_target(self, score: Score | None) -> bool:
        target = self._config.target_return
        return target is not None and score is not None and score.mean_return >= target

    def _log(self) -> None:
        trainer = self._trainer
        metrics = trainer.metrics() | self._health.check() | self._progress.measure(trainer.updates)
        trainer.agent.reset_metrics()
        self._state.done_at["log"] = self._status.env_step
        self._write(None, metrics)

    def _evaluate_untrained(self) -> None:
        """Give the curve its first point. It is no score: it picks no best and ends no run."""
        usual, one_round = self._config.eval.episodes, self._trainer.envs.envs[0].distinct_trials
        few = max(math.ceil(_SHARE_OF_EPISODES_AT_STEP_0 * usual), one_round)
        metrics = self._play(min(few, usual), self._config.seed)
        self._write("on_evaluation", metrics | self._progress.startup_metrics())

    def _evaluate(self) -> None:
        config, state = self._config, self._state
        metrics = self._play(config.eval.episodes, config.seed)
        score, held_out = score_of(metrics), None
        if self._reaches_target(score):
            # The first evaluation to pass a target is likely a lucky one, so it is not reported.
            metrics = self._play(config.eval.episodes, held_out_seed(config.seed))
            metrics, held_out = metrics | stopping_metrics(score), score_of(metrics)
        state.score, state.held_out_score = score, held_out
        state.done_at["eval"], self._evaluated_at = self._status.env_step, self._position()
        self._progress.evaluated(held_out or score)
        self._write("on_evaluation", metrics | self._progress.startup_metrics())
        self._save()  # so that the best weights are always kept

    def _play(self, episodes: int, seed: int) -> dict[str, float]:
        with self._supervisor.phase("evaluating"), self._clock.paused():
            evaluator = self._trainer.evaluator()
            return evaluator.evaluate(episodes, seed, self._supervisor.check).metrics()

    def _record_video(self) -> None:
        path, supervisor = self._run.videos / f"step-{self._status.env_step}.mp4", self._supervisor
        with supervisor.phase("evaluating"), self._clock.paused():
            record_video(
                self._trainer.evaluator(), path, Shot(), 1, self._config.seed, supervisor.check
            )
        self._state.done_at["video"] = self._status.env_step

    def _save(self) -> None:
        status, state = self._status, self._state
        with self._supervisor.phase("saving"), self._clock.counting("saving"):
            weights, (values, tensors) = self._trainer.weights(), self._trainer.state()
            state.trainer = cast("TrainerState", values)
            state.done_at["checkpoint"], state.seconds = status.env_step, self._clock.seconds()
            manifest = Manifest(
                env_step=status.env_step,
                score=state.score if self._evaluated_at == self._position() else None,
                logs=self._logger.sync(),
                loop=state,
            )
            path = self._saver.save(manifest, weights, tensors)
        self._saved_at = self._position()
        self._progress.saved()
        self._supervisor.beat()
        self._notify("on_checkpoint", checkpoint=path)

    def _position(self) -> tuple[int, int]:
        return self._trainer.envs.env_step, self._trainer.updates

    def _write(self, hook: str | None, *lines: Mapping[str, float]) -> None:
        """Log all the lines before any callback is told, so that its failure loses none."""
        for metrics in lines:
            self._logger.write(self._status.env_step, self._clock.seconds(), metrics)
        for metrics in lines:
            self._notify("on_log", metrics)
            if hook:
                self._notify(hook, metrics)

    def _notify(
        self, hook: str, metrics: Mapping[str, float] | None = None, checkpoint: Path | None = None
    ) -> None:
        for callback in self._callbacks:
            run, now = Run(self._run.location), (self._status.env_step, self._clock.seconds())
            event = Event(run, self._config, *now, self._finish, dict(metrics or {}), checkpoint)
            try:
                getattr(callback, hook)(event)
            except (Exception, SystemExit) as error:
                name = f"{type(callback).__name__}.{hook}"
                raise CallbackError(f"The callback {name} raised {error!r}.") from error

    def _finish(self) -> None:
        self._finish_requested = True
