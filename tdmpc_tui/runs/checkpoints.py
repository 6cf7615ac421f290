"""A run's checkpoints as files: which there are, whether they are whole, and which to keep.

checkpoints/step-20000/   manifest.json, weights.safetensors, learner.safetensors
checkpoints/replay/       rows-0-1250.safetensors, ...: written once, shared by checkpoints
"""

import json
import re
import shutil
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from ..agents.settings import parse_steps
from ..errors import InputError, RunError
from .files import sync_folder, write_synced
from .folder import Run

MANIFEST, WEIGHTS, LEARNER = "manifest.json", "weights.safetensors", "learner.safetensors"
_NAME = re.compile(r"step-(\d+)(?:\.(\d+))?")  # a later save at the same step gets .1, .2, ...
_DRAFT = ".saving"


class DamagedError(RunError):
    """A saved file is missing, or is not what was written."""


class Chunk(BaseModel):
    """Replay rows from `start` up to `end`."""

    model_config = ConfigDict(defer_build=True)

    start: int
    end: int
    crc: int

    def path(self, run: Run) -> Path:
        return run.replay / f"rows-{self.start}-{self.end}.safetensors"


class Manifest(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="constants")

    env_step: int
    eval_return: float | None = None  # of exactly these weights
    crcs: dict[str, int] = {}
    replay: list[Chunk] = []
    logs: dict[str, int] = {}  # the length of each log file, which a resume cuts it back to
    loop: dict[str, Any] = {}


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    env_step: int
    revision: int

    @cached_property
    def manifest(self) -> Manifest:
        path = self.path / MANIFEST
        try:
            content = json.loads(path.read_bytes())
            if content.pop("crc") == _table_crc(content):
                return Manifest.model_validate(content)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            pass
        raise DamagedError(f"{path} is damaged.")

    @property
    def eval_return(self) -> float | None:
        try:
            return self.manifest.eval_return
        except DamagedError:
            return None

    def read(self, name: str) -> bytes:
        return read_checked(self.path / name, self.manifest.crcs.get(name))


def read_checked(path: Path, crc: int | None) -> bytes:
    if not path.is_file():
        raise DamagedError(f"{path} is missing.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise RunError(f"Cannot read {path}: {error.strerror}.") from None
    if zlib.crc32(content) != crc:
        raise DamagedError(f"{path} is damaged.")
    return content


def list_checkpoints(run: Run) -> list[Checkpoint]:
    """Newest first."""
    names = [(path, _NAME.fullmatch(path.name)) for path in run.checkpoints.glob("step-*")]
    found = [Checkpoint(path, int(name[1]), int(name[2] or 0)) for path, name in names if name]
    return sorted(found, key=lambda saved: (saved.env_step, saved.revision), reverse=True)


def choose(run: Run, which: str | int) -> list[Checkpoint]:
    """The checkpoints that `latest`, `best` or an env step may mean, the one to try first first."""
    saved, which = list_checkpoints(run), str(which).strip().lower()
    if not saved:
        raise InputError(f"{run.path} has no checkpoint yet.")
    if which == "latest":
        return saved
    if which == "best":
        if not (ranked := _best_first(saved)):
            raise InputError(
                f"{run.name} has not been evaluated yet, so it has no best checkpoint."
            )
        return ranked
    try:
        env_step = parse_steps(which)
    except ValueError:
        env_step = None
    if matching := [checkpoint for checkpoint in saved if checkpoint.env_step == env_step]:
        return sorted(matching, key=lambda checkpoint: checkpoint.eval_return is None)
    steps = ", ".join(map(str, sorted({checkpoint.env_step for checkpoint in saved})))
    raise InputError(f"{run.name} has no checkpoint '{which}'. Use latest, best or one of {steps}.")


def write_chunk(run: Run, start: int, end: int, content: bytes) -> Chunk:
    """No checkpoint names it yet, so half of one harms nothing."""
    chunk = Chunk(start=start, end=end, crc=zlib.crc32(content))
    run.replay.mkdir(parents=True, exist_ok=True)
    write_synced(chunk.path(run), content)
    sync_folder(run.replay)
    return chunk


def commit(run: Run, manifest: Manifest, files: Mapping[str, bytes]) -> None:
    """Add a checkpoint, in one rename once all of it is on the disk."""
    manifest.crcs = {name: zlib.crc32(content) for name, content in files.items()}
    table = manifest.model_dump()
    text = json.dumps(table | {"crc": _table_crc(table)})
    draft = run.checkpoints / _DRAFT
    draft.mkdir(parents=True)
    for name, content in {**files, MANIFEST: text.encode()}.items():
        write_synced(draft / name, content)
    sync_folder(draft)
    earlier = [old.revision for old in list_checkpoints(run) if old.env_step == manifest.env_step]
    suffix = f".{max(earlier) + 1}" if earlier else ""
    draft.rename(run.checkpoints / f"step-{manifest.env_step}{suffix}")
    sync_folder(run.checkpoints)


def tidy(run: Run, keep: int) -> None:
    """Remove all but the newest checkpoints and the best, and whatever a cut-off save left."""
    saved = list_checkpoints(run)
    kept = saved[:keep] + _best_first(saved)[:1]
    shutil.rmtree(run.checkpoints / _DRAFT, ignore_errors=True)
    for checkpoint in saved:
        if checkpoint not in kept:  # renamed first, so that a kill leaves no half of one
            shutil.rmtree(checkpoint.path.rename(run.checkpoints / _DRAFT))
    try:
        needed = {chunk.path(run) for newest in saved[:keep] for chunk in newest.manifest.replay}
    except DamagedError:
        return
    for path in set(run.replay.glob("rows-*")) - needed:
        path.unlink()


def set_aside(checkpoint: Checkpoint) -> None:
    """Keep a damaged checkpoint for its owner to look at, where nothing will load it."""
    aside = checkpoint.path.with_name(f"damaged-{checkpoint.path.name}")
    shutil.rmtree(aside, ignore_errors=True)
    checkpoint.path.rename(aside)


def _best_first(saved: list[Checkpoint]) -> list[Checkpoint]:
    scored = [checkpoint for checkpoint in saved if checkpoint.eval_return is not None]
    return sorted(scored, key=lambda checkpoint: -(checkpoint.eval_return or 0))


def _table_crc(table: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(table, sort_keys=True).encode())
