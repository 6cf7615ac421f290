"""Evaluations made after training, kept with the run in `evaluations.jsonl`.

They stay out of `metrics.jsonl`, which a resume cuts back and whose scores reports use.
"""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from ..errors import RunError
from .files import open_to_append
from .folder import Run


class SavedEvaluation(BaseModel):
    """What `tdmpc eval --json` printed, with when and how it was asked for."""

    model_config = ConfigDict(defer_build=True)

    time: float = 0.0  # Unix time
    options: dict[str, JsonValue] = {}
    env_step: int
    returns: list[float]
    mean: float | None = None
    std: float | None = None
    success_rate: float | None = None
    failed_episodes: int = 0


def evaluations_path(run: Run) -> Path:
    return run.path / "evaluations.jsonl"


def save_evaluation(run: Run, options: Mapping[str, Any], result: Mapping[str, Any]) -> None:
    """Append one line. It needs no lock, so the run may be training."""
    line = json.dumps({"time": time.time(), "options": options, **result}, default=str)
    path = evaluations_path(run)
    try:
        with open_to_append(path) as file:
            file.write(line.encode() + b"\n")
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from None


def read_evaluations(run: Run) -> list[SavedEvaluation]:
    """Return the evaluations oldest first, without any damaged line."""
    try:
        lines = evaluations_path(run).read_bytes().splitlines()
    except OSError:
        return []
    evaluations = []
    for line in lines:
        try:
            evaluations.append(SavedEvaluation.model_validate_json(line))
        except ValidationError:
            continue
    return evaluations
