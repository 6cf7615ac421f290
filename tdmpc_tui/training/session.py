"""One process's turn at a run: claim the folder, train, and record how it ended.

torch is imported only once the run is claimed, so that it shows as running, and can be stopped,
from the first moment.
"""

from __future__ import annotations

import contextlib
import logging
import platform
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ..config.schema import Config
from ..errors import InputError, RunError
from ..runs.control import require_no_links
from ..runs.create import resumed_config, write_config
from ..runs.folder import Run
from ..runs.status import Status
from ..runs.supervisor import Interrupted, Supervisor
from .progress import Clock

if TYPE_CHECKING:
    from .trainer import Trainer

log = logging.getLogger(__name__)

# Given the status that training keeps current, shows it for as long as it is entered.
Display = Callable[[Status], AbstractContextManager[Any]]


def run_training(
    run: Run,
    overrides: Mapping[str, Any],
    *,
    trainer: Trainer | None = None,
    started: float | None = None,
    queued: bool = False,
    display: Display = contextlib.nullcontext,
) -> None:
    """Train a run to its end. If it is asked to stop, save and raise `Interrupted`.

    A new run brings the `trainer` that vetted it. A `queued` one starts only if it still waits.
    """
    clock = Clock(started or time.monotonic())
    with run.locked() as status:
        if queued and status.state != "queued":
            return
        require_no_links(run)
        before = status.model_copy()
        with Supervisor(run, status) as supervisor, _logging_to(run):
            try:
                config = resumed_config(run, before, overrides)
                with display(status):
                    _train(config, supervisor, trainer, clock)
                status.state = "finished"
            except Interrupted:
                status.state = "finished" if _is_done(before, status) else "stopped"
                raise
            except Exception as error:
                if isinstance(error, InputError) and status.phase == "starting" and not queued:
                    status.state, status.error = before.state, before.error
                    raise
                status.state, status.error = "failed", _report(error)
                raise RunError(status.error) from error


def _train(config: Config, supervisor: Supervisor, trainer: Trainer | None, clock: Clock) -> None:
    run, status = supervisor.run, supervisor.status
    from .loop import Loop
    from .trainer import Trainer

    with contextlib.closing(trainer or Trainer(config, status.runtime)) as trainer:
        loop = Loop(trainer, supervisor, clock)
        with supervisor.phase("starting", abandonable=True):
            loop.restore()
        write_config(run, status, config)
        status.versions = _versions()
        runtime = trainer.runtime
        log.info(
            "%s %s on %s (%s, %s, %d %s) in %s",
            f"Resuming at step {status.env_step:,}:" if status.env_step else "Training",
            *(config.task, runtime.device, runtime.hardware, runtime.precision, runtime.threads),
            *("thread" if runtime.threads == 1 else "threads", run.path),
        )
        if runtime.compile:
            log.info("Compiling, which takes about a minute the first time.")
        with supervisor.phase("compiling" if runtime.compile else "starting", abandonable=True):
            trainer.warm_up()
        status.runtime, status.phase = trainer.runtime, "training"
        loop.run()


def _is_done(before: Status, now: Status) -> bool:
    """Stopping a needless resume of a finished run leaves it finished."""
    return before.state == "finished" and (now.env_step, now.steps) == (
        before.env_step,
        before.steps,
    )


def _report(error: Exception) -> str:
    """One line for the user. An unforeseen fault also leaves its traceback in the log."""
    if isinstance(error, InputError | RunError):
        message = str(error)
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.strerror}: {error.filename or 'writing to the run folder'}."
    else:
        message = f"{type(error).__name__}: {error} (output.log has the traceback)"
        log.error("%s", "".join(traceback.format_exception(error)), extra={"log_only": True})
    log.error("Failed: %s", message, extra={"log_only": True})
    return message


@contextlib.contextmanager
def _logging_to(run: Run) -> Iterator[None]:
    package = logging.getLogger("tdmpc_tui")
    handler = logging.FileHandler(run.log_path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]  # as on a full disk
    level = package.level
    package.setLevel(logging.INFO)
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
        package.setLevel(level)
        with contextlib.suppress(OSError):
            handler.close()


def _versions() -> dict[str, str]:
    packages = ("tdmpc-tui", "torch", "numpy", "dm_control", "mujoco", "gymnasium")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
