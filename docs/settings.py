"""Writes settings.md from the config models. A test keeps the two in step."""

import json
from pathlib import Path

from tdmpc_tui.agents.registry import config_class
from tdmpc_tui.config.resolve import resolve, setting_fields, to_table
from tdmpc_tui.config.schema import Config
from tdmpc_tui.config.tables import flatten

PAGE = Path(__file__).with_suffix(".md")
_HEAD = """# Settings

Every key that a preset or `--set` takes, with its value in `fish-swim` and, where it differs, in
`paper/fish-swim`. `tdmpc presets NAME` prints any preset in full. `python docs/settings.py` writes
this page.

| Key | Tuned | Paper | Meaning |
|---|---|---|---|
"""


def page() -> str:
    presets = [flatten(to_table(resolve(name))) for name in ("fish-swim", "paper/fish-swim")]
    rows = []
    for key, field in setting_fields(Config, config_class("tdmpc")):
        shown = key in presets[0] and key not in ("preset", "description")
        tuned, paper = (f"`{json.dumps(values[key])}`" if shown else "" for values in presets)
        meaning = " ".join(field.description.split())
        rows.append(f"| `{key}` | {tuned} | {paper * (paper != tuned)} | {meaning} |\n")
    return _HEAD + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page())
