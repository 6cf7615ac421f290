"""Every key of the dashboard, once: for the bindings, the footer, the help and the palette."""

from typing import NamedTuple

from textual.binding import Binding

# These take effect before the next key is dispatched, which may be for the field they open.
PRIORITY_ACTIONS = ("view", "filter", "choose_metric")


class Key(NamedTuple):
    keys: str
    action: str
    meaning: str
    footer: str = ""  # its name in the footer, if it is there
    rank: int = 0  # in a narrow footer, the lowest stay
    shown_as: str = ""

    @property
    def label(self) -> str:
        return self.shown_as or self.keys

    @property
    def binding(self) -> Binding:
        return Binding(self.keys, self.action, show=False, priority=self.action in PRIORITY_ACTIONS)


SECTIONS = {
    "Runs": [
        Key("n", "act('launch')", "Start new runs", "New", 1),
        Key("x", "act('stop')", "Save and stop", "Stop", 1),
        Key("r", "act('resume')", "Resume or extend", "Resume", 1),
        Key("c", "act('clone')", "Clone with changes", "Clone", 4),
        Key("e", "act('evaluate')", "Evaluate, and keep the result", "Eval", 2),
        Key("v", "act('render')", "Render an MP4 video", "Video", 4),
        Key("d", "act('delete')", "Delete", "Delete", 5),
    ],
    "Table": [
        Key("up,k", "move(-1)", "Previous run", shown_as="↑ k"),
        Key("down,j", "move(1)", "Next run", shown_as="↓ j"),
        Key("space", "mark", "Mark, to compare or act on", "Mark", 2),
        Key("a", "mark_all", "Mark all that are listed", "All", 6),
        Key("slash", "filter", "Filter", "Find", 2, "/"),
        Key("o", "sort", "Sort by a column", "Sort", 5),
        Key("escape", "back", "Undo cursor, filter, marks", "Back", 7, "esc"),
    ],
    "Plots": [
        Key("m", "choose_metric", "Filter or choose metrics"),
        Key("p", "swap_panel", "Swap a panel; pause Watch"),
        Key("left_square_bracket", "turn_page(-1)", "Previous page of plots", shown_as="["),
        Key("right_square_bracket", "turn_page(1)", "Next page of plots", shown_as="]"),
        Key("comma", "cursor(-1)", "Cursor left", shown_as=","),
        Key("full_stop", "cursor(1)", "Cursor right; step Watch", shown_as="."),
        Key("less_than_sign", "cursor(-5)", "Cursor left, faster", shown_as="<"),
        Key("greater_than_sign", "cursor(5)", "Cursor right, faster", shown_as=">"),
        Key("s", "smooth", "Smooth more"),
        Key("l", "log_scale", "Log scale"),
        Key("t", "time_axis", "Steps or time on the x axis"),
        Key("plus,equals_sign", "zoom(2)", "Zoom in", shown_as="+"),
        Key("minus", "zoom(0.5)", "Zoom out", shown_as="-"),
        Key("left", "pan(-0.25)", "Pan left", shown_as="←"),
        Key("right", "pan(0.25)", "Pan right", shown_as="→"),
        Key("0", "reset_plots", "Reset the plots"),
        Key("g", "group", "Compare by config or by run"),
    ],
    "App": [
        Key("f,enter", "full_screen", "Give the view the full screen", "Full", 3, "f"),
        Key("ctrl+p", "app.command_palette", "Search all commands", "Commands", 6, "^p"),
        Key("question_mark", "help", "Show the keys", "Help", 0, "?"),
        Key("q", "app.quit", "Quit; training goes on", "Quit", 0),
    ],
}
KEYS = [key for section in SECTIONS.values() for key in section]
