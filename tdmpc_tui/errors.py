"""The two ways in which a command can fail."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """The user asked for something that cannot be done. Nothing was changed. Exit code 2."""


class RunError(RuntimeError):
    """Something failed while running. Exit code 1."""


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """Return a sentence naming the nearest valid name, with a leading space, or nothing."""
    nearest = difflib.get_close_matches(name[:200], list(valid), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def import_extra(module: str, purpose: str, extra: str) -> Any:
    """Import a module that an extra brings, or refuse with the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        from .installation import add_extras_command

        command = add_extras_command([extra])
        raise InputError(f'{purpose} need the extra "{extra}". Run: {command}') from None
