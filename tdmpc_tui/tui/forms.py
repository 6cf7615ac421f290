"""A form that stands for `tdmpc` commands: checked as you type, and showing what it will run."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Button, Label, Static

from ..config.tables import Table, parse_overrides
from ..errors import InputError
from ..formatting import printable
from .dialogs import Dialog
from .inputs import Field
from .theme import GREEN, MUTED, RED

_COMMANDS_SHOWN = 2

Values = Mapping[str, str]


@dataclass(frozen=True)
class Plan:
    summary: str
    commands: list[list[str]]  # the arguments of each `tdmpc`


class Form(Dialog[Plan]):
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority, or keys that arrive together over a slow link all land in one field.
        Binding("tab", "app.focus_next", show=False, priority=True),
        Binding("shift+tab", "app.focus_previous", show=False, priority=True),
        Binding("down", "next_field", show=False, priority=True),
        Binding("up", "previous_field", show=False, priority=True),
    ]

    def __init__(
        self,
        title: str,
        verb: str,
        fields: Sequence[Field],
        planner: Callable[[Values], Plan],
        prefix: str = "",
    ) -> None:
        """`planner` raises InputError for invalid values."""
        super().__init__()
        self._title, self._verb, self._prefix = title, verb, prefix
        self.fields = {str(field.name): field for field in fields}
        self._planner = planner

    def compose(self) -> ComposeResult:
        with self.frame(self._title):
            for name, field in self.fields.items():
                with HorizontalGroup(classes="field", id=name):
                    yield Label("GPUs" if name == "gpus" else name.capitalize())
                    yield self.field_widget(field)
            yield Static(id="validation")
            yield Static(id="command")
            yield self.buttons(self._verb, "enter")

    def field_widget(self, field: Field) -> Widget:
        """A subclass may put more beside a field."""
        return field

    def values(self) -> Values:
        return {name: field.value.strip() for name, field in self.fields.items()}

    def on_mount(self) -> None:
        self.check()

    def on_input_changed(self) -> None:
        self.check()

    def on_input_submitted(self) -> None:
        self.action_accept()

    def action_next_field(self) -> None:
        self.focus_next()

    def action_previous_field(self) -> None:
        self.focus_previous()

    def action_accept(self) -> None:
        if plan := self.check():
            self.answer(plan)

    def check(self) -> Plan | None:
        plan, commands = None, []
        for name, field in self.fields.items():
            self.query_one(f"#{name}").display = field.applies(self.values())
        try:
            plan = self._planner(self.values())
            validation = Text(printable(f"✓ {plan.summary}"), GREEN)
            commands = [f"{self._prefix}tdmpc {shlex.join(words)}" for words in plan.commands]
        except InputError as error:
            validation = Text(printable(f"✗ {error}"), RED)
        if (more := len(commands) - _COMMANDS_SHOWN) > 1:
            commands[_COMMANDS_SHOWN:] = [f"# and {more} more like them"]
        self.query_one("#validation", Static).update(validation)
        self.query_one("#command", Static).update(Text(printable("\n".join(commands)), MUTED))
        self.query_one("#accept", Button).disabled = plan is None
        return plan


class WordSuggester(Suggester):
    """Completes the word that is being typed."""

    def __init__(self, words: Callable[[], Iterable[str]]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._words = words

    async def get_suggestion(self, value: str) -> str | None:
        typed = value.rpartition(" ")[2]
        matches = (word for word in self._words() if typed and word.startswith(typed))
        return next((value + word.removeprefix(typed) for word in matches), None)


def options(**values: Any) -> list[str]:
    """`steps="1M"` as `--steps 1M`. Empty values are left out, and a list repeats its option."""
    words = []
    for name, given in values.items():
        for value in given if isinstance(given, list) else [given]:
            words += [f"--{name}", str(value)] if value not in ("", None) else []
    return words


def assignments(text: str) -> tuple[list[str], Table]:
    """Overrides typed as in a shell: the words, and what they set."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"Overrides: {str(error).lower()}.") from None
    return words, parse_overrides(words)
