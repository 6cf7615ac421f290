"""`tdmpc export`."""

from typing import Any

import click

from . import completion, options
from .output import say, say_json, say_table, sparing_stdout


@click.command()
@options.run
@click.option(
    "-o",
    "--output",
    metavar="FILE.onnx",
    required=True,
    shell_complete=completion.files,
    help="The file to write.",
)
@click.option(
    "--policy",
    metavar="dual|mpc|ddpg",
    shell_complete=completion.one_of("dual", "mpc", "ddpg"),
    help="Who acts. By default as in `tdmpc eval`.",
)
@options.checkpoint
@options.overrides
@options.as_json
def export(as_json: bool, **arguments: Any) -> None:
    """Write a checkpoint's policy as ONNX, to run with neither torch nor this package."""
    from .. import api

    with sparing_stdout(as_json):
        result = api.export(**arguments)
    sides = {"inputs": result.inputs, "outputs": result.outputs}
    if as_json:
        ports = {side: {k: x._asdict() for k, x in each.items()} for side, each in sides.items()}
        say_json(vars(result) | ports | {"path": str(result.path)})
        return
    say(f"Wrote {result.path}: the {result.policy} policy at {result.env_step:,} env steps.")
    say_table(
        [
            [
                side[:-1],
                name,
                port.dtype,
                f"[{', '.join(map(str, (result.batch or 'N', *port.shape)))}]",
            ]
            for side, each in sides.items()
            for name, port in each.items()
        ]
    )
    say(f"It matched the agent in {result.matched} of {result.checked} decisions.")
    if result.action_repeat > 1:
        say(f"Hold each action for {result.action_repeat} env steps.")
