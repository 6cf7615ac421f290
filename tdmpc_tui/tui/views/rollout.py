"""The latest checkpoint at play. A subprocess plays it on request, only while this view is open."""

import asyncio
import time

from rich.text import Text
from textual.app import ComposeResult

from ...config.tasks import GOAL_TASKS, is_game
from ...errors import RunError
from ...runs.checkpoints import list_checkpoints
from ...runs.folder import Run
from ..text import hint
from ..theme import RED
from ..workspace import Workspace
from .frame_display import FrameDisplay
from .player import open_player
from .view import View, toggle_hint

_SIZE, _SIZE_WITH_GOAL = "160x120", "192x96"
_FPS = 12
_DEBOUNCE_SECONDS = 0.4  # so that scrolling past a run does not load it


class RolloutView(View):
    NAME = "Watch"
    ABOUT = "The latest checkpoint at play"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._paused, self._steps_asked, self._woken = False, 0, asyncio.Event()

    def compose(self) -> ComposeResult:
        yield FrameDisplay()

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
            self.query_one(FrameDisplay).show_message("This run has no checkpoint yet.")

    def leave(self) -> None:
        self.is_new()  # so that it starts again when it is next shown
        self.workers.cancel_node(self)

    def hints(self) -> list[Text]:
        pause = toggle_hint("p", "paused", True, "") if self._paused else hint("p", "pause")
        return [pause, hint(".", "step"), hint("f", "full screen"), hint("v", "save an MP4")]

    def toggle_pause(self) -> None:
        self._wake(not self._paused, 0)

    def step(self) -> None:
        """Pause, or if it is paused already, carry out one decision."""
        self._wake(True, self._steps_asked + 1 if self._paused else 0)

    def _wake(self, paused: bool, steps: int) -> None:
        self._paused, self._steps_asked = paused, steps
        self._woken.set()
        self.post_message(self.Changed())

    async def _play(self, run: Run) -> None:
        display = self.query_one(FrameDisplay)
        display.show_message("Loading the latest checkpoint…")
        await asyncio.sleep(_DEBOUNCE_SECONDS)
        config = self.workspace.run_data(run).config
        display.has_goals = bool(config and config.task in GOAL_TASKS)
        display.is_game = bool(config and is_game(config.task))
        display.sources = config.agent.SOURCES if config else ()
        try:
            while True:
                await self._play_checkpoint(run, display)
        except RunError as error:
            display.show_message(str(error), RED)

    async def _play_checkpoint(self, run: Run, display: FrameDisplay) -> None:
        """Episode after episode, until one ends and there is a newer checkpoint."""
        newest, size = list_checkpoints(run)[:1], _SIZE_WITH_GOAL if display.has_goals else _SIZE
        async with open_player(run, size, self.workspace.runs_folder) as play:
            count, due = 1, time.monotonic()
            while frame := await play(count):
                between_episodes = frame["episode"] and not frame["env_step"]
                if between_episodes and list_checkpoints(run)[:1] != newest:
                    return
                display.show_frame(frame)
                count = max(1, round(1 / (_FPS * frame["seconds"])))
                if not self._paused:
                    due = max(due + count * frame["seconds"], time.monotonic() + 0.01)
                    await asyncio.sleep(due - time.monotonic())
                while self._paused and not self._steps_asked:
                    self._woken.clear()
                    await self._woken.wait()
                if self._paused:
                    count, self._steps_asked = 1, self._steps_asked - 1
