"""Every key of the dashboard, once: for the bindings, the footer, the help and the palette."""

from typing import NamedTuple

from textual.binding import Binding


class Key(NamedTuple):
    keys: str
    action: str
    meaning: str
    footer: str = ""  # its name in the footer, if it is there
    shown_as: str = ""

    @property
    def label(self) -> str:
        return self.shown_as or self.keys

    @property
    def binding(self) -> Binding:
        show = bool(self.footer)
        return Binding(self.keys, self.action, self.footer, show=show, key_display=self.label)


SECTIONS = {
    "Runs": [
        Key("n", "act('launch')", "Start new runs", "New"),
        Key("x", "act('stop')", "Save and stop", "Stop"),
        Key("r", "act('resume')", "Resume or extend", "Resume"),
        Key("c", "act('clone')", "Clone with changes"),
        Key("e", "act('evaluate')", "Evaluate a checkpoint", "Eval"),
        Key("v", "act('render')", "Render an MP4 video"),
        Key("d", "act('delete')", "Delete"),
    ],
    "Table": [
        Key("up,k", "move(-1)", "Previous run", shown_as="↑ k"),
        Key("down,j", "move(1)", "Next run", shown_as="↓ j"),
        Key("space", "mark", "Mark, to compare or act on", "Mark"),
        Key("a", "mark_all", "Mark all that are listed"),
        Key("slash", "filter", "Filter", "Find", "/"),
        Key("o", "sort", "Sort by a column"),
        Key("escape", "back", "Undo full screen, filter, marks", shown_as="esc"),
    ],
    "Plots": [
        Key("m", "choose_metric", "Choose a metric"),
        Key("left_square_bracket", "step_metric(-1)", "Previous metric", shown_as="["),
        Key("right_square_bracket", "step_metric(1)", "Next metric", shown_as="]"),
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
        Key("f,enter", "full_screen", "Give the view the full screen", shown_as="f"),
        Key("question_mark", "help", "Show the keys", "Help", "?"),
        Key("q", "app.quit", "Quit; training goes on", "Quit"),
    ],
}
KEYS = [key for section in SECTIONS.values() for key in section]
