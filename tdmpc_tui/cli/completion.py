"""What the shell offers on Tab."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def completer(names: Callable[[click.Context], Iterable[str]], paths: str = "") -> Completer:
    """Offer the names that fit what is typed, or else `paths`, which is "file" or "dir"."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
        fitting = [CompletionItem(name) for name in names(ctx) if name.startswith(typed)]
        return [CompletionItem(typed, paths)] if paths and not fitting else fitting

    return complete


def one_of(*words: str) -> Completer:
    return completer(lambda ctx: words)


def _presets(ctx: click.Context) -> list[str]:
    from ..config.catalog import preset_names

    return preset_names(listed_only=False)


def _sweeps(ctx: click.Context) -> list[str]:
    from ..config.sweeps import shipped_sweeps

    return shipped_sweeps()


def _tasks(ctx: click.Context) -> Iterable[str]:
    from ..config.tasks import SUITE_TASKS

    return SUITE_TASKS


def _runs(ctx: click.Context) -> list[str]:
    from ..runs.finding import runs_under
    from ..runs.folder import runs_folder

    return [run.path.relative_to(runs_folder()).as_posix() for run in runs_under(runs_folder())]


def _settings(ctx: click.Context) -> list[str]:
    """Return the settings of the agent that the command line names so far, or else TD-MPC's."""
    from ..config.resolve import resolve, setting_names
    from ..errors import InputError
    from ..runs.finding import find_run

    # Arguments are still in `ctx.args` while an option lacks its value.
    run = ctx.params.get("run") or next(iter(ctx.args), None)
    preset = ctx.params.get("preset") or next(iter(ctx.params.get("presets") or ()), None)
    try:
        config = find_run(run).config() if run else resolve(preset)
    except InputError:
        return setting_names()
    return setting_names(config.agent.name)


files, folders = completer(lambda ctx: (), "file"), completer(lambda ctx: (), "dir")
presets, sweeps = completer(_presets, "file"), completer(_sweeps, "file")
runs, runs_or_files = completer(_runs, "dir"), completer(_runs, "file")
tasks, settings = completer(_tasks), completer(_settings)
