"""Tensors to and from a run's checkpoints, as safetensors: loading runs no code."""

import contextlib
import logging

from ..agents.core import Replay, State
from ..errors import InputError, RunError
from ..runs import checkpoints
from ..runs.checkpoints import LEARNER, WEIGHTS, Checkpoint, Chunk, DamagedError, Manifest
from ..runs.folder import Run
from .serialization import from_bytes, to_bytes

log = logging.getLogger(__name__)

_CHUNK_BYTES = 64_000_000


def load_weights(run: Run, which: str | int = "latest") -> tuple[State, int]:
    """A checkpoint's weights and env step. The next in line stands in for a damaged one."""
    candidates = checkpoints.choose(run, which)
    for checkpoint in candidates:
        try:
            return from_bytes(checkpoint.read(WEIGHTS)), checkpoint.env_step
        except DamagedError as error:
            if not checkpoint.path.exists():  # a live run has just replaced it
                return load_weights(run, which)
            if checkpoint is candidates[-1]:
                raise
            log.warning("%s Using the checkpoint before it.", error)
    raise AssertionError


class Saver:
    """Writes a live run's checkpoints. Each adds only the replay rows that are new."""

    def __init__(self, run: Run, keep: int, replay: Replay) -> None:
        self._run, self._keep, self._replay = run, keep, replay
        self._chunks: list[Chunk] = []

    def save(self, manifest: Manifest, weights: State, learner: State) -> None:
        try:
            checkpoints.tidy(self._run, self._keep)
            manifest.replay = self._write_replay()
            files = {WEIGHTS: to_bytes(weights), LEARNER: to_bytes(learner)}
            checkpoints.commit(self._run, manifest, files)
            self._chunks = manifest.replay
        except OSError as error:
            raise RunError(
                f"Cannot save a checkpoint in {self._run.checkpoints}: {error.strerror}. "
                "The run resumes from its previous one."
            ) from None
        finally:
            with contextlib.suppress(OSError):
                checkpoints.tidy(self._run, self._keep)

    def load(self) -> tuple[Manifest, State, State] | None:
        """The newest whole checkpoint's manifest, weights and learner. It fills the replay."""
        saved, faults = checkpoints.list_checkpoints(self._run), []
        if saved and not self._run.replay.exists():
            raise InputError(
                f"{self._run.name} has been pruned of its replay, so it cannot go on. "
                "Start a new run from its weights, with --init-from."
            )
        for index, checkpoint in enumerate(saved):
            try:
                loaded = self._load(checkpoint)
            except DamagedError as error:
                faults.append(str(error))
                continue
            for damaged, fault in zip(saved[:index], faults, strict=True):
                log.warning("%s Going back to %s.", fault, checkpoint.path.name)
                checkpoints.set_aside(damaged)
            return loaded
        if saved:
            raise RunError(
                f"No checkpoint is whole: {' '.join(dict.fromkeys(faults))} "
                "If any weights are, --init-from starts a new run from them."
            )
        return None

    def _load(self, checkpoint: Checkpoint) -> tuple[Manifest, State, State]:
        weights, learner = (from_bytes(checkpoint.read(name)) for name in (WEIGHTS, LEARNER))
        self._chunks = checkpoint.manifest.replay
        for chunk in self._chunks:
            rows = from_bytes(checkpoints.read_checked(chunk.path(self._run), chunk.crc))
            self._replay.import_rows(chunk.start, rows)
        return checkpoint.manifest, weights, learner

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
