"""Nested TOML tables: reading, merging, and addressing by dotted key."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..agents.settings import parse_float
from ..errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_DIGITS = 100

_TOO_DEEP = f"is nested too deeply: the limit is {MAX_DEPTH} levels"
_TOO_LONG = f"holds a number of more than {MAX_DIGITS} digits"

Table = dict[str, Any]


def read_toml(path: Path) -> Table:
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} cannot be the name of a file.")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of 1 MB for a config file.")
        text = content.decode("utf-8-sig")
        return _parse_toml(text, str(path))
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


def _parse_toml(text: str, source: str) -> Table:
    try:
        table = tomllib.loads(text, parse_float=parse_float)
    except tomllib.TOMLDecodeError:
        raise
    except RecursionError:
        raise InputError(f"{source} {_TOO_DEEP}.") from None
    except ValueError:  # from `int`, which refuses thousands of digits
        raise InputError(f"{source} {_TOO_LONG}.") from None
    _check_size(table, source)
    return table


def _check_size(value: Any, source: str, depth: int = 0) -> None:
    """Refuse what later code could neither recurse through nor print."""
    if depth > MAX_DEPTH:
        raise InputError(f"{source} {_TOO_DEEP}.")
    if isinstance(value, int) and abs(value) >= 10**MAX_DIGITS:
        raise InputError(f"{source} {_TOO_LONG}.")
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            _check_size(item, source, depth + 1)


def merge(base: Mapping[str, Any], *overlays: Mapping[str, Any]) -> Table:
    """Return `base` with each overlay laid over it, table by table."""
    merged = dict(base)
    for overlay in overlays:
        for key, value in overlay.items():
            if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
                value = merge(merged[key], value)
            merged[key] = value
    return merged


def nest(dotted: Mapping[str, Any]) -> Table:
    """Turn `{"a.b": 1}` into `{"a": {"b": 1}}`."""
    table: Table = {}
    for key, value in dotted.items():
        _check_size(value, f"The setting {key:.60}", depth=key.count(".") + 1)
        for part in reversed(key.split(".")):
            value = {part: value}
        table = merge(table, value)
    return table


def flatten(table: Mapping[str, Any], prefix: str = "") -> Table:
    """Turn `{"a": {"b": 1}}` into `{"a.b": 1}`."""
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


def parse_value(text: str, key: str = "a setting") -> Any:
    """Read a value typed on the command line: as TOML reads it, or else as plain text."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.startswith(".") and text[1:2].isdigit():
        text = f"0{text}"
    if "\n" in text or ("#" in text and text[0] not in "\"'[{"):
        return text
    try:
        return _parse_toml(f"value = {text}", f"The value of {key:.60}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_overrides(assignments: Iterable[str]) -> Table:
    """Turn `["agent.beta=0.1"]` into `{"agent.beta": 0.1}`."""
    return {key: parse_value(text, key) for key, text in map(split_assignment, assignments)}


def split_assignment(assignment: str) -> tuple[str, str]:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"'{assignment:.200}' is not KEY=VALUE, such as agent.beta=0.1.")
    return key.strip(), text
