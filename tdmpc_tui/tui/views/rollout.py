"""The latest checkpoint at play. A subprocess plays it on request, only while this view is open."""

import asyncio
import contextlib
import json
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from ...config.tasks import GOAL_TASKS, is_game
from ...errors import RunError
from ...runs.checkpoints import list_checkpoints
from ...runs.folder import Run
from ..commands import TDMPC, cause, detached
from ..text import hint
from ..theme import RED
from ..workspace import Workspace
from .stage import Frame, Stage
from .view import View, switch

_SIZE, _SIZE_WITH_GOAL = "160x120", "192x96"
_FPS, _EPISODES = 12, 100
_SETTLING_SECONDS = 0.4  # so that scrolling past a run does not load it
_LONGEST_REPLY = 1 << 24

# Carries out that many decisions. It gives None once all the episodes have been played.
Player = Callable[[int], Awaitable[Frame | None]]


class RolloutView(View):
    NAME = "Watch"
    ABOUT = "The latest checkpoint at play"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._paused, self._steps_asked, self._woken = False, 0, asyncio.Event()

    def compose(self) -> ComposeResult:
        yield Stage()

    def show(self) -> None:
        row = self.workspace.selected
        assert row
        saved = bool(list_checkpoints(row.run))
        if not self.is_new(row.run, saved):
            return
        self.workers.cancel_node(self)
        if saved:
            self.run_worker(self._play(row.run))
        else:
            self.query_one(Stage).say("This run has no checkpoint yet.")

    def leave(self) -> None:
        self.is_new()
        self.workers.cancel_node(self)

    def hints(self) -> list[Text]:
        pause = switch("p", "paused", True, "") if self._paused else hint("p", "pause")
        return [pause, hint(".", "step"), hint("f", "full screen"), hint("v", "save an MP4")]

    def toggle_pause(self) -> None:
        self._wake(not self._paused, 0)

    def step(self) -> None:
        """Pause, or if it is paused already, carry out one decision."""
        self._wake(True, self._steps_asked + self._paused)

    def _wake(self, paused: bool, steps: int) -> None:
        self._paused, self._steps_asked = paused, steps
        self._woken.set()
        self.post_message(self.Changed())

    async def _play(self, run: Run) -> None:
        stage = self.query_one(Stage)
        stage.say("Loading the latest checkpoint…")
        await asyncio.sleep(_SETTLING_SECONDS)
        config = self.workspace.record(run).config
        stage.has_goals = bool(config and config.task in GOAL_TASKS)
        stage.is_game = bool(config and is_game(config.task))
        stage.sources = config.agent.SOURCES if config else ()
        try:
            while True:
                await self._play_checkpoint(run, stage)
        except RunError as error:
            stage.say(str(error), RED)

    async def _play_checkpoint(self, run: Run, stage: Stage) -> None:
        """Episode after episode, until one ends and there is a newer checkpoint."""
        newest, size = list_checkpoints(run)[:1], _SIZE_WITH_GOAL if stage.has_goals else _SIZE
        async with _player(run, size, self.workspace.runs_folder) as play:
            count, due = 1, time.monotonic()
            while frame := await play(count):
                if (
                    frame["episode"]
                    and not frame["env_step"]
                    and list_checkpoints(run)[:1] != newest
                ):
                    return
                stage.play(frame)
                count = max(1, round(1 / (_FPS * frame["seconds"])))
                if not self._paused:
                    due = max(due + count * frame["seconds"], time.monotonic() + 0.01)
                    await asyncio.sleep(due - time.monotonic())
                while self._paused and not self._steps_asked:
                    self._woken.clear()
                    await self._woken.wait()
                if self._paused:
                    count, self._steps_asked = 1, self._steps_asked - 1


@contextlib.asynccontextmanager
async def _player(run: Run, size: str, runs_folder: Path) -> AsyncIterator[Player]:
    options = detached(runs_folder)
    options["stdin"] = asyncio.subprocess.PIPE
    with tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *(*TDMPC, "frames", str(run.path), "--size", size, "--episodes", str(_EPISODES)),
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
            limit=_LONGEST_REPLY,
            **options,
        )

        async def play(decisions: int) -> Frame | None:
            assert process.stdin
            assert process.stdout
            process.stdin.write(b"%d\n" % decisions)
            async for line in process.stdout:
                with contextlib.suppress(ValueError):  # a simulator's C code may print too
                    if isinstance(reply := json.loads(line), dict):
                        return reply
            if code := await process.wait():
                raise RunError(cause(errors, code))
            return None

        try:
            yield play
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
