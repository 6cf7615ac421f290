"""Tensors to and from a run's checkpoints, as safetensors: loading runs no code."""

import contextlib
import itertools
import logging
from collections.abc import Mapping
from pathlib import Path

import torch

from ..agents.common.replay import ReplayBuffer
from ..agents.common.state import part
from ..agents.core import State
from ..errors import RunError
from ..runs import checkpoints
from ..runs.checkpoints import LEARNER, WEIGHTS, DamagedError
from ..runs.folder import Run
from ..runs.manifest import Chunk, Manifest
from ..runs.resuming import resume_point
from .serialization import from_bytes, to_bytes

log = logging.getLogger(__name__)

_CHUNK_BYTES = 64_000_000


def load_checkpoint(run: Run, which: str | int = "latest") -> tuple[State, Manifest]:
    """Return a checkpoint's weights and manifest. The next in line stands in for a damaged one."""
    candidates = checkpoints.choose(run, which)
    for checkpoint in candidates:
        try:
            return from_bytes(checkpoint.read(WEIGHTS)), checkpoint.manifest
        except DamagedError as error:
            if not checkpoint.path.exists():  # a live run has just replaced it
                return load_checkpoint(run, which)
            if checkpoint is candidates[-1]:
                raise
            log.warning("%s Using the checkpoint before it.", error)
    raise AssertionError


def load_weights(run: Run, which: str | int = "latest") -> tuple[State, int]:
    """Return a checkpoint's weights and env step."""
    weights, manifest = load_checkpoint(run, which)
    return weights, manifest.env_step


def load_learner(run: Run, env_step: int) -> State:
    """Return the state of the learner at a checkpoint, or at the newest if that one has gone."""
    saved = checkpoints.choose(run, "latest")
    checkpoint = next((each for each in saved if each.env_step == env_step), saved[0])
    return part(from_bytes(checkpoint.read(LEARNER)), "agent.learner")


class Saver:
    """Loads and writes a live run's checkpoints. Each adds only the replay rows that are new."""

    def __init__(self, run: Run, keep: int, replay: ReplayBuffer) -> None:
        self._run, self._keep, self._replay = run, keep, replay
        self._chunks: list[Chunk] = []
        self._passed_over: dict[str, str] = {}
        self.inexact: list[str] = []  # why what was loaded is not what had been saved

    def save(self, manifest: Manifest, weights: State, learner: State) -> Path:
        try:
            self._tidy()
            manifest.replay = self._write_replay()
            files = {WEIGHTS: to_bytes(weights), LEARNER: to_bytes(learner)}
            name = checkpoints.commit(self._run, manifest, files)
            self._chunks = manifest.replay
        except OSError as error:
            raise RunError(
                f"Cannot save a checkpoint in {self._run.checkpoints}: {error.strerror}. "
                "The run resumes from its previous one."
            ) from None
        finally:
            self._tidy()
        return Run(self._run.location).checkpoints / name

    def load(self) -> tuple[Manifest, State, State] | None:
        """Fill the replay, and return the manifest, weights and learner to go on from."""
        run = Run(self._run.location)
        if (point := resume_point(run, self._keep)) is None:
            return None
        checkpoint, self._passed_over = point.checkpoint, point.passed_over
        weights, learner = (from_bytes(checkpoint.read(name)) for name in (WEIGHTS, LEARNER))
        self._chunks = checkpoint.manifest.replay
        self._load_replay(run, point.lost)
        if "spaces" not in checkpoint.manifest.loop.trainer:  # format 1
            self.inexact.append("It was saved by release 0.1, which drew other random numbers.")
        return checkpoint.manifest, weights, learner

    def set_aside_damaged(self) -> None:
        """Move the checkpoints that `load` passed over to where nothing will load them."""
        for name, fault in self._passed_over.items():
            log.warning("%s Going back to the checkpoint before %s.", fault, name)
            checkpoints.set_aside(self._run, name)

    def _tidy(self) -> None:
        with contextlib.suppress(OSError, RunError):  # the next save tries again
            checkpoints.remove_old(self._run, self._keep)

    def _load_replay(self, run: Run, lost: Mapping[int, str]) -> None:
        """Rows keep their numbers, so copies of surviving ones take the place of lost ones."""

        def read(chunk: Chunk) -> State:
            return from_bytes(checkpoints.read_checked(chunk.path(run), chunk.crc))

        spare = itertools.cycle([chunk for chunk in self._chunks[::-1] if chunk.start not in lost])
        after_gap = False
        for chunk in self._chunks:
            if chunk.start not in lost:
                rows = read(chunk)
                self._replay.import_rows(chunk.start, _cut_off(rows) if after_gap else rows)
                after_gap = False
                continue
            start, after_gap = chunk.start, True
            while start < chunk.end:
                rows = {name: rows[: chunk.end - start] for name, rows in read(next(spare)).items()}
                self._replay.import_rows(start, _cut_off(rows))
                start = self._replay.end
        if lost:
            self.inexact = [*lost.values(), "The replay goes on without those rows."]

    def _write_replay(self) -> list[Chunk]:
        replay = self._replay
        chunks = [chunk for chunk in self._chunks if chunk.end > replay.start]
        row_bytes = sum(column.nbytes for column in replay.export_rows(0, 1).values())
        most = max(1, _CHUNK_BYTES // row_bytes)
        for start in range(chunks[-1].end if chunks else replay.start, replay.end, most):
            end = min(start + most, replay.end)
            content = to_bytes(replay.export_rows(start, end))
            chunks.append(checkpoints.write_chunk(self._run, start, end, content))
        return chunks


def _cut_off(rows: State) -> State:
    """Make the first row begin an episode, so that no transition joins it to the row before."""
    age = rows["age"]  # [rows, N] decisions since the episode began
    return rows | {"age": torch.minimum(age, torch.arange(len(age))[:, None]).to(age.dtype)}
