"""The views that are text to scroll: a run's config, its log, and the notices so far."""

import time
from itertools import groupby

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Log, Static

from ...formatting import printable
from ..evaluations import scores
from ..runs.record import Record
from ..runs.watcher import Row, log_tail, stamp
from ..text import hint, plain, short_path
from ..theme import BLUE, MUTED, RED, SEVERITY_COLOURS
from .view import View

_LOG_LINES = 500


class Page(View):
    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static()

    def hints(self) -> list[Text]:
        return [hint("tab", "then arrows to scroll"), hint("f", "full screen")]


class ConfigView(Page):
    NAME = "Config"
    ABOUT = "Settings, and saved evaluations"

    def show(self) -> None:
        row = self.workspace.selected
        assert row
        record = self.workspace.record(row.run)
        if self.is_new(
            row.run, record.config, record.config_error, record.evaluations, row.status.runtime
        ):
            self.query_one(Static).update(Group(_origin(row, record), Text(), _settings(record)))


def _origin(row: Row, record: Record) -> Table:
    status, runtime = row.status, row.status.runtime
    facts = {"folder": short_path(row.run.path), "command": status.command, "host": status.host}
    if runtime:
        facts["host"] += f", {runtime.hardware}, {runtime.precision}, threads: {runtime.threads}"
    table = Table.grid(padding=(0, 2))
    table.add_column(style=MUTED, no_wrap=True)
    table.add_column(overflow="fold")
    for name, fact in facts.items():
        table.add_row(name, plain(fact))
    for saved in reversed(record.evaluations):
        asked = (
            f"{key} {x}"
            for key, x in saved.options.items()
            if key not in ("episodes", "checkpoint")
        )
        when = time.strftime("%b %d %H:%M", time.localtime(saved.time))
        result = plain(f"at {saved.env_step:,}: {scores(saved, status.task)}")
        table.add_row(
            "evaluated", Text.assemble(result, plain(f"  {', '.join([*asked, when])}", MUTED))
        )
    return table


def _settings(record: Record) -> RenderableType:
    # Imported here, since the first paint needs no config.
    from ...config.resolve import to_table
    from ...config.tables import flatten

    if record.config is None:
        return Text(printable(record.config_error), RED)
    settings = [
        (*key.rpartition(".")[::2], v) for key, v in flatten(to_table(record.config)).items()
    ]
    sections = list(dict.fromkeys(section for section, _, _ in settings))
    settings.sort(key=lambda setting: sections.index(setting[0]))
    key_width = max(len(key) for _, key, _ in settings)
    lines = []
    for section, members in groupby(settings, key=lambda setting: setting[0]):
        lines.append(plain(f"[{section or 'run'}]", f"bold {BLUE}"))
        for _, key, value in members:
            lines.append(Text.assemble(plain(key.ljust(key_width + 1), MUTED), plain(value)))
    return Columns(lines, padding=(0, 2), column_first=True)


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


class NoticesView(Page):
    NAME = "Notices"
    ABOUT = "What has happened meanwhile"
    NEEDS_RUN = False

    def show(self) -> None:
        notices = self.workspace.notices
        if not self.is_new(notices[-1] if notices else None):
            return
        table = Table.grid(padding=(0, 2))
        table.add_column(style=MUTED, no_wrap=True)
        table.add_column(overflow="fold")
        for notice in reversed(notices):
            title = Text(notice.title, f"bold {SEVERITY_COLOURS[notice.severity]}")
            when = time.strftime("%a %H:%M:%S", time.localtime(notice.time))
            table.add_row(when, Text.assemble(title, "  ", notice.message))
        empty = Text("Runs that end, evaluations and videos will be listed here.", MUTED)
        self.query_one(Static).update(table if notices else empty)
