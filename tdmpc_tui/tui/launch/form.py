"""The form that starts new runs."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.widget import Widget
from textual.widgets import Static

from ...agents.registry import config_class
from ...config.catalog import preset_names
from ...config.resolve import resolve, setting_fields, to_table
from ...config.schema import Config
from ...config.tables import flatten
from ...errors import InputError
from ..cluster import cluster_fields
from ..commands import folder_prefix
from ..dialogs import Search
from ..forms import Form, Plan, Values, WordSuggester
from ..inputs import Field
from ..text import plain
from ..theme import MUTED
from .plan import plan_launch

_FIRST_PRESET = "cartpole-swingup"
_HINTS = {
    "preset": "type to search; or FILE.toml, or gym:ID",
    "seeds": "1, or several as in 1-3,7",
    "steps": "the preset's, or as in 100k",
    "device": "auto, cpu or cuda:N",
    "name": "from the preset and seed",
    "overrides": "KEY=VALUE ..., as in agent.beta=0.1",
}


class LaunchForm(Form):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "take_preset", show=False, priority=True)  # in order with the tabs
    ]

    def __init__(self, title: str, runs_folder: Path, values: Values) -> None:
        fields = {name: Field(name, values.get(name, ""), hint) for name, hint in _HINTS.items()}
        fields["device"].suggester = WordSuggester(lambda: ("auto", "cpu", "cuda"))
        fields["overrides"].suggester = WordSuggester(lambda: (f"{key}=" for key in self._settings))
        planner = partial(plan_launch, runs_folder)
        every = [*fields.values(), *cluster_fields(values)]
        super().__init__(title, "Start", every, planner, folder_prefix(runs_folder))
        self._search = Search(fields["preset"], preset_names(), _FIRST_PRESET)
        self._about = Static()
        self._described: str | None = None
        self._settings: dict[str, Text] = {}

    def field_widget(self, field: Field) -> Widget:
        if field.name == "overrides":
            return VerticalGroup(field, self._about)
        return self._search if field.name == "preset" else field

    def values(self) -> Values:
        typed = super().values()
        return {**typed, "preset": self._search.choice or typed["preset"]}

    def check(self) -> Plan | None:
        if (preset := self.values()["preset"]) != self._described:
            self._described, self._settings = preset, _describe_settings(preset)
        key = self.fields["overrides"].value.rpartition(" ")[2].partition("=")[0]
        matches = (text for name, text in self._settings.items() if key and name.startswith(key))
        self._about.update(about := self._settings.get(key) or next(matches, Text()))
        self._about.display = bool(about)
        return super().check()

    def on_option_list_option_highlighted(self) -> None:
        self.check()

    def on_option_list_option_selected(self) -> None:
        self.action_take_preset()

    def on_descendant_focus(self) -> None:
        """The list is for choosing. After that its room goes to the rest of the form."""
        if self.focused is self._search.field:
            self._search.add_class("open")
        elif self._search.has_class("open"):
            self._search.remove_class("open")
            self._search.field.value = self.values()["preset"]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        choosing = self.focused is self._search.field  # the arrows then move through its list
        if action in ("next_field", "previous_field"):
            return not choosing
        return action != "take_preset" or choosing

    def action_take_preset(self) -> None:
        self.set_focus(self.fields["seeds"])


def _describe_settings(preset: str) -> dict[str, Text]:
    """Each setting's value in the preset, and its meaning."""
    try:
        config = resolve(preset)
    except InputError:
        return {}
    values = flatten(to_table(config))
    return {
        key: plain(f"{key} is {values.get(key, 'unset')}. {field.description}", MUTED)
        for key, field in setting_fields(Config, config_class(config.agent.name))
    }
