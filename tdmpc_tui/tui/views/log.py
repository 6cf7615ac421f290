"""The end of a run's log, followed as it grows."""

from textual.app import ComposeResult
from textual.widgets import Log

from ..runs.problems import log_tail
from ..runs.stamps import stamp
from .page import Page

_LOG_LINES = 500


class LogView(Page):
    NAME = "Log"
    ABOUT = "The end of the run's log"
    _lines: tuple[str, ...] = ()

    def compose(self) -> ComposeResult:
        yield Log(max_lines=_LOG_LINES * 4)

    def show(self) -> None:
        row, log = self.workspace.selected, self.query_one(Log)
        assert row
        if not self.is_new(row.run, stamp(row.run.log_path)):
            return
        before, lines = self._lines, tuple(log_tail(row.run, _LOG_LINES))
        self._lines = lines
        # Only what follows the lines on show is added, so that a reader keeps their place.
        overlaps = (n for n in range(len(before), 0, -1) if before[-n:] == lines[:n])
        if (overlap := next(overlaps, 0)) < max(1, len(before) // 2):
            log.clear()
            log.write_lines(lines or ["The log is empty."], scroll_end=True)
        else:
            log.write_lines(lines[overlap:])
