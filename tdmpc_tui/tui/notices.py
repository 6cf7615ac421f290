"""Telling the user what has happened: in a passing banner, and in a list that stays."""

import time
from collections.abc import Mapping

from textual.app import App
from textual.notifications import SeverityLevel

from ..formatting import duration, outcome, printable
from ..runs.folder import Run
from .footer import Banner
from .runs.problems import failure_reason, log_tail, run_warnings
from .runs.row import Row
from .text import plain
from .workspace import Notice, Workspace


def announce(
    app: App,
    workspace: Workspace,
    title: str,
    message: str,
    severity: SeverityLevel = "information",
) -> None:
    workspace.notices.append(Notice(time.time(), plain(title).plain, printable(message), severity))
    _show(app, workspace.notices[-1])


def announce_changes(app: App, workspace: Workspace, before: Mapping[Run, Row]) -> None:
    """Announce the runs that have ended, stalled or got a health warning since `before`."""
    changed = [
        (old, row)
        for run, row in workspace.rows.items()
        if (old := before.get(run, row)) is not row
    ]
    ended = [row for old, row in changed if _has_ended(old, row)]
    for row in ended:
        severity: SeverityLevel = "error" if row.broken else "information"
        announce(app, workspace, f"{row.name} {row.status.state}", _outcome(row), severity)
    if len(ended) > 1:
        _show(app, _summary(ended))
    stalled = [row for old, row in changed if _has_stalled(old, row)]
    for row in stalled:
        announce(app, workspace, row.name, run_warnings(row)[0], "warning")
    for old, row in changed:
        for kind, warning in row.status.health.items():
            if row.live and kind not in old.status.health:
                announce(app, workspace, row.name, warning, "warning")
    if stalled or any(row.status.state != "stopped" for row in ended):
        app.bell()  # tmux flags the window


def _show(app: App, notice: Notice) -> None:
    app.screen_stack[0].query_one(Banner).show(notice)


def _has_ended(old: Row, row: Row) -> bool:
    """A short run can be resumed and end between two scans, and so never be seen running."""
    if row.live or row.status_stamp is None:
        return False
    return old.status.state != row.status.state or old.status.env_step != row.status.env_step


def _has_stalled(old: Row, row: Row) -> bool:
    return row.status.shown_state == "stalled" and old.status.shown_state != "stalled"


def _summary(ended: list[Row]) -> Notice:
    title, message = f"{len(ended)} runs ended", "Notices (8) lists them."
    if failed := sum(row.broken for row in ended):
        return Notice(time.time(), title, f"{failed} failed. {message}", "error")
    return Notice(time.time(), title, message, "information")


def _outcome(row: Row) -> str:
    status = row.status
    if row.broken:
        tail = [] if status.error else log_tail(row.run, 2)
        return "\n".join([failure_reason(row), *tail])
    spent = f"{status.env_step:,} env steps in {duration(status.seconds)}"
    score = outcome(status.task, status.eval_return, status.eval_success_rate)
    return " ".join([", ".join(filter(None, (spent, score))) + ".", *run_warnings(row)])
