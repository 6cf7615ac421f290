"""One process's turn at a run: lock the folder, train, and record how it ended.

torch is imported only once the run is locked, so that it shows as running, and can be stopped,
from the first moment. A resume that is refused leaves every file as it was.
"""

from __future__ import annotations

import contextlib
import logging
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from ..config.schema import Config
from ..errors import InputError, RunError
from ..installation import versions
from ..runs.create import write_config
from ..runs.folder import LockedRun, Run
from ..runs.resuming import is_complete, require_resumable, resumed_config, with_change_recorded
from ..runs.status import Runtime, Status
from ..runs.supervisor import Interrupted, Supervisor
from .callbacks import Callback
from .progress import Clock
from .starting import Start, build_trainer

log = logging.getLogger(__name__)

_NO_UPDATES = "This run will learn nothing: it ends within its %s random steps (agent.seed_steps)."

# Given the status that training keeps current, shows it for as long as it is entered.
Display = Callable[[Status], AbstractContextManager[Any]]


def run_training(
    start: Start,
    *,
    started: float | None = None,
    queued: bool = False,
    display: Display | None = None,
    callbacks: Sequence[Callback] = (),
) -> None:
    """Train a run to its end. If it is asked to stop, save and raise `Interrupted`.

    A `queued` run starts only if it still waits. `start.run` follows the folder if that is moved.
    """
    clock = Clock(started or time.monotonic())
    with start.run.locked() as (run, status):
        if queued and status.state != "queued":
            return
        try:
            _Session(run, status, start, clock, callbacks).run(
                queued, display or contextlib.nullcontext
            )
        finally:
            if not run.is_gone():
                start.run = Run(run.location)


class _Session:
    def __init__(
        self,
        run: LockedRun,
        status: Status,
        start: Start,
        clock: Clock,
        callbacks: Sequence[Callback],
    ) -> None:
        self._run, self._status, self._before = run, status, status.model_copy()
        self._start, self._clock, self._callbacks = start, clock, callbacks
        self._supervisor = Supervisor(run, status)
        self._cleanup = ExitStack()

    def run(self, queued: bool, display: Display) -> None:
        status, supervisor = self._status, self._supervisor
        with supervisor, self._cleanup:
            package = logging.getLogger("tdmpc_tui")
            self._cleanup.callback(package.setLevel, package.level)
            package.setLevel(logging.INFO)
            try:
                with display(status):
                    self._train()
                status.state = "finished"
            except Interrupted:
                if queued:
                    self._accept()
                status.state = "finished" if self._was_done() else "stopped"
                raise
            except (Exception, SystemExit) as error:
                if supervisor.accepted or queued or self._start.is_new:
                    self._accept()
                    status.state, status.error = "failed", self._report(error)
                    raise RunError(status.error) from error
                if isinstance(error, InputError | RunError):
                    raise
                raise RunError(self._explain(error)) from error

    def _train(self) -> None:
        run, status, supervisor = self._run, self._status, self._supervisor
        config = resumed_config(run, self._before, self._start.overrides)
        if is_complete(run, self._before, config):
            return
        require_resumable(run, self._before)
        from .loop import Loop

        with supervisor.phase("starting", abandonable=True):
            trainer = self._start.trainer or build_trainer(config, status.runtime)
        with contextlib.closing(trainer):
            loop = Loop(trainer, supervisor, self._clock, self._callbacks)
            with supervisor.phase("starting", abandonable=True):
                env_step = loop.restore()
            write_config(run, status, with_change_recorded(run.config(), config, env_step))
            self._accept()
            status.versions, status.has_saved = versions(), env_step > 0
            log.info("%s in %s", _opening(config, trainer.runtime, env_step), run.location)
            if config.steps <= config.agent.seed_steps:
                log.warning(_NO_UPDATES, f"{config.agent.seed_steps:,}")
            loop.run()

    def _accept(self) -> None:
        """From here on, the status and the log record whatever happens."""
        if not self._supervisor.accepted:
            self._supervisor.accepted = True
            with contextlib.suppress(OSError, RunError):  # the run's own writes report the fault
                self._cleanup.enter_context(_logging_to(self._run))

    def _was_done(self) -> bool:
        """Stopping a needless resume of a finished run leaves it finished."""
        before, now = self._before, self._status
        unchanged = (now.env_step, now.steps) == (before.env_step, before.steps)
        return before.state == "finished" and unchanged

    def _report(self, error: BaseException) -> str:
        """Return one line for the user, and leave any traceback in the log."""
        if self._run.is_gone():
            return str(self._run.gone_error())
        message = self._explain(error)
        fault = error.__cause__ if isinstance(error, InputError | RunError) else error
        if fault is not None:
            log.error("%s", "".join(traceback.format_exception(fault)).rstrip())
            message += " (output.log has the traceback)" * ("output.log" not in message)
        log.error("Failed: %s", message)
        return message

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, InputError | RunError):
            message = str(error)
        elif isinstance(error, OSError) and error.strerror:
            message = f"{error.strerror}: {error.filename or 'writing to the run folder'}."
        else:
            message = f"{type(error).__name__}: {error}"
        return message.replace(str(self._run.path), str(self._run.location))


def _opening(config: Config, runtime: Runtime, env_step: int) -> str:
    verb = f"Resuming at step {env_step:,}:" if env_step else "Training"
    threads = f"{runtime.threads} thread{'s' * (runtime.threads != 1)}"
    means = f"{runtime.device} ({runtime.hardware}, {runtime.precision}, {threads})"
    return f"{verb} {config.task} on {means}"


@contextlib.contextmanager
def _logging_to(run: Run) -> Iterator[None]:
    package = logging.getLogger("tdmpc_tui")
    handler = logging.FileHandler(run.log_path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]  # as on a full disk
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
        with contextlib.suppress(OSError):
            handler.close()
