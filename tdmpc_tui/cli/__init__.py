"""The `tdmpc` command. Heavy imports happen inside each command, so that help comes at once."""

import click

from . import deploy, evaluate, machine, managing, play, report, sweep, training, tune
from .output import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tdmpc-tui")
def main() -> None:
    """Train, evaluate and film model-based RL agents.

    \b
    Start with:  tdmpc train --preset cartpole-swingup
    Watch with:  tdmpc-tui
    """


for _command in (
    *(training.train, training.resume, managing.stop, managing.runs, managing.prune),
    *(
        evaluate.evaluate,
        evaluate.render,
        evaluate.inspect,
        evaluate.frames,
        play.play,
        sweep.sweep,
        report.report,
    ),
    *(tune.tune, evaluate.trust, machine.presets, machine.doctor, machine.bench),
    *(evaluate.collect, deploy.export),
):
    main.add_command(_command)
