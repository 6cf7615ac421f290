"""The bottom of the screen: the latest notice, and as many keys as there is room for."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.timer import Timer
from textual.widgets import Static

from .keys import KEYS
from .lines import Lines
from .theme import ORANGE, SEVERITY_COLOURS
from .workspace import Notice

_SECONDS = {"information": 6, "warning": 8, "error": 15}
_MAX_CHARACTERS = 300


class Banner(Static):
    """It has rows of its own, so it covers no plot."""

    _timer: Timer | None = None

    def show(self, notice: Notice) -> None:
        message = notice.message.replace("\n", "  ")
        if len(message) > _MAX_CHARACTERS:
            message = message[:_MAX_CHARACTERS] + "…"
        title = f" {notice.title} ", f"bold reverse {SEVERITY_COLOURS[notice.severity]}"
        self.update(Text.assemble(title, " ", message))
        self.display = True
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(_SECONDS[notice.severity], self.on_click)

    def on_click(self) -> None:
        self.display = False


class KeyBar(Lines):
    def draw(self, width: int, height: int) -> list[Text]:
        named = [key for key in KEYS if key.footer]
        shown = []
        for key in sorted(named, key=lambda key: key.rank):
            if (needed := len(key.label) + len(key.footer) + 3) <= width + 1:
                shown.append(key)
                width -= needed
        line = Text(" ")
        for key in filter(shown.__contains__, named):
            click = Style(meta={"action": key.action})
            line.append(key.label, Style(color=ORANGE, bold=True) + click)
            line.append(f" {key.footer}  ", click)
        return [line]

    async def on_click(self, event: events.Click) -> None:
        if "action" in event.style.meta:
            await self.screen.run_action(event.style.meta["action"])
