"""The latest checkpoint at play. A subprocess renders it, only while this view is open."""

import asyncio
import base64
import contextlib
import json
import tempfile
import time
from collections import Counter, deque
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from rich.segment import Segment
from rich.text import Text
from textual.app import ComposeResult
from textual.strip import Strip

from ...config.tasks import GOAL_TASKS
from ...errors import RunError
from ...formatting import printable
from ...runs.checkpoints import list_checkpoints
from ...runs.folder import Run
from ..commands import TDMPC, cause, detached
from ..lines import Lines
from ..text import bar, counted, figure, hint, plain
from ..theme import MUTED, RED, SERIES_COLOURS
from .picture import picture
from .view import View

FRAME_SIZE = (160, 120)
_FPS, _EPISODES = 12, 100
_MAX_ROWS, _SIDE_WIDTH = 45, 28
_SETTLING_SECONDS = 0.4  # so that scrolling past a run does not load it

Frame = dict[str, Any]


class RolloutView(View):
    NAME = "Watch"
    ABOUT = "The latest checkpoint at play"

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
        return [hint("f", "full screen"), hint("v", "save an MP4")]

    async def _play(self, run: Run) -> None:
        stage = self.query_one(Stage)
        stage.say("Loading the latest checkpoint…")
        await asyncio.sleep(_SETTLING_SECONDS)
        config = self.workspace.record(run).config
        stage.has_goals = bool(config and config.task in GOAL_TASKS)
        stage.sources = config.agent.SOURCES if config else ()
        try:
            while True:
                await self._play_checkpoint(run, stage)
        except RunError as error:
            stage.say(str(error), RED)

    async def _play_checkpoint(self, run: Run, stage: "Stage") -> None:
        """Episode after episode, until one ends and there is a newer checkpoint."""
        newest, episodes = list_checkpoints(run)[:1], 0
        async with contextlib.aclosing(_frames(run, self.workspace.runs_folder)) as frames:
            due = time.monotonic()
            async for frame in frames:
                if len(frame["returns"]) > episodes and list_checkpoints(run)[:1] != newest:
                    return
                episodes = len(frame["returns"])
                stage.play(frame)
                # Reading no faster than the simulated time holds the subprocess back as well.
                due = max(due + 1 / frame["fps"], time.monotonic() + 0.01)
                await asyncio.sleep(due - time.monotonic())


async def _frames(run: Run, runs_folder: Path) -> AsyncGenerator[Frame]:
    size = "x".join(map(str, FRAME_SIZE))
    options = f"--size {size} --fps {_FPS} --episodes {_EPISODES} --device cpu".split()
    with tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *(*TDMPC, "frames", str(run.path), *options),
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
            limit=1 << 17,
            **detached(runs_folder),
        )
        assert process.stdout
        try:
            async for line in process.stdout:
                with contextlib.suppress(ValueError):  # a simulator's C code may print too
                    yield json.loads(line)
            if code := await process.wait():
                raise RunError(cause(errors, code))
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


class Stage(Lines):
    """The picture, and beside it who is acting."""

    def __init__(self) -> None:
        super().__init__()
        self.sources: tuple[str, ...] = ()
        self.has_goals = False  # then a return is 1 for a success
        self.frame: Frame | None = None
        self._message = Text()
        self._choosers: deque[str] = deque(maxlen=_FPS * 20)

    def say(self, message: str, colour: str = MUTED) -> None:
        self.frame, self._message = None, Text(printable(message), colour)
        self._choosers.clear()
        self.redraw()

    def play(self, frame: Frame) -> None:
        self.frame = frame
        if frame["source"] in self.sources:
            self._choosers.append(frame["source"])
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text | Strip]:
        if self.frame is None:
            wrapped = self._message.wrap(self.app.console, width, justify="center")
            return [*[Text()] * ((height - len(wrapped)) // 2), *wrapped]
        side = _SIDE_WIDTH + 2 if width >= 2 * _SIDE_WIDTH else 0
        aspect = 2 * FRAME_SIZE[0] / FRAME_SIZE[1]  # a cell is twice as tall as it is wide
        rows = max(1, min(height, _MAX_ROWS, int((width - side) / aspect)))
        columns = max(1, min(width, int(rows * aspect)))
        rgb = base64.b64decode(self.frame["rgb"])
        image = picture(rgb, FRAME_SIZE, columns, rows, colour=not self.app.no_color)
        margin = Strip([Segment(" " * ((width - columns - side) // 2))])
        facts = [self.fitted(Text("  ") + line, side) for line in self._facts(self.frame)]
        return [Strip.join([margin, line, *facts[y : y + 1]]) for y, line in enumerate(image)]

    def _facts(self, frame: Frame) -> list[Text]:
        returns = frame["returns"]
        facts = {
            "checkpoint": f"{frame['checkpoint']:,} steps",
            "episode": f"{len(returns) + 1}, step {frame['env_step']:,}",
        }
        if self.has_goals:
            facts["reached"] = f"{sum(returns):.0f} of {counted(len(returns), 'goal')}"
        else:
            facts["last return"] = figure(returns[-1] if returns else None)
        lines = [Text.assemble((f"{name:12}", MUTED), fact) for name, fact in facts.items()]
        if not self._choosers:
            return lines
        colours = dict(zip(self.sources, SERIES_COLOURS, strict=False))
        acting, counts = self._choosers[-1], Counter(self._choosers)
        chooser = plain(f" {acting} ", f"bold reverse {colours.get(acting, '')}")
        lines += [Text(), Text.assemble((f"{'chosen by':12}", MUTED), chooser)]
        recent = list(self._choosers)[-_SIDE_WIDTH:]
        lines += [Text.assemble(*((name[0], colours.get(name, "")) for name in recent)), Text()]
        lines.append(Text("share of recent frames", MUTED))
        for name in filter(counts.get, self.sources):
            share = counts[name] / len(self._choosers)
            lines.append(Text.assemble(f"{name:8}", bar(share, 14, colours.get(name, ""))))
            lines[-1].append(f"{share:5.0%}")
        return lines
