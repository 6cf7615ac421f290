"""The one-line text field."""

from collections.abc import Callable, Mapping

from textual.binding import Binding
from textual.events import Key
from textual.suggester import Suggester
from textual.widgets import Input

from .text import plain

_EDITS = {binding.key: binding.action for binding in Binding.make_bindings(Input.BINDINGS)}


class Field(Input):
    def __init__(
        self, name: str, value: str = "", hint: str = "", suggester: Suggester | None = None
    ) -> None:
        super().__init__(
            plain(value).plain,
            plain(hint).plain,
            name=name,
            suggester=suggester,
            compact=True,
        )
        self.cursor_blink = False
        # In a form, it is shown only while this holds of the form's values.
        self.applies: Callable[[Mapping[str, str]], bool] = lambda values: True

    async def on_key(self, event: Key) -> None:
        """Edit at once. As a binding, a backspace would wait behind keys that arrived with it."""
        if event.key in _EDITS and await self.app.run_action(_EDITS[event.key], self):
            event.stop()

    def replace(self, text: str, start: int, end: int) -> None:
        """Pasted text can hold control codes."""
        super().replace(plain(text.expandtabs(1)).plain, start, end)
