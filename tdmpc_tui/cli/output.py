"""What commands print, and how they exit."""

import contextlib
import io
import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from ..errors import InputError, RunError
from ..formatting import printable


class Commands(click.Group):
    """Turns every foreseen failure into one message and its exit code."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        with reporting_errors():
            return super().invoke(ctx)


@contextlib.contextmanager
def reporting_errors() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr is, for an ASCII locale
    try:
        with logging_to(
            lambda text: echo(text, err=True), lambda line: line.levelno == logging.WARNING
        ):
            yield
    except (InputError, RunError) as error:
        echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


def echo(text: str, err: bool = False) -> None:
    """Print a line. A closed pipe or terminal is no reason to lose a run."""
    with contextlib.suppress(OSError):
        # Not `click.echo`, since a live bar swaps these streams to print above itself.
        print(printable(text), file=sys.stderr if err else sys.stdout, flush=True)


def echo_json(document: Any) -> None:
    echo(json.dumps(document, indent=2))


def echo_table(rows: Sequence[Sequence[str]]) -> None:
    rows = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def stdout_to_stderr(enabled: bool) -> contextlib.AbstractContextManager[Any]:
    """Keep what an environment prints out of a command's JSON."""
    return contextlib.redirect_stdout(sys.stderr) if enabled else contextlib.nullcontext()


@contextlib.contextmanager
def logging_to(
    write: Callable[[str], None], wanted: Callable[[logging.LogRecord], bool]
) -> Iterator[None]:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if wanted(record):
                write(record.getMessage())

    package, handler = logging.getLogger("tdmpc_tui"), Handler()
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
