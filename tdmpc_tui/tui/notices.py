"""Telling the user what has happened: in a passing banner, and in a list that stays."""

import time
from collections.abc import Mapping

from textual.app import App
from textual.notifications import SeverityLevel

from ..formatting import duration, outcome, printable
from ..runs.folder import Run
from .footer import Banner
from .runs.watcher import Row, cautions, log_tail, why_broken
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
    """Of the runs that have stalled or ended since `before`, even if never seen running."""
    known = set(before.values())
    changed = [(before.get(row.run), row) for row in workspace.rows.values() if row not in known]
    ended = [row for old, row in changed if not row.live and _has_ended(old, row)]
    for row in ended:
        severity: SeverityLevel = "error" if row.broken else "information"
        announce(app, workspace, f"{row.name} {row.status.state}", _outcome(row), severity)
    if len(ended) > 1:
        broken = sum(row.broken for row in ended)
        message = f"{broken} failed. " * bool(broken) + "Notices (8) lists them."
        _show(
            app,
            Notice(0, f"{len(ended)} runs ended", message, "error" if broken else "information"),
        )
    stalled = [
        row
        for old, row in changed
        if old and old.status.shown_state != row.status.shown_state == "stalled"
    ]
    for row in stalled:
        announce(app, workspace, row.name, cautions(row)[0], "warning")
    for old, row in changed:
        for kind in row.status.health.keys() - old.status.health.keys() if old and row.live else ():
            announce(app, workspace, row.name, row.status.health[kind], "warning")
    if stalled or any(row.status.state != "stopped" for row in ended):
        app.bell()  # tmux flags the window


def _show(app: App, notice: Notice) -> None:
    app.screen_stack[0].query_one(Banner).show(notice)


def _has_ended(old: Row | None, row: Row) -> bool:
    if old is None or row.status_stamp is None:
        return False
    return old.live or (old.status.state, old.status.env_step) != (
        row.status.state,
        row.status.env_step,
    )


def _outcome(row: Row) -> str:
    status = row.status
    if row.broken:
        last_words = [] if status.error else log_tail(row.run, 2)
        return "\n".join([why_broken(row), *last_words])
    spent = f"{status.env_step:,} env steps in {duration(status.seconds)}"
    score = outcome(status.task, status.eval_return, status.eval_success_rate)
    return " ".join([", ".join(filter(None, (spent, score))) + ".", *cautions(row)])
