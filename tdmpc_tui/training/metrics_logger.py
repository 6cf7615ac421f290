"""Writing `metrics.jsonl` and TensorBoard's events, and cutting both back on a resume."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ..runs.checkpoints import list_folder
from ..runs.folder import Run
from ..runs.manifest import Manifest
from ..runs.metrics import cut_back

_EVENTS = "events.out.tfevents."


class MetricsLogger:
    def __init__(self, run: Run, manifest: Manifest | None) -> None:
        """Go on from the checkpoint that has this manifest, or else from the start."""
        self._run, manifest = run, manifest or Manifest(env_step=0)
        run.tensorboard.mkdir(exist_ok=True)
        run.metrics_path.touch()
        length = manifest.logs.get(run.metrics_path.name, 0)
        cut_back(run.metrics_path, length, manifest.env_step, manifest.loop.seconds)
        for path in self._event_files():
            os.truncate(path, min(manifest.logs.get(path.name, 0), path.stat().st_size))
        self._lines = run.metrics_path.open("ab")
        events = run.tensorboard / f"{_EVENTS}{time.time():.6f}"
        self._events = events.open("ab")
        self._records = RecordWriter(self._events)
        self._record(file_version="brain.Event:2")
        # A TensorBoard that is already open forgets what it has read past a START.
        start = SessionLog(status=SessionLog.START)
        self._record(step=manifest.env_step + bool(length), session_log=start)

    def write(self, env_step: int, seconds: float, metrics: Mapping[str, float]) -> None:
        line = {"env_step": env_step, "seconds": round(seconds, 3), **metrics}
        self._lines.write(json.dumps(line).encode() + b"\n")
        self._lines.flush()
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in metrics.items()]
        self._record(step=env_step, summary=Summary(value=values))

    def sync(self) -> dict[str, int]:
        """Put the logs on the disk, and return their lengths for a checkpoint to keep."""
        os.fsync(self._lines.fileno())
        os.fsync(self._events.fileno())
        files = [self._run.metrics_path, *self._event_files()]
        return {path.name: path.stat().st_size for path in files}

    def close(self) -> None:
        with self._lines, self._events:
            pass

    def _record(self, **fields: object) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._events.flush()

    def _event_files(self) -> list[Path]:
        return [
            path for path in list_folder(self._run.tensorboard) if path.name.startswith(_EVENTS)
        ]
