"""Keeping up with every run under a folder, reading only what has changed."""

import os
import time
from collections.abc import Iterator
from math import ceil
from pathlib import Path

from ...runs.folder import STATUS, Run, is_run
from .row import Row
from .stamps import stamp

_SECONDS_BETWEEN_SEARCHES = 3.0
_IDLE_RUNS_PER_SCAN = 200  # of those that are not running, which take turns


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = root
        # By path, since text is far quicker to look up than a Path.
        self._runs: dict[str, Run] = {}
        self._latest: dict[str, Row | None] = {}
        self._rows: dict[Run, Row] = {}
        self._next_search, self._turn = 0.0, 0

    def scan(self, search: bool = False) -> dict[Run, Row]:
        """Return every run's row, in the same dict as last time if none has changed.

        New runs are looked for every few seconds, and idle ones checked in turns. With `search`,
        all of it is done now.
        """
        if search or time.monotonic() >= self._next_search:
            self._next_search, root = time.monotonic() + _SECONDS_BETWEEN_SEARCHES, str(self._root)
            self._runs = {root: Run(self._root)} if is_run(self._root) else dict(self._under(root))
        turns = 1 if search else max(1, ceil(len(self._runs) / _IDLE_RUNS_PER_SCAN))
        self._turn += 1
        before, self._latest = self._latest, {}
        for index, (path, run) in enumerate(self._runs.items(), self._turn):
            row = before.get(path)
            if row is None or index % turns == 0 or row.status.state == "running":
                row = self._current(path, run, row)
            self._latest[path] = row
        if self._latest != before:
            self._rows = {row.run: row for row in self._latest.values() if row}
        return self._rows

    def _under(self, folder: str) -> Iterator[tuple[str, Run]]:
        """As `runs_under`, but without looking into the runs that are known."""
        try:
            paths = sorted(entry.path for entry in os.scandir(folder) if entry.name[0] != ".")
        except OSError:
            return
        for name in paths:
            if self._latest.get(name):
                yield name, self._runs[name]
            elif is_run(path := Path(name)):
                yield name, Run(path)
            elif not os.path.islink(path):  # noqa: PTH114
                yield from self._under(name)

    def _current(self, path: str, run: Run, row: Row | None) -> Row | None:
        status_stamp = stamp(f"{path}/{STATUS}")
        if status_stamp is None and not is_run(run.path):
            return None
        # A running one can die without writing its status, so it is always read again.
        if row and row.status_stamp == status_stamp and row.status.state != "running":
            return row
        status = run.status()
        name = (
            run.name if run.path == self._root else path.removeprefix(str(self._root)).lstrip("/")
        )
        metrics_stamp = stamp(run.metrics_path) if status.state == "running" else None
        return Row(run, name, status, status_stamp, metrics_stamp)
