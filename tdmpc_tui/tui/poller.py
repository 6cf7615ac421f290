"""Background work: scanning the runs, reading the metrics in view, and sampling the load."""

import asyncio
import itertools
import time
from collections.abc import Callable
from functools import partial

from textual.screen import Screen
from textual.worker import Worker

from ..runs.folder import Run
from .notices import announce_changes
from .runs.watcher import Watcher
from .views.view import View
from .workspace import Workspace

_SCAN_SECONDS = 1.0
_SCANS_PER_LOAD, _SCANS_PER_REVIVAL = 2, 10
_PAINT_SECONDS = 0.03  # what a key needs to show its effect
_SECONDS_BETWEEN_PREVIEWS = 0.7


class Poller:
    def __init__(
        self,
        screen: Screen,
        workspace: Workspace,
        on_rows: Callable[[bool], None],  # told whether any has changed
        on_read: Callable[[], None],
    ) -> None:
        self._screen, self._workspace = screen, workspace
        self._on_rows, self._on_read = on_rows, on_read
        self._watcher, self._scanning = Watcher(workspace.root), asyncio.Lock()
        self._reading: Worker | None = None
        self._last_key = 0.0

    def start(self) -> None:
        """The first scan is not left to a thread, so that the first paint has the table."""
        self._workspace.rows = self._watcher.scan()
        self._on_rows(True)
        self._screen.call_after_refresh(self._screen.run_worker, self._poll)

    def note_key_press(self) -> None:
        """Long reads pause for a moment after each key, so that its effect shows first."""
        self._last_key = time.monotonic()

    async def scan(self, search: bool = False) -> None:
        workspace = self._workspace
        async with self._scanning:
            rows = await asyncio.to_thread(self._watcher.scan, search)
        before, workspace.rows = workspace.rows, rows
        if rows is not before:
            workspace.marks = {run for run in workspace.marks if run in rows}
            announce_changes(self._screen.app, workspace, before)
        self._on_rows(rows is not before)

    def read(self, view: View, restart: bool) -> None:
        """Bring the view's data up to date. `restart` cancels a read that is under way."""
        if self._reading and not self._reading.is_finished and not restart:
            return
        if self._reading:
            self._reading.cancel()
        self._reading = self._screen.run_worker(partial(self._read, view, restart))

    async def _read(self, view: View, restart: bool) -> None:
        if restart:  # the cursor moves first, and a run that is scrolled past is never loaded
            await asyncio.sleep(_PAINT_SECONDS)
        preview = time.monotonic() + _SECONDS_BETWEEN_PREVIEWS / 4
        stale = [data for data in view.followed_data() if not data.is_current()]
        for number, data in enumerate(stale):
            if number:
                await self._pause()
            data.read_config()
            while view.NEEDS_CURVES and data.read_more():
                await self._pause()
                if time.monotonic() > preview:
                    self._on_read()
                    preview = time.monotonic() + _SECONDS_BETWEEN_PREVIEWS
        self._on_read()

    async def _pause(self) -> None:
        await asyncio.sleep(0.001)
        while time.monotonic() - self._last_key < 2 * _PAINT_SECONDS:
            await asyncio.sleep(_PAINT_SECONDS)

    async def _poll(self) -> None:
        machine = self._workspace.machine
        for tick in itertools.count():
            await asyncio.sleep(_SCAN_SECONDS)
            if tick % _SCANS_PER_LOAD == 0:
                machine.readings.append(await asyncio.to_thread(machine.read))
            await self.scan()
            if tick % _SCANS_PER_REVIVAL == 0:
                rows = self._workspace.rows
                if queued := [run for run, row in rows.items() if row.status.state == "queued"]:
                    await asyncio.to_thread(_revive, queued)


def _revive(queued: list[Run]) -> None:
    from ..runs.queue import (
        recover_queue,  # it loads the config schema, which the first paint skips
    )

    recover_queue(queued)
