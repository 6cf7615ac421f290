"""Nested TOML tables: reading, merging, and addressing by dotted key."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..agents.settings import parse_float
from ..errors import InputError

MAX_FILE_BYTES = 1_000_000

Table = dict[str, Any]


def read_toml(path: Path) -> Table:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of 1 MB for a config file.")
        text = content.decode("utf-8-sig")
        return tomllib.loads(text, parse_float=parse_float)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        # The line is spelt out, since the fault is often a curly quote or an invisible space.
        place, lines = re.search(r"at line (\d+)", str(error)), text.split("\n")
        line = lines[int(place[1]) - 1 if place else -1].rstrip("\r")
        raise InputError(
            f'{path} is not valid TOML: {error}, in {line[:80]!a}. Write as in steps = "100k".'
        ) from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None


def merge(base: Mapping[str, Any], *overlays: Mapping[str, Any]) -> Table:
    """`base` with each overlay laid over it, table by table."""
    merged = dict(base)
    for overlay in overlays:
        for key, value in overlay.items():
            if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
                value = merge(merged[key], value)
            merged[key] = value
    return merged


def nest(dotted: Mapping[str, Any]) -> Table:
    """`{"a.b": 1}` as `{"a": {"b": 1}}`."""
    table: Table = {}
    for key, value in dotted.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        table = merge(table, value)
    return table


def flatten(table: Mapping[str, Any], prefix: str = "") -> Table:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`."""
    flat: Table = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def is_under(key: str, roots: Iterable[str]) -> bool:
    """Whether a dotted key is one of `roots`, or lies in a table that is."""
    return any(key == root or key.startswith(f"{root}.") for root in roots)


def parse_value(text: str) -> Any:
    """A value typed on the command line: as TOML reads it, or else as plain text."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.startswith(".") and text[1:2].isdigit():
        text = f"0{text}"
    if "\n" in text or ("#" in text and text[0] not in "\"'[{"):
        return text
    try:
        return tomllib.loads(f"value = {text}", parse_float=parse_float)["value"]
    except (ValueError, RecursionError):
        return text


def parse_overrides(assignments: Iterable[str]) -> Table:
    """`["agent.beta=0.1"]` as `{"agent.beta": 0.1}`."""
    return {key: parse_value(text) for key, text in map(split_assignment, assignments)}


def split_assignment(assignment: str) -> tuple[str, str]:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"'{assignment}' is not KEY=VALUE, such as agent.beta=0.1.")
    return key.strip(), text
