"""Running `tdmpc` commands. They inherit nothing from the terminal, and outlive the app."""

import asyncio
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from ..errors import RunError
from ..runs.folder import runs_folder
from .text import short_path

TDMPC = (sys.executable, "-P", "-m", "tdmpc_tui")
_POLL_SECONDS = 0.2


def detached_options(folder: Path) -> dict[str, Any]:
    """Return the `Popen` options that detach a subprocess, and put its runs in `folder`."""
    environment = os.environ | {"TDMPC_RUNS": str(folder)}
    return {"stdin": subprocess.DEVNULL, "start_new_session": True, "env": environment}


def folder_prefix(folder: Path) -> str:
    """What to type before `tdmpc` for its runs to go to `folder`."""
    return "" if folder == runs_folder() else f"TDMPC_RUNS={shlex.quote(short_path(folder))} "


async def run_commands(
    commands: Sequence[Sequence[str]], folder: Path, keep_going: bool = False
) -> str:
    """Run commands in turn, and return what they printed.

    One shell runs them all, so the later ones still start if the app is closed meanwhile. Output
    goes to files, since a pipe would break then. asyncio's subprocesses would be killed.
    """
    on_failure = "code=$?" if keep_going else "exit"
    lines = [f"{shlex.join([*TDMPC, *command, '--json'])} || {on_failure}" for command in commands]
    script = "\n".join(["code=0", *lines, "exit $code"])
    try:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                script, shell=True, stdout=output, stderr=errors, **detached_options(folder)
            )
            while process.poll() is None:
                await asyncio.sleep(_POLL_SECONDS)
            if process.returncode:
                raise RunError(error_message(errors, process.returncode))
            return _contents(output)
    except (OSError, ValueError) as error:
        raise start_error(error) from None


def start_error(error: Exception) -> RunError:
    return RunError(f"Cannot start tdmpc: {error}")


def error_message(errors: IO[bytes], code: int) -> str:
    """Why a command failed, from the file that was its stderr."""
    lines = _contents(errors).strip().splitlines()
    named = [line.removeprefix("Error: ") for line in lines if line.startswith("Error: ")]
    return "\n".join(named or lines[-1:]) or f"tdmpc ended with exit code {code}."


def _contents(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
