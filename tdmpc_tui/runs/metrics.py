"""Reading `metrics.jsonl`, while it grows and when a resume cuts it back."""

import json
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_AXES = ("env_step", "seconds")
_BLOCK_BYTES = 1 << 20
_ANCHOR_BYTES = 256


@dataclass
class Curve:
    """One metric's points. Arrays of doubles, since a long run has millions."""

    steps: array = field(default_factory=lambda: array("d"))
    seconds: array = field(default_factory=lambda: array("d"))
    values: array = field(default_factory=lambda: array("d"))


class MetricsReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._forget()

    def poll(self, max_bytes: int = _BLOCK_BYTES) -> bool:
        """Take in whole new lines, about `max_bytes` of them, and say whether anything changed."""
        try:
            with self._path.open("rb") as file:
                # A resume may have cut the file and written past our offset since the last look.
                file.seek(self._offset - len(self._anchor))
                if cut := file.read(len(self._anchor)) != self._anchor:
                    self._forget()
                    file.seek(0)
                block = file.read(max_bytes) + file.readline()
        except OSError:
            return False
        block = block[: block.rfind(b"\n") + 1]
        self._offset += len(block)
        self._anchor = (self._anchor + block[-_ANCHOR_BYTES:])[-_ANCHOR_BYTES:]
        for line in block.splitlines():
            self._add(_parse(line))
        return cut or bool(block)

    def _forget(self) -> None:
        self.curves: dict[str, Curve] = {}
        self._offset, self._anchor = 0, b""

    def _add(self, row: dict[str, Any]) -> None:
        step, seconds = (row.pop(axis, None) for axis in _AXES)
        if not isinstance(step, float):
            return
        for tag, value in row.items():
            if isinstance(value, float):
                curve = self.curves.get(tag) or self.curves.setdefault(tag, Curve())
                curve.steps.append(step)
                curve.seconds.append(seconds if isinstance(seconds, float) else float("nan"))
                curve.values.append(value)


_decode = json.JSONDecoder(parse_int=float).decode


def _parse(line: bytes) -> dict[str, Any]:
    """A damaged line counts as an empty one."""
    try:
        row = _decode(line.decode())
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}


def read_metrics(path: Path) -> dict[str, Curve]:
    reader = MetricsReader(path)
    while reader.poll():
        pass
    return reader.curves
