"""The general dialogs: a question, and a choice from a searchable list."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from ..formatting import printable
from .inputs import Field
from .text import plain

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "Cancel")]

    def frame(self, title: str) -> VerticalScroll:
        frame = VerticalScroll(classes="dialog", can_focus=False)
        frame.border_title = Content(plain(title).plain)
        return frame

    def buttons(self, verb: str, key: str) -> HorizontalGroup:
        return HorizontalGroup(
            Button(Content(f"{verb} ({key})"), id="accept", compact=True),
            Button(Content("Cancel (esc)"), id="cancel", compact=True),
            classes="buttons",
        )

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "accept":
            self.action_accept()
        else:
            self.action_cancel()

    def action_accept(self) -> None:
        raise NotImplementedError

    def action_cancel(self) -> None:
        self.answer(None)

    def answer(self, answer: Answer | None) -> None:
        if self.is_active:  # a second key may have been on its way
            self.dismiss(answer)


class Confirm(Dialog[bool]):
    AUTO_FOCUS = "#cancel"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "accept", "Yes"),
        Binding("n,q", "cancel", "No"),
        Binding("left,right", "app.focus_next", show=False),
    ]

    def __init__(self, title: str, question: str, verb: str) -> None:
        super().__init__()
        self._title, self._question, self._verb = title, question, verb

    def compose(self) -> ComposeResult:
        with self.frame(self._title):
            yield Static(Text(printable(self._question)))
            yield self.buttons(self._verb, "y")

    def action_accept(self) -> None:
        self.answer(True)


class Search(VerticalGroup):
    """A field above a list, which typing narrows and the arrows move through."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(self, field: Input, choices: Sequence[str], first: str = "") -> None:
        super().__init__()
        self.field, self._choices, self._first = field, choices, first
        self._list = OptionList(compact=True)
        self._list.can_focus = False
        self._matches: list[str] = []

    def compose(self) -> ComposeResult:
        yield self.field
        yield self._list

    def on_mount(self) -> None:
        self._narrow()

    @property
    def choice(self) -> str | None:
        self._narrow()
        place = self._list.highlighted
        return None if place is None else self._matches[place]

    def on_input_changed(self) -> None:
        self._narrow()

    def action_move(self, direction: int) -> None:
        if direction > 0:
            self._list.action_cursor_down()
        else:
            self._list.action_cursor_up()

    def _narrow(self) -> None:
        typed = self.field.value.strip().casefold()
        words = typed.replace("_", " ").split()
        matches = [name for name in self._choices if all(w in name.casefold() for w in words)]
        matches.sort(key=lambda name: name.casefold() != typed)
        if matches != self._matches:
            self._matches = matches
            self._list.set_options([Content(plain(name).plain) for name in matches])
            if matches:
                at_first = not typed and self._first in matches
                self._list.highlighted = matches.index(self._first) if at_first else 0


class Picker(Dialog[str]):
    def __init__(self, title: str, choices: Sequence[str], current: str = "") -> None:
        super().__init__()
        self._title = title
        self._search = Search(Field("search", hint="Type to search"), choices, current)

    def compose(self) -> ComposeResult:
        with self.frame(self._title):
            yield self._search

    def on_input_submitted(self) -> None:
        self.answer(self._search.choice)

    def on_option_list_option_selected(self) -> None:
        self.answer(self._search.choice)
