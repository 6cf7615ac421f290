"""Vetting a new run before it has a folder."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..config.history import Origin
from ..config.resolve import with_history
from ..config.schema import Config
from ..errors import InputError
from ..formatting import printable
from ..runs.create import create_run, require_vacant, usual_folder
from ..runs.folder import Run, find_run, full_path, is_run
from ..runs.resuming import changes_to_resume, like_its_siblings

if TYPE_CHECKING:
    from .trainer import Trainer


@dataclass
class Start:
    """A run that is ready to train: a new one and its trainer, or an old one and changes."""

    run: Run
    trainer: Trainer | None = None
    overrides: dict[str, Any] = field(default_factory=dict)


def prepare(
    config: Config,
    folder: Path | None = None,
    resume_if_exists: bool = False,
    init_from: str | os.PathLike[str] | None = None,
) -> Start:
    """Find the run to go on with, or else build a new one's trainer and then make its folder."""
    if resume_if_exists:
        folder = folder or usual_folder(config)
        if is_run(folder):
            run = Run(folder)
            overrides = changes_to_resume(run, config)
            _require_same_origin(run, init_from)
            return Start(run, overrides=overrides)
        config = like_its_siblings(config, _neighbours(folder, config))
    if folder is not None:
        require_vacant(folder)
    donor = None if init_from is None else find_run(init_from)

    from .saving import load_weights
    from .serialization import to_bytes
    from .trainer import Trainer

    with contextlib.ExitStack() as undo:
        trainer, initial = Trainer(config), None
        undo.callback(trainer.close)
        if donor is not None:
            (weights, env_step), source = load_weights(donor), donor.config()
            trainer.start_from(weights)
            initial = to_bytes(trainer.weights())
            origin = Origin(
                run=printable(donor.name), preset=source.preset, task=source.task, env_step=env_step
            )
            config = with_history(config, init_from=origin)
        run = create_run(config, folder, initial)
        undo.pop_all()
    return Start(run, trainer)


def _require_same_origin(run: Run, init_from: str | os.PathLike[str] | None) -> None:
    """The other run may be gone by now, so only its name is compared."""
    origin = run.config().history.init_from
    name = None if init_from is None else printable(full_path(init_from).name)
    if name != (origin and (origin.run or name or "")):
        raise InputError(f"{run.path} holds another run: it differs in --init-from.")


def _neighbours(folder: Path, config: Config) -> list[Run]:
    """Return the runs beside a new one that have its task and budget."""
    try:
        runs = [Run(path) for path in folder.parent.iterdir() if is_run(path)]
    except OSError:
        return []
    statuses = {run: run.recorded_status() for run in runs}
    wanted = config.task, config.steps
    return [run for run, status in statuses.items() if (status.task, status.steps) == wanted]
