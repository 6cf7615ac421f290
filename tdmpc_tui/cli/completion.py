"""What the shell offers on Tab."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def offering(names: Callable[[click.Context], Iterable[str]], paths: str = "") -> Completer:
    """The names that fit what is typed, or else `paths`, which is "file" or "dir"."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
        fitting = [CompletionItem(name) for name in names(ctx) if name.startswith(typed)]
        return fitting or [CompletionItem(typed, paths)] * bool(paths)

    return complete


def one_of(*words: str) -> Completer:
    return offering(lambda ctx: words)


def _presets(ctx: click.Context) -> list[str]:
    from ..config.presets import preset_names

    return preset_names(listed_only=False)


def _sweeps(ctx: click.Context) -> list[str]:
    from ..config.sweeps import shipped_sweeps

    return shipped_sweeps()


def _tasks(ctx: click.Context) -> Iterable[str]:
    from ..config.tasks import SUITE_TASKS

    return SUITE_TASKS


def _runs(ctx: click.Context) -> list[str]:
    from ..runs.folder import runs_folder, runs_under

    return [run.path.relative_to(runs_folder()).as_posix() for run in runs_under(runs_folder())]


def _settings(ctx: click.Context) -> list[str]:
    """Those of the agent that the command line has named so far, or else TD-MPC's."""
    from ..config.resolve import resolve, setting_names
    from ..errors import InputError
    from ..runs.folder import find_run

    # Arguments are still in `ctx.args` while an option lacks its value.
    run = ctx.params.get("run") or next(iter(ctx.args), None)
    preset = ctx.params.get("preset") or next(iter(ctx.params.get("presets") or ()), None)
    try:
        config = find_run(run).config() if run else resolve(preset)
    except InputError:
        return setting_names()
    return setting_names(config.agent.name)


files, folders = offering(lambda ctx: (), "file"), offering(lambda ctx: (), "dir")
presets, sweeps = offering(_presets, "file"), offering(_sweeps, "file")
runs, runs_or_files = offering(_runs, "dir"), offering(_runs, "file")
tasks, settings = offering(_tasks), offering(_settings)
