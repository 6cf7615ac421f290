"""Vetting a new run before it has a folder."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..config.schema import Config
from ..runs.create import changes_to_resume, create_run, require_vacant, usual_folder
from ..runs.folder import Run, find_run, is_run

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
    if resume_if_exists:
        folder = folder or usual_folder(config)
        if is_run(folder):
            return Start(Run(folder), overrides=changes_to_resume(Run(folder), config))
    if folder is not None:
        require_vacant(folder)
    donor = None if init_from is None else find_run(init_from)

    from .saving import load_weights
    from .serialization import to_bytes
    from .trainer import Trainer

    trainer, weights = Trainer(config), None
    if donor is not None:
        trainer.start_from(load_weights(donor)[0])
        weights = to_bytes(trainer.weights())
    return Start(create_run(config, folder, weights), trainer)
