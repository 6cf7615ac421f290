"""What the user can do to runs. Each asks first, then works in the background and reports."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from textual.app import App

from ...errors import InputError, RunError
from ...runs import control
from ...runs.evaluations import SavedEvaluation
from ...runs.folder import Run
from ..cluster import cluster_values
from ..commands import run_commands
from ..dialogs import Confirm
from ..evaluations import describe_scores
from ..forms import Form, Plan, Values
from ..launch.form import LaunchForm
from ..launch.plan import clone_values
from ..notices import announce
from ..runs.row import Row, name_or_count
from ..text import counted, format_number, short_path
from ..workspace import Workspace
from .forms import evaluation_form, resume_form, video_form

_NAMES_LISTED = 6


class Actions:
    """Each raises InputError or RunError to say why it could not be done."""

    def __init__(self, app: App, workspace: Workspace) -> None:
        self._app, self._workspace = app, workspace
        self._last_launch: Values = {}

    async def launch(self) -> None:
        await self._start("New run", self._last_launch)

    async def clone(self) -> None:
        row = self._selected()
        await self._start(f"Clone {row.name}", clone_values(row.run))

    async def stop(self) -> None:
        rows = self._targets(lambda row: row.live, "running or queued")
        question = f"{_listed(rows)}\n\nA checkpoint is saved first, so nothing is lost."
        if any(row.status.stalled for row in rows):
            question = f"{_listed(rows)}\n\nA stalled run may not be able to save. Stopped a "
            question += "second time, it ends at once, and resumes from its last checkpoint."
        if await self._app.push_screen_wait(
            Confirm(f"Stop {name_or_count(rows)}?", question, "Stop")
        ):
            # Waiting runs go first, or they would start in the places that the others free.
            rows.sort(key=lambda row: row.status.state != "queued")
            with self._job(f"stopping {name_or_count(rows)}"):
                await _for_each(control.request_stop, rows)

    async def resume(self) -> None:
        rows = self._targets(lambda row: not row.live, "stopped, finished or failed")
        if plan := await self._ask(resume_form(rows, self._workspace.preferences.cluster)):
            await self._run(f"resuming {name_or_count(rows)}", plan.commands, keep_going=True)

    async def delete(self) -> None:
        rows = self._workspace.targets or [self._selected()]
        if live := [row for row in rows if row.live]:
            raise InputError(f"{live[0].name} is {live[0].status.state}. Stop it first, with x.")
        question = f"{_listed(rows)}\n\nCheckpoints, metrics and videos all go, for good."
        if await self._app.push_screen_wait(
            Confirm(f"Delete {name_or_count(rows)}?", question, "Delete")
        ):
            with self._job(f"deleting {name_or_count(rows)}"):
                await _for_each(control.delete, rows)
            announce(self._app, self._workspace, "Deleted", _listed(rows))

    async def evaluate(self) -> None:
        row = self._selected()
        if plan := await self._app.push_screen_wait(evaluation_form(row)):
            result = await self._run(f"evaluating {row.name}", plan.commands)
            announce(self._app, self._workspace, f"Evaluated {row.name}", _score(result, row))

    async def render(self) -> None:
        row = self._selected()
        if plan := await self._app.push_screen_wait(video_form(row)):
            result = await self._run(f"rendering {row.name}", plan.commands)
            message = f"{short_path(Path(result['video']))}\n{_score(result, row)}"
            announce(self._app, self._workspace, f"Rendered {row.name}", message)

    async def _start(self, title: str, values: Values) -> None:
        workspace = self._workspace
        form = LaunchForm(title, workspace.runs_folder, {**workspace.preferences.cluster, **values})
        if not (plan := await self._ask(form)):
            return
        # If the command refuses them, the next form opens with these values to mend.
        self._last_launch = form.values()
        first = await self._run(f"starting {counted(len(plan.commands), 'run')}", plan.commands)
        self._last_launch = {}
        message = short_path(Path(first["run_dir"]))
        if len(plan.commands) > 1:
            message += f" and {len(plan.commands) - 1} more"
        announce(self._app, workspace, "Launched", message)

    async def _ask(self, form: Form) -> Plan | None:
        """Show a form that may have Slurm's fields, and remember those for the next."""
        plan, preferences = await self._app.push_screen_wait(form), self._workspace.preferences
        typed = {name: value for name, value in cluster_values(form.values()).items() if value}
        if plan and "where" in form.fields and typed != preferences.cluster:
            preferences.cluster = typed
            with suppress(RunError):  # no reason not to start the runs
                preferences.save("cluster")
        return plan

    async def _run(self, job: str, commands: list[list[str]], keep_going: bool = False) -> Any:
        """Run the commands, and return the JSON that the first printed."""
        with self._job(job):
            output = await run_commands(commands, self._workspace.runs_folder, keep_going)
        try:
            return json.JSONDecoder().raw_decode(output)[0]
        except ValueError:
            raise RunError(f"After {job}, tdmpc printed no JSON but: {output[:200]}") from None

    @contextmanager
    def _job(self, description: str) -> Iterator[None]:
        self._workspace.jobs.append(description)
        try:
            yield
        finally:
            self._workspace.jobs.remove(description)

    def _selected(self) -> Row:
        if self._workspace.selected is None:
            raise InputError("No run is selected. Press n to start one.")
        return self._workspace.selected

    def _targets(self, fits: Callable[[Row], bool], states: str) -> list[Row]:
        if rows := list(filter(fits, self._workspace.targets)):
            return rows
        if self._workspace.marks:
            raise InputError(f"No marked run is {states}. Escape clears the marks.")
        row = self._selected()
        raise InputError(f"{row.name} is {row.status.state}, not {states}.")


async def _for_each(action: Callable[[Run], object], rows: Sequence[Row]) -> None:
    """Apply it to every run, even if it fails for some, and then report the failures."""
    errors = []
    for row in rows:
        try:
            await asyncio.to_thread(action, row.run)
        except InputError as error:
            errors.append(str(error))
        except OSError as error:
            errors.append(f"{row.name}: {error.strerror}.")
    if errors:
        raise RunError("\n".join(errors))


def _listed(rows: Sequence[Row]) -> str:
    lines = [row.name for row in rows[:_NAMES_LISTED]]
    if len(rows) > _NAMES_LISTED:
        lines.append(f"and {len(rows) - _NAMES_LISTED} more")
    return "\n".join(lines)


def _score(result: dict[str, Any], row: Row) -> str:
    evaluation = SavedEvaluation.model_validate(result)
    return (
        f"at {format_number(evaluation.env_step)}: {describe_scores(evaluation, row.status.task)}"
    )
