"""The `tdmpc` command. Heavy imports happen inside each command, so that help comes at once."""

import click

from ..version import __version__
from . import evaluate, export, machine, manage, play, presets, report, sweep, train, tune
from .output import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Train, evaluate and render model-based RL agents.

    \b
    Start with:  tdmpc train --preset cartpole-swingup
    Watch with:  tdmpc-tui
    """


# In the order that `--help` lists them.
for _command in (
    train.train,
    train.resume,
    manage.stop,
    manage.runs,
    manage.prune,
    evaluate.evaluate,
    evaluate.render,
    evaluate.inspect,
    evaluate.frames,
    play.play,
    sweep.sweep,
    report.report,
    tune.tune,
    manage.trust,
    presets.presets,
    machine.doctor,
    machine.bench,
    evaluate.collect,
    export.export,
):
    main.add_command(_command)
