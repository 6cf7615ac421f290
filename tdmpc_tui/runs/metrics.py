"""Reading `metrics.jsonl` while it grows, and cutting it back for a resume."""

import json
import logging
import math
import os
from array import array
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from .files import replace

log = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 20
_ANCHOR_BYTES = 256
_SAMPLE_BYTES = 4096
_LINES_IN_A_SAMPLE = 4


@dataclass
class Curve:
    """One metric's points. Arrays of doubles, since a long run has millions."""

    steps: array = field(default_factory=lambda: array("d"))
    seconds: array = field(default_factory=lambda: array("d"))
    values: array = field(default_factory=lambda: array("d"))


class MetricsReader:
    """Reads a growing file into one curve for each tag.

    With `max_points`, a longer curve becomes means of equally many neighbours, followed by its
    newest points as logged. Memory then stays bounded however long the run is.
    """

    _offset: int
    _anchor: bytes  # the last bytes that were read

    def __init__(self, path: Path, max_points: int | None = None, mentioning: str = "") -> None:
        self._quoted_tag = json.dumps(mentioning).encode() if mentioning else b""
        self._path, self._max_points = path, max_points
        self.revision = 0  # grows whenever the curves change
        self.share_read = 0.0  # of the file, as of the last poll
        self._reset()

    def poll(self, max_bytes: int = _BLOCK_BYTES) -> bool:
        """Take in whole new lines, about `max_bytes` of them, and say whether anything changed."""
        try:
            with self._path.open("rb") as file:
                # A resume may have cut the file and written past our offset since the last look.
                file.seek(self._offset - len(self._anchor))
                if cut := file.read(len(self._anchor)) != self._anchor:
                    self._reset()
                    file.seek(0)
                block = file.read(max_bytes) + file.readline()
                position, size = file.tell(), os.fstat(file.fileno()).st_size
        except OSError:
            self.share_read = 1.0
            return False
        self.share_read = position / size if position < size else 1.0
        block, newline, self._tail = block.rpartition(b"\n")
        block += newline
        if not (cut or block):
            return False
        self._offset += len(block)
        self._anchor = (self._anchor + block[-_ANCHOR_BYTES:])[-_ANCHOR_BYTES:]
        self._read_lines(block)
        for tag, curve in self.curves.items():
            if self._max_points and len(curve.values) > self._max_points:
                self._sizes[tag] = _downsample(
                    curve, self._sizes.get(tag, []), self._max_points // 2
                )
        self.revision += 1
        return True

    def finish(self) -> None:
        """Take in a last line that has no newline. Poll no more after this."""
        self._read_line(self._tail, self._lines + 1)

    def _reset(self) -> None:
        self.damaged: list[int] = []  # the numbers of the lines that cannot be read, from 1
        self._lines, self._tail = 0, b""
        self.curves: dict[str, Curve] = {}
        self._sizes: dict[str, list[int]] = {}  # how many points each mean stands for
        self._offset, self._anchor = 0, b""

    def _read_lines(self, block: bytes) -> None:
        lines = block.split(b"\n")[:-1]
        # Where every line looks whole, those without the tag need no closer look.
        whole = block[:1] == b"{" and block.count(b"}\n{") + block.endswith(b"}\n") == len(lines)
        for number, line in enumerate(lines, self._lines + 1):
            if not whole or self._quoted_tag in line:
                self._read_line(line, number)
        self._lines += len(lines)

    def _read_line(self, line: bytes, number: int) -> None:
        if self._quoted_tag not in line and line[:1] == b"{" and line[-1:] == b"}":
            return
        row = _parse(line)
        step, seconds = row.pop("env_step", None), row.pop("seconds", None)
        if not isinstance(step, float) or not math.isfinite(step):
            if line.strip():
                self.damaged.append(number)
            return
        if self._quoted_tag not in line:
            return
        if not isinstance(seconds, float):
            seconds = math.nan
        for tag, value in row.items():
            if isinstance(value, float):
                curve = self.curves.get(tag) or self.curves.setdefault(tag, Curve())
                curve.steps.append(step)
                curve.seconds.append(seconds)
                curve.values.append(value)


def _downsample(curve: Curve, sizes: list[int], at_most: int) -> list[int]:
    """Merge all but the newest point into `at_most` means, and return how many points each has.

    The curve's first points are means already, of `sizes` points each.
    """
    import numpy as np  # only long runs need it, and listing runs should not wait for it

    weights = np.ones(len(curve.values) - 1, int)
    weights[: len(sizes)] = sizes
    # A power of two, so that an earlier mean always lies wholly within a later one.
    stride = 2 ** math.ceil(math.log2(weights.sum() / at_most))
    groups = (weights.cumsum() - weights) // stride
    for column in (curve.steps, curve.seconds, curve.values):
        points = np.array(column[:-1])
        finite = np.isfinite(points)
        with np.errstate(all="ignore"):
            totals = np.bincount(groups, np.where(finite, points, 0) * weights)
            column[:-1] = array("d", (totals / np.bincount(groups, finite * weights)).tobytes())
    return np.bincount(groups, weights).astype(int).tolist()


_decode = json.JSONDecoder(parse_int=float).decode


def _parse(line: bytes) -> dict[str, Any]:
    """A damaged line counts as an empty one."""
    try:
        row = _decode(line.removeprefix(BOM_UTF8).decode())
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}


def read_metrics(path: Path, mentioning: str = "") -> dict[str, Curve]:
    """With `mentioning`, only lines that have that tag are parsed, which is far quicker."""
    reader = MetricsReader(path, mentioning=mentioning)
    while reader.poll():
        pass
    reader.finish()
    return reader.curves


def cut_back(path: Path, length: int, env_step: int, seconds: float) -> None:
    """Drop the lines that were logged after a checkpoint, at which the file had this `length`.

    If the file has been edited or converted since, each line's own step and time decide.
    """

    def is_later(line: bytes) -> bool | None:
        row = _parse(line)
        step, time = row.get("env_step"), row.get("seconds")
        if isinstance(step, float) and isinstance(time, float):
            return (step, time) > (env_step, round(seconds, 3))
        return None

    with path.open("rb") as file:
        file.seek(start := max(0, length - _BLOCK_BYTES))
        before, after = file.read(length - start), file.readline()
    last = before[:-1].rpartition(b"\n")[2]
    ends_a_line = before.endswith(b"}\n") and start + len(before) == length
    if not length or (ends_a_line and is_later(last) is False and is_later(after) is not False):
        os.truncate(path, length)
        return
    lines = path.read_bytes().removeprefix(BOM_UTF8).splitlines()
    kept = list(takewhile(lambda line: not is_later(line), lines))
    # A last line that was cut off would otherwise stay as damage for good.
    while kept and is_later(kept[-1]) is None:
        log.warning("Line %d of %s is damaged, and is dropped.", len(kept), path.name)
        kept.pop()
    replace(path, b"".join(line + b"\n" for line in kept))


def sample_metric(path: Path, tag: str, count: int) -> list[float]:
    """Return a metric's outline in up to `count` values, read from as many places in the file."""
    quoted, outline = json.dumps(tag).encode(), []
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            for start, end in pairwise(size * place // count for place in range(count + 1)):
                file.seek(origin := max(0, end - _SAMPLE_BYTES))
                window = file.read(end - origin)
                # Each line belongs to the stretch in which it ends.
                first = window.rfind(b"\n", 0, max(0, start - origin)) + 1
                lines = [line for line in window[first:].split(b"\n")[:-1] if quoted in line]
                logged = (_parse(line).get(tag) for line in lines[-_LINES_IN_A_SAMPLE:])
                if values := [v for v in logged if isinstance(v, float) and math.isfinite(v)]:
                    outline.append(sum(value / len(values) for value in values))
    except OSError:
        return []
    return outline
