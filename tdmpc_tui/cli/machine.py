"""`tdmpc presets`, `tdmpc doctor` and `tdmpc bench`: what can be run here, and how fast."""

from typing import Any

import click

from . import options
from .output import say, say_json, say_table, sparing_stdout


@click.command()
@options.preset_name
@options.as_json
def presets(name: str | None, as_json: bool) -> None:
    """List the presets, or print one in full as TOML that --preset accepts."""
    if name is not None:
        from ..config.resolve import resolve, to_table, to_toml

        config = resolve(name)
        say_json(to_table(config)) if as_json else say(_in_ascii(to_toml(config)).rstrip())
        return
    from ..config.presets import summaries

    listed = summaries()
    if as_json:
        say_json(listed)
    else:
        columns = ("name", "steps", "description")
        say_table(
            [
                [name.upper() for name in columns],
                *([str(row[c]) for c in columns] for row in listed),
            ]
        )
        say("\npixels/, large/ and paper/ take any task, as in pixels/hopper-hop.")


def _in_ascii(toml: str) -> str:
    """With TOML's own escapes, so that what is printed reads back as the same text."""
    return "".join(char if char.isascii() else f"\\U{ord(char):08X}" for char in toml)


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Check the device, precision, GL backend and encoder, and say how to mend each."""
    from ..training.diagnosis import examine

    findings = examine()
    if as_json:
        say_json({finding.name: finding._asdict() for finding in findings})
    else:
        say_table(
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

    with sparing_stdout(as_json):
        figures = measure(sized(config), seconds)
    if as_json:
        say_json(figures)
        return
    say(
        "{hardware}, {precision}, threads: {threads}, compiled: {compile}\n"
        "  decision  {act_ms:8.2f} ms\n"
        "  update    {update_ms:8.2f} ms\n"
        "  training  {env_steps_per_second:8,.0f} env steps/s".format(**figures)
    )
