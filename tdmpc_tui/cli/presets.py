"""`tdmpc presets`."""

import click

from . import completion, options
from .output import echo, echo_json, echo_table

_COLUMNS = ("name", "steps", "description")


@click.command()
@click.argument("name", required=False, shell_complete=completion.presets)
@options.as_json
def presets(name: str | None, as_json: bool) -> None:
    """List the presets, or print one in full as TOML that --preset accepts."""
    if name is None:
        _list_presets(as_json)
    else:
        _print_preset(name, as_json)


def _list_presets(as_json: bool) -> None:
    from ..config.presets import summaries

    if as_json:
        echo_json(summaries())
        return
    rows = [[str(summary[column]) for column in _COLUMNS] for summary in summaries()]
    echo_table([[column.upper() for column in _COLUMNS], *rows])
    echo("\npixels/, large/, quick/ and paper/ take any task, as in pixels/hopper-hop.")


def _print_preset(name: str, as_json: bool) -> None:
    from ..config.resolve import resolve, to_table, to_toml

    config = resolve(name)
    if as_json:
        echo_json(to_table(config))
    else:
        echo(_in_ascii(to_toml(config)).rstrip())


def _in_ascii(toml: str) -> str:
    """Use TOML's own escapes, so that what is printed reads back as the same text."""
    return "".join(char if char.isascii() else f"\\U{ord(char):08X}" for char in toml)
