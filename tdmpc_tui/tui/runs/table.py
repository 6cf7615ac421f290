"""The table of runs. It draws only its visible rows, and only when they change."""

from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from ..lines import Lines
from ..text import plain
from ..theme import FAINT, HIGHLIGHT, MUTED, ORANGE
from ..workspace import Workspace
from .columns import GAP, NAME, STATE, Column, fit
from .watcher import Row

_GUTTER, _SCROLLBAR = 2, 1
_NAME_TAIL = 6


class RunTable(Lines, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
    ]

    class Changed(Message):
        """Another run is selected, or the marks have changed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.listed: list[Row] = []
        self.words: list[str] = []
        self.order, self._reversed = STATE, False
        self._cursor = self._top = self._longest_name = 0
        self._widths: dict[Column, int] = {}
        self._drawn: dict[tuple[Row, bool, bool], Text] = {}

    def relist(self) -> None:
        """Filter and sort the workspace's rows, keeping the cursor on its run."""
        rows = [row for row in self.workspace.rows.values() if self._matches(row)]
        key = self.order.key
        self.listed = sorted(
            (row for row in rows if key(row) is not None),
            key=key,
            reverse=self._descending,
        ) + [row for row in rows if key(row) is None]
        self._longest_name = max((cell_len(row.name) for row in rows), default=0)
        selected = self.workspace.selected
        places = (i for i, row in enumerate(self.listed) if selected and row.run == selected.run)
        self._select(next(places, self._cursor))

    def move(self, rows: int) -> None:
        self._select(self._cursor + rows)

    def action_page(self, direction: int) -> None:
        self.move(direction * max(1, self.size.height - 1))

    def action_jump(self, index: int) -> None:
        self._select(index % max(1, len(self.listed)))

    def sort_by(self, column: Column) -> None:
        """Asked twice, it turns the order round."""
        self._reversed = column is self.order and not self._reversed
        self.order = column
        self.relist()

    def toggle_marks(self, rows: list[Row]) -> None:
        """Mark the rows, or unmark them if all were marked."""
        runs, marks = {row.run for row in rows}, self.workspace.marks
        self.workspace.marks = marks - runs if runs <= marks else marks | runs
        self.redraw()
        self.post_message(self.Changed())

    def on_click(self, event: events.Click) -> None:
        if event.y == 0:
            edge = _GUTTER
            for column, width in self._widths.items():
                if event.x < (edge := edge + width + GAP):
                    self.sort_by(column)
                    return
        elif (index := self._top + event.y - 1) < len(self.listed):
            self._select(index)
            if event.x < _GUTTER or event.ctrl:
                self.toggle_marks([self.listed[index]])

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)

    def draw(self, width: int, height: int) -> list[Text]:
        widths = fit(width - _GUTTER - _SCROLLBAR, max(self._longest_name, len(NAME.title) + 1))
        if widths != self._widths:
            self._widths, self._drawn = widths, {}
        header = [self._header()] if height > 1 else []
        if not self.listed:
            return [*header, Text("  No run matches the filter.", MUTED)]
        room = height - len(header)
        self._top = max(min(self._top, self._cursor, len(self.listed) - room), 0)
        self._top = max(self._top, self._cursor - room + 1)
        looks = [
            (row, index == self._cursor, row.run in self.workspace.marks)
            for index, row in enumerate(self.listed[self._top : self._top + room], self._top)
        ]
        self._drawn = {look: self._drawn.get(look) or self._line(*look) for look in looks}
        lines = []
        for place, look in enumerate(looks):
            line = self._drawn[look].copy()
            line.truncate(width - _SCROLLBAR, pad=True)
            lines.append(Text.assemble(line, self._scrollbar(place, room)))
        return header + lines

    @property
    def _descending(self) -> bool:
        return self.order.right != self._reversed

    def _matches(self, row: Row) -> bool:
        if not self.words:
            return True
        status = row.status
        facts = f"{row.name} {status.state} {status.preset} {status.task} {status.host}".casefold()
        return all(word in facts for word in self.words)

    def _select(self, index: int) -> None:
        before = self.workspace.selected
        self._cursor = max(0, min(index, len(self.listed) - 1))
        row = self.workspace.selected = self.listed[self._cursor] if self.listed else None
        self.redraw()
        if (before and before.run) != (row and row.run):
            self.post_message(self.Changed())

    def _header(self) -> Text:
        arrow = {self.order: "▼" if self._descending else "▲"}
        titles = [
            _aligned(Text(column.title + arrow.get(column, "")), column, width)
            for column, width in self._widths.items()
        ]
        return Text.assemble(" " * _GUTTER, Text(" " * GAP).join(titles), style=f"bold {MUTED}")

    def _line(self, row: Row, selected: bool, marked: bool) -> Text:
        cells = [
            _aligned(_name(row, width) if column is NAME else column.cell(row), column, width)
            for column, width in self._widths.items()
        ]
        gutter = Text.assemble("▶" if selected else " ", ("*" if marked else " ", f"bold {ORANGE}"))
        line = Text.assemble(gutter, Text(" " * GAP).join(cells))
        if selected:
            line.style = Style(bold=True, bgcolor=HIGHLIGHT, reverse=self.app.no_color)
        return line

    def _scrollbar(self, place: int, room: int) -> Text:
        if (hidden := len(self.listed) - room) <= 0:
            return Text(" ")
        on_thumb = place == round(self._top / hidden * (room - 1))
        return Text("┃", MUTED) if on_thumb else Text("│", FAINT)


def _name(row: Row, width: int) -> Text:
    """A long name loses its middle, since seeds differ at the end."""
    name = plain(row.name).plain
    if cell_len(name) <= width or width < 2 * _NAME_TAIL:
        return Text(name)
    tail = "…" + name[-_NAME_TAIL:]
    return Text(set_cell_size(name, max(0, width - cell_len(tail))) + tail)


def _aligned(cell: Text, column: Column, width: int) -> Text:
    cell.truncate(width, overflow="ellipsis")
    cell.align("right" if column.right else "left", width)
    return cell
