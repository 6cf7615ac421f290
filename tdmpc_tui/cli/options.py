"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from ..config.tables import parse_overrides
from . import completion

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combine(*options: Decorator) -> Decorator:
    """Return one decorator that adds these options, which `--help` lists in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def output(metavar: str, help: str, required: bool = False) -> Decorator:
    """Return `-o`. It names a file if `metavar` has a suffix, and otherwise a folder."""
    paths = completion.files if "." in metavar else completion.folders
    return click.option(
        "-o", "--output", metavar=metavar, required=required, shell_complete=paths, help=help
    )


def policy(help: str) -> Decorator:
    names = completion.one_of("dual", "mpc", "ddpg")
    return click.option("--policy", metavar="dual|mpc|ddpg", shell_complete=names, help=help)


def runs_dir(help: str) -> Decorator:
    return click.option("--runs-dir", metavar="DIR", shell_complete=completion.folders, help=help)


def _overrides(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> Any:
    return parse_overrides(texts)


run = click.argument("run", shell_complete=completion.runs)
targets = click.argument(
    "targets", metavar="RUN_OR_DIR...", nargs=-1, required=True, shell_complete=completion.runs
)
folder = click.argument(
    "folder", metavar="[DIR]", required=False, shell_complete=completion.folders
)
preset = click.option(
    "--preset",
    metavar="NAME|FILE.toml",
    shell_complete=completion.presets,
    help="A preset from `tdmpc presets`, or your own file.",
)
presets = click.option(
    "--preset",
    "presets",
    metavar="NAME",
    multiple=True,
    shell_complete=completion.presets,
    help="A preset, or your own file. Repeat it for more.",
)
baselines = click.option(
    "--baseline",
    "baselines",
    metavar="FILE.csv",
    shell_complete=completion.files,
    multiple=True,
    help="Published curves to draw behind your own. Repeat it for more.",
)
task = click.option(
    "--task",
    shell_complete=completion.tasks,
    help="Replace the preset's task: fish-swim, gym:Pendulum-v1, ...",
)
checkpoint = click.option(
    "--checkpoint",
    default="latest",
    metavar="latest|best|STEP",
    shell_complete=completion.one_of("latest", "best"),
    show_default=True,
)
steps = click.option("--steps", metavar="N", help="The total of env steps, such as 100k or 1e5.")
device = click.option(
    "--device",
    metavar="auto|cpu|cuda[:N]",
    shell_complete=completion.one_of("auto", "cpu", "cuda"),
    help="auto takes a GPU if it can.",
)
threads = click.option("--threads", type=int, metavar="N", help="CPU threads.")
overrides = click.option(
    "--set",
    "overrides",
    metavar="KEY=VALUE",
    shell_complete=completion.settings,
    multiple=True,
    callback=_overrides,
    help="Change a setting, such as eval.episodes=5. Repeat it for more.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
