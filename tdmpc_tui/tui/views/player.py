"""The subprocess that plays a run's latest checkpoint for Watch."""

import asyncio
import contextlib
import json
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

from ...errors import RunError
from ...runs.folder import Run
from ..commands import TDMPC, detached_options, error_message, start_error

_EPISODES = 100
_LONGEST_REPLY = 1 << 24

Frame = dict[str, Any]  # a reply of `tdmpc frames`
# Carries out that many decisions. It gives None once all the episodes have been played.
Player = Callable[[int], Awaitable[Frame | None]]


@contextlib.asynccontextmanager
async def open_player(run: Run, size: str, runs_folder: Path) -> AsyncIterator[Player]:
    options = detached_options(runs_folder)
    options["stdin"] = asyncio.subprocess.PIPE
    with tempfile.TemporaryFile() as errors:
        try:
            process = await asyncio.create_subprocess_exec(
                *(*TDMPC, "frames", str(run.path), "--size", size, "--episodes", str(_EPISODES)),
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                limit=_LONGEST_REPLY,
                **options,
            )
        except OSError as error:  # as at a login node's limit on processes
            raise start_error(error) from None

        async def play(decisions: int) -> Frame | None:
            assert process.stdin
            assert process.stdout
            process.stdin.write(b"%d\n" % decisions)
            async for line in process.stdout:
                with contextlib.suppress(ValueError):  # a simulator's C code may print too
                    if isinstance(reply := json.loads(line), dict):
                        return reply
            if code := await process.wait():
                raise RunError(error_message(errors, code))
            return None

        try:
            yield play
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
