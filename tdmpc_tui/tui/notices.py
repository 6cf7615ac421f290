"""Telling the user what has happened: as a passing toast, and in a list that stays."""

import time
from collections.abc import Mapping

from textual.app import App
from textual.notifications import SeverityLevel

from ..formatting import duration, printable
from ..runs.folder import Run
from .runs.watcher import Row, log_tail, why_broken
from .text import figure, plain
from .workspace import Notice, Workspace

_TOAST_SECONDS = {"information": 6, "warning": 6, "error": 15}
_TOAST_CHARACTERS = 300
_TOASTS_AT_ONCE = 2


def announce(
    app: App,
    workspace: Workspace,
    title: str,
    message: str,
    severity: SeverityLevel = "information",
    toast: bool = True,
) -> None:
    title, message = plain(title).plain, printable(message)
    workspace.notices.append(Notice(time.time(), title, message, severity))
    if toast:
        brief = message[:_TOAST_CHARACTERS] + "…" * (len(message) > _TOAST_CHARACTERS)
        timeout = _TOAST_SECONDS[severity]
        app.notify(brief, title=title, severity=severity, timeout=timeout, markup=False)


def announce_endings(app: App, workspace: Workspace, before: Mapping[Run, Row]) -> None:
    """Of the runs that have ended since the rows were `before`, even if never seen running."""
    ended = [
        row
        for run, row in workspace.rows.items()
        if not row.live and (old := before.get(run)) is not row and _has_ended(old, row)
    ]
    few = len(ended) <= _TOASTS_AT_ONCE
    for row in ended:
        severity: SeverityLevel = "error" if row.broken else "information"
        announce(app, workspace, f"{row.name} {row.status.state}", _outcome(row), severity, few)
    if not few:
        broken = sum(row.broken for row in ended)
        app.notify(
            f"{broken} failed. Notices lists them all." if broken else "Notices lists them.",
            title=f"{len(ended)} runs ended",
            severity="error" if broken else "information",
        )
    if any(row.status.state != "stopped" for row in ended):
        app.bell()  # tmux flags the window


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
    score = "" if status.eval_return is None else f", eval return {figure(status.eval_return)}"
    return f"{status.env_step:,} env steps in {duration(status.seconds)}{score}."
