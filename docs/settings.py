"""Writes settings.md from the config models. A test keeps the two in step."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from tdmpc_tui.config.resolve import resolve, setting_fields, to_table
from tdmpc_tui.config.schema import Config
from tdmpc_tui.config.tables import flatten

PAGE = Path(__file__).with_suffix(".md")
_HEAD = """# Settings

Every key that a preset or `--set` takes, with its value in one preset and, where it differs, in a
second. `tdmpc presets NAME` prints any preset in full. `python docs/settings.py` writes this page.
"""
_SECTIONS = {
    "TD-MPC": ("fish-swim", "paper/fish-swim"),
    "Introspective RL": ("introspective/mountain-car", "introspective/mountain-car-explore-linear"),
    "MuZero": ("muzero/connect-four", "muzero/pong"),
    "LEXA": ("lexa/point-mass", "lexa/walker"),
}


def _meaning(field: FieldInfo) -> str:
    """Return the description, with the setting's choices if it does not name them all."""
    text = " ".join(field.description.split()).replace("|", r"\|")
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    quoted = [f"`{choice}`" for choice in choices]
    if len(quoted) > 1 and not all(choice in text for choice in quoted):
        text += f" One of {', '.join(quoted)}."
    return text


def _section(title: str, names: tuple[str, str], of_agent: bool) -> str:
    configs = [resolve(name) for name in names]
    presets = [flatten(to_table(config)) for config in configs]
    lines = [
        f"## {title}",
        "",
        f"| Key | `{names[0]}` | `{names[1]}` | Meaning |",
        "|---" * 4 + "|",
    ]
    for key, field in setting_fields(Config, type(configs[0].agent)):
        if key.startswith("agent.") == of_agent:
            shown = key in presets[0] and key not in ("preset", "description")
            first, second = (f"`{json.dumps(values[key])}`" if shown else "" for values in presets)
            meaning = _meaning(field)
            lines.append(f"| `{key}` | {first} | {second * (second != first)} | {meaning} |")
    return "\n".join(["", *lines, ""])


def page() -> str:
    agents = [_section(title, names, of_agent=True) for title, names in _SECTIONS.items()]
    return "".join([_HEAD, _section("Every run", _SECTIONS["TD-MPC"], of_agent=False), *agents])


if __name__ == "__main__":
    PAGE.write_text(page())
