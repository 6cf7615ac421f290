"""`tdmpc doctor` and `tdmpc bench`: what can be run here, and how fast."""

from typing import Any

import click

from . import options
from .output import echo, echo_json, echo_table, stdout_to_stderr


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Check the device, precision, compiler, GL backend and encoder, and say how to fix each."""
    from ..training.diagnosis import examine

    findings = examine()
    if as_json:
        echo_json({finding.name: finding._asdict() for finding in findings})
    else:
        echo_table(
            [
                ["ok" if ok else "FAULT", name, f"{detail}  {remedy}"]
                for name, ok, detail, remedy in findings
            ]
        )


@click.command()
@options.preset
@options.task
@options.device
@options.threads
@options.overrides
@click.option("--seconds", type=click.FloatRange(0, 3600), default=6, help="How long to measure.")
@options.as_json
def bench(
    preset: str | None, overrides: dict[str, Any], seconds: float, as_json: bool, **named: Any
) -> None:
    """Time a preset's decisions and updates on this machine. It writes nothing."""
    from ..config.resolve import named_overrides, resolve

    config = resolve(preset, named_overrides(overrides, **named))
    from ..training.starting import sized
    from ..training.timing import measure

    with stdout_to_stderr(as_json):
        figures = measure(sized(config), seconds)
    if as_json:
        echo_json(figures)
        return
    echo(
        "{hardware}, {precision}, threads: {threads}, compiled: {compile}\n"
        "  decision  {act_ms:8.2f} ms\n"
        "  update    {update_ms:8.2f} ms\n"
        "  training  {env_steps_per_second:8,.0f} env steps/s".format(**figures)
    )
