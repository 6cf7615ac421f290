"""A run's checkpoints as files: which there are, whether they are whole, and which to keep.

checkpoints/step-20000/   manifest.json, weights.safetensors, learner.safetensors
checkpoints/replay/       rows-0-1250.safetensors, ...: written once, shared by checkpoints
"""

import contextlib
import json
import re
import shutil
import stat
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..agents.settings import parse_steps
from ..errors import InputError, RunError
from .files import sync_folder, write_synced
from .folder import Run
from .manifest import Chunk, Manifest, Score

MANIFEST, WEIGHTS, LEARNER = "manifest.json", "weights.safetensors", "learner.safetensors"
_NAME = re.compile(r"step-(\d+)(?:\.(\d+))?")  # a later save at the same step gets .1, .2, ...
_DRAFT = ".saving"


class DamagedError(RunError):
    """A saved file is missing, or is not what was written."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    env_step: int
    revision: int

    @cached_property
    def manifest(self) -> Manifest:
        path = self.path / MANIFEST
        with contextlib.suppress(
            ValueError, LookupError, TypeError, AttributeError, RecursionError
        ):
            table = json.loads(_read(path))
            if table.pop("crc") == _table_crc(table):
                return Manifest.model_validate(_migrate(table))
        raise DamagedError(f"{path} is damaged.")

    @property
    def score(self) -> Score | None:
        try:
            return self.manifest.score
        except DamagedError:
            return None

    def read(self, name: str) -> bytes:
        return read_checked(self.path / name, self.manifest.crcs.get(name))


def read_checked(path: Path, crc: int | None) -> bytes:
    content = _read(path)
    if zlib.crc32(content) != crc:
        raise DamagedError(f"{path} is damaged.")
    return content


def list_checkpoints(run: Run) -> list[Checkpoint]:
    """Return the checkpoints, newest first."""
    names = [(path, _NAME.fullmatch(path.name)) for path in list_folder(run.checkpoints)]
    found = [Checkpoint(path, int(name[1]), int(name[2] or 0)) for path, name in names if name]
    return sorted(found, key=lambda saved: (saved.env_step, saved.revision), reverse=True)


def list_folder(folder: Path) -> list[Path]:
    """List a folder. `Path.glob` would take an I/O error for an empty one."""
    try:
        return list(folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise RunError(f"Cannot read {folder}: {error.strerror}.") from None


def held_out_seed(seed: int) -> int:
    """Return the seed of episodes that took no part in choosing a checkpoint or ending a run."""
    return seed ^ (1 << 31)


def choose(run: Run, which: str | int) -> list[Checkpoint]:
    """Return the checkpoints that `latest`, `best` or an env step may mean, in order of choice."""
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
        return sorted(matching, key=lambda checkpoint: checkpoint.score is None)
    steps = ", ".join(map(str, sorted({checkpoint.env_step for checkpoint in saved})))
    raise InputError(f"{run.name} has no checkpoint '{which}'. Use latest, best or one of {steps}.")


def was_selected(run: Run, which: str | int) -> bool:
    """Whether a score on the run's own seed chose this checkpoint, as the best or as the last."""
    if str(which).strip().lower() == "best":
        return True
    checkpoint = choose(run, which)[0]
    return checkpoint.score is not None and checkpoint.manifest.loop.held_out_score is not None


def write_chunk(run: Run, start: int, end: int, content: bytes) -> Chunk:
    """Write replay rows. No checkpoint names them yet, so a write that is cut off is harmless."""
    chunk = Chunk(start=start, end=end, crc=zlib.crc32(content))
    run.replay.mkdir(parents=True, exist_ok=True)
    write_synced(chunk.path(run), content)
    sync_folder(run.replay)
    return chunk


def commit(run: Run, manifest: Manifest, files: Mapping[str, bytes]) -> str:
    """Add a checkpoint, in one rename once all of it is on the disk. Return its name."""
    manifest.crcs = {name: zlib.crc32(content) for name, content in files.items()}
    table = manifest.model_dump()
    text = json.dumps(table | {"crc": _table_crc(table)})
    draft = run.checkpoints / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for name, content in {**files, MANIFEST: text.encode()}.items():
        write_synced(draft / name, content)
    sync_folder(draft)
    earlier = [old.revision for old in list_checkpoints(run) if old.env_step == manifest.env_step]
    suffix = f".{max(earlier) + 1}" if earlier else ""
    saved = draft.rename(run.checkpoints / f"step-{manifest.env_step}{suffix}")
    sync_folder(run.checkpoints)
    return saved.name


def remove_old(run: Run, keep: int) -> None:
    """Remove all but the newest checkpoints and the best, and whatever a cut-off save left."""
    saved = list_checkpoints(run)
    kept = saved[:keep] + _best_first(saved)[:1]
    shutil.rmtree(run.checkpoints / _DRAFT, ignore_errors=True)
    for checkpoint in saved:
        if checkpoint not in kept:  # renamed first, so that a kill leaves no half of one
            shutil.rmtree(checkpoint.path.rename(run.checkpoints / _DRAFT))
    try:
        needed = {chunk.name for newest in saved[:keep] for chunk in newest.manifest.replay}
    except DamagedError:
        return
    for path in run.replay.glob("rows-*"):
        if path.name not in needed:
            path.unlink()


def set_aside(run: Run, name: str) -> None:
    """Keep a damaged checkpoint for its owner to look at, where nothing will load it."""
    aside = run.checkpoints / f"damaged-{name}"
    shutil.rmtree(aside, ignore_errors=True)
    (run.checkpoints / name).rename(aside)


def _read(path: Path) -> bytes:
    """Only a missing file is damage. Any other error may pass, and says nothing of the file."""
    try:
        if stat.S_ISREG(path.stat().st_mode):
            return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise RunError(f"Cannot read {path}: {error.strerror}.") from None
    raise DamagedError(f"{path} is missing.")


def _migrate(table: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a bare return in the place of each score."""
    for part in (table, table["loop"]):
        if (mean_return := part.pop("eval_return", None)) is not None:
            part["score"] = {"mean_return": mean_return}
    return table


def _best_first(saved: list[Checkpoint]) -> list[Checkpoint]:
    """Rank by success rate where every evaluation has one, and then by return."""
    scores = {checkpoint: checkpoint.score for checkpoint in saved if checkpoint.score}
    by_success = all(score.success_rate is not None for score in scores.values())

    def rank(checkpoint: Checkpoint) -> tuple[float | None, float]:
        score = scores[checkpoint]
        return score.success_rate if by_success else None, score.mean_return

    return sorted(scores, key=rank, reverse=True)


def _table_crc(table: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(table, sort_keys=True).encode())
