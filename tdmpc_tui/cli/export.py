"""`tdmpc export`."""

from typing import Any

import click

from . import options
from .output import echo, echo_json, echo_table, stdout_to_stderr


@click.command()
@options.run
@options.output("FILE.onnx", "The file to write.", required=True)
@options.policy("Who acts. By default as in `tdmpc eval`.")
@options.checkpoint
@options.overrides
@options.as_json
def export(as_json: bool, **arguments: Any) -> None:
    """Write a checkpoint's policy as ONNX, to run with neither torch nor this package."""
    from .. import api

    with stdout_to_stderr(as_json):
        result = api.export(**arguments)
    sides = {"inputs": result.inputs, "outputs": result.outputs}
    if as_json:
        ports = {side: {k: x._asdict() for k, x in each.items()} for side, each in sides.items()}
        echo_json(vars(result) | ports | {"path": str(result.path)})
        return
    echo(f"Wrote {result.path}: the {result.policy} policy at {result.env_step:,} env steps.")
    rows = []
    for side, each in sides.items():
        for name, port in each.items():
            shape = ", ".join(map(str, (result.batch or "N", *port.shape)))
            rows.append([side.removesuffix("s"), name, port.dtype, f"[{shape}]"])
    echo_table(rows)
    echo(f"It matched the agent in {result.matched} of {result.checked} decisions.")
    if result.action_repeat > 1:
        echo(f"Hold each action for {result.action_repeat} env steps.")
