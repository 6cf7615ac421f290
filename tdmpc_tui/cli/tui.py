"""The `tdmpc-tui` command."""

import gc
import os
import signal
import sys

import click

from ..errors import InputError
from ..version import __version__
from . import options
from .output import reporting_errors

_STDIN, _STDERR = 0, 2  # Textual draws on stderr


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@options.folder
@options.baselines
@click.option("--task", default="", help="The task of baseline files that name none.")
@click.version_option(__version__)
def main(folder: str | None, baselines: tuple[str, ...], task: str) -> None:
    """Launch, supervise and watch the runs under DIR: by default ./runs, or $TDMPC_RUNS."""
    gc.disable()  # imports make no garbage, and looking for it delays the first paint
    from ..runs.folder import full_path, runs_folder
    from ..tui.app import TdmpcApp
    from ..tui.terminal import exit_on_hangup
    from ..tui.workspace import Workspace

    gc.freeze()
    gc.enable()
    with reporting_errors():
        root = runs_folder() if folder is None else full_path(folder)
        # The usual folder is made by the first run. Any other that is missing is likely a typo.
        if not os.path.isdir(root) and (root != runs_folder() or os.path.lexists(root)):  # noqa: PTH112
            raise InputError(f"{root} is not a folder.")
        workspace = Workspace(root)
        if baselines or task:
            from ..analysis.curves import RETURN
            from ..analysis.naming import task_named
            from ..analysis.sources import on_task, read_baselines

            workspace.task = task_named(task)
            groups = read_baselines(baselines, RETURN)
            workspace.baselines = [on_task(group, workspace.task) for group in groups]
            for group in workspace.baselines:
                if not group.task:
                    raise InputError(
                        f"{group.source} does not say which task it is for. Give --task."
                    )
        if not (os.isatty(_STDIN) and os.isatty(_STDERR)):
            raise InputError(
                "tdmpc-tui needs a terminal. Over SSH use `ssh -t`; in a script, `tdmpc runs`."
            )
    exit_on_hangup(_STDIN)
    app = TdmpcApp(workspace)
    # An orderly exit, which gives the terminal back as it was.
    signal.signal(signal.SIGTERM, lambda number, _: app.exit(return_code=128 + number))
    app.run()
    sys.exit(app.return_code)
