"""The training loop, for every agent."""

import contextlib
import logging

from ..formatting import score
from ..runs.checkpoints import Manifest
from ..runs.supervisor import Interrupted, Supervisor
from .metrics_logger import MetricsLogger
from .progress import Clock, Progress
from .saving import Saver
from .serialization import from_bytes
from .trainer import Trainer
from .video import Shot, record_video

log = logging.getLogger(__name__)


class Loop:
    """It can be stopped before any update or step. Resumed, it does what it would have done."""

    def __init__(self, trainer: Trainer, supervisor: Supervisor, clock: Clock) -> None:
        self._trainer, self._supervisor, self._clock = trainer, supervisor, clock
        self._config, self._status, self._run = trainer.config, supervisor.status, supervisor.run
        self._saver = Saver(self._run, self._config.checkpoint.keep, trainer.agent.replay)
        self._done_at = dict.fromkeys(("log", "eval", "video", "checkpoint"), 0)
        self._log_lengths: dict[str, int] = {}
        self._unsaved = False

    def restore(self) -> None:
        """Pick up from the newest checkpoint, or else from the start."""
        status, trainer = self._status, self._trainer
        seconds, status.eval_return = 0.0, None
        if loaded := self._saver.load():
            manifest, weights, tensors = loaded
            trainer.load_state(manifest.loop["trainer"], weights, tensors)
            self._done_at, self._log_lengths = manifest.loop["done_at"], manifest.logs
            seconds, status.eval_return = manifest.loop["seconds"], manifest.loop["eval_return"]
        elif self._run.initial_weights.exists():
            trainer.start_from(from_bytes(self._run.initial_weights.read_bytes()))
        self._clock.add(seconds)
        status.env_step, status.seconds = trainer.envs.env_step, seconds

    def run(self) -> None:
        """Train to the end, or save and raise `Interrupted`."""
        self._logger = MetricsLogger(self._run, self._log_lengths, self._status.env_step)
        self._progress = Progress(self._status, self._clock, self._trainer.updates)
        with contextlib.closing(self._logger):
            try:
                self._train()
            except Interrupted:
                if self._unsaved:
                    self._save()
                raise

    def _train(self) -> None:
        trainer, config = self._trainer, self._config
        while True:
            if self._due("log", config.log.every):
                self._log()
            if self._due("eval", config.eval.every):
                self._evaluate()
            if self._due("video", config.video.every):
                self._record_video()
            if self._due("checkpoint", config.checkpoint.every):
                self._save()
            if self._is_over():
                break
            for _ in range(trainer.agent.updates_due()):
                self._supervisor.check()
                trainer.update()
                self._unsaved = True
            self._supervisor.check()
            self._step()
        if self._done_at["eval"] != self._status.env_step:
            self._evaluate()
        if self._unsaved:
            self._save()

    def _step(self) -> None:
        episodes, self._unsaved = self._trainer.step(), True
        self._status.env_step = self._trainer.envs.env_step
        self._status.seconds = self._clock.seconds()
        for episode in episodes:
            self._write(episode)
        if episodes:
            self._progress.episodes_ended(episodes)

    def _due(self, chore: str, every: int) -> bool:
        return every > 0 and self._status.env_step // every > self._done_at[chore] // every

    def _is_over(self) -> bool:
        config, status = self._config, self._status
        if config.episodes is not None and self._trainer.envs.episodes >= config.episodes:
            return True
        if config.target_return is not None and status.eval_return is not None:
            return status.eval_return >= config.target_return or status.env_step >= config.steps
        return status.env_step >= config.steps

    def _log(self) -> None:
        trainer = self._trainer
        dropped = {"train/dropped_episodes": trainer.envs.dropped} if trainer.envs.dropped else {}
        self._write(trainer.losses() | self._progress.measure(trainer.updates) | dropped)
        trainer.agent.reset_metrics()
        self._done_at["log"] = self._status.env_step

    def _evaluate(self) -> None:
        config, status, supervisor = self._config, self._status, self._supervisor
        with supervisor.phase("evaluating"), self._clock.paused():
            evaluator = self._trainer.evaluator()
            result = evaluator.evaluate(config.eval.episodes, config.seed, supervisor.check)
        figures = {"return": result.mean, "return_std": result.std, **result.figures}
        self._write({f"eval/{name}": value for name, value in figures.items()})
        log.info("step %s  eval return %s", f"{status.env_step:,}", score(result.mean, result.std))
        self._done_at["eval"], status.eval_return = status.env_step, result.mean
        self._save(eval_return=result.mean)  # so that the best weights are always kept

    def _record_video(self) -> None:
        path, supervisor = self._run.videos / f"step-{self._status.env_step}.mp4", self._supervisor
        with supervisor.phase("evaluating"), self._clock.paused():
            record_video(
                self._trainer.evaluator(), path, Shot(), 1, self._config.seed, supervisor.check
            )
        self._done_at["video"], self._unsaved = self._status.env_step, True

    def _save(self, eval_return: float | None = None) -> None:
        status = self._status
        with self._supervisor.phase("saving"):
            weights, (values, tensors) = self._trainer.weights(), self._trainer.state()
            self._done_at["checkpoint"], status.seconds = status.env_step, self._clock.seconds()
            loop = {"trainer": values, "done_at": self._done_at, "seconds": status.seconds}
            manifest = Manifest(
                env_step=status.env_step,
                eval_return=eval_return,
                logs=self._logger.sync(),
                loop=loop | {"eval_return": status.eval_return},
            )
            self._saver.save(manifest, weights, tensors)
        self._unsaved = False

    def _write(self, metrics: dict[str, float]) -> None:
        self._logger.write(self._status.env_step, self._clock.seconds(), metrics)
