"""Writing `metrics.jsonl` and TensorBoard's events, and cutting both back on a resume."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ..runs.folder import Run

_EVENTS = "events.out.tfevents."


class MetricsLogger:
    def __init__(self, run: Run, lengths: Mapping[str, int], env_step: int) -> None:
        """Go on from a checkpoint at `env_step`, when the log files had these `lengths`."""
        self._run = run
        run.tensorboard.mkdir(exist_ok=True)
        run.metrics_path.touch()
        for path in self._files():
            os.truncate(path, min(lengths.get(path.name, 0), path.stat().st_size))
        self._lines = run.metrics_path.open("ab")
        events = run.tensorboard / f"{_EVENTS}{time.time():.6f}"
        self._events = events.open("ab")
        self._records = RecordWriter(self._events)
        self._record(file_version="brain.Event:2")
        # A TensorBoard that is already open forgets what it has read past a START.
        self._record(step=env_step + 1, session_log=SessionLog(status=SessionLog.START))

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
        return {path.name: path.stat().st_size for path in self._files()}

    def close(self) -> None:
        with self._lines, self._events:
            pass

    def _record(self, **fields: object) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._events.flush()

    def _files(self) -> list[Path]:
        return [self._run.metrics_path, *self._run.tensorboard.glob(f"{_EVENTS}*")]
