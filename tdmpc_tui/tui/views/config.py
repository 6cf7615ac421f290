"""A run's settings, where it ran, and its saved evaluations."""

import time
from collections import defaultdict

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.widgets import Static

from ...formatting import printable
from ..evaluations import describe_scores
from ..runs.row import Row
from ..runs.run_data import RunData
from ..text import plain, short_path
from ..theme import BLUE, MUTED, RED
from .page import Page, labelled_rows


class ConfigView(Page):
    NAME = "Config"
    ABOUT = "Settings, and saved evaluations"

    def show(self) -> None:
        row = self.workspace.selected
        assert row
        data = self.workspace.run_data(row.run)
        if self.is_new(
            row.run, data.config, data.config_error, data.evaluations, row.status.runtime
        ):
            self.query_one(Static).update(Group(_origin(row, data), Text(), _settings(data)))


def _origin(row: Row, data: RunData) -> Table:
    status, runtime = row.status, row.status.runtime
    facts = {"folder": short_path(row.run.path), "command": status.command, "host": status.host}
    if runtime:
        facts["host"] += f", {runtime.hardware}, {runtime.precision}, threads: {runtime.threads}"
    table = labelled_rows()
    for name, fact in facts.items():
        table.add_row(name, plain(fact))
    for saved in reversed(data.evaluations):
        asked = (
            f"{key} {x}"
            for key, x in saved.options.items()
            if key not in ("episodes", "checkpoint")
        )
        when = time.strftime("%b %d %H:%M", time.localtime(saved.time))
        result = plain(f"at {saved.env_step:,}: {describe_scores(saved, status.task)}")
        table.add_row(
            "evaluated", Text.assemble(result, plain(f"  {', '.join([*asked, when])}", MUTED))
        )
    return table


def _settings(data: RunData) -> RenderableType:
    # Imported here, since the first paint needs no config.
    from ...config.resolve import to_table
    from ...config.tables import flatten

    if data.config is None:
        return Text(printable(data.config_error), RED)
    sections: dict[str, dict[str, object]] = defaultdict(dict)
    for dotted, value in flatten(to_table(data.config)).items():
        section, _, key = dotted.rpartition(".")
        sections[section][key] = value
    key_width = max(len(key) for settings in sections.values() for key in settings)
    lines = []
    for section, settings in sections.items():
        lines.append(plain(f"[{section or 'run'}]", f"bold {BLUE}"))
        for key, value in settings.items():
            lines.append(Text.assemble(plain(key.ljust(key_width + 1), MUTED), plain(value)))
    return Columns(lines, padding=(0, 2), column_first=True)
