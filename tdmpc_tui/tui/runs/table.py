"""The table of runs. It draws only its visible rows, and only when they change."""

from typing import Any, ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip

from ..lines import Lines
from ..theme import FAINT, HIGHLIGHT, MUTED, ORANGE
from ..workspace import Workspace
from .columns import GAP, STATE, Column, fit_columns, layout_key
from .row import Row

_GUTTER, _SCROLLBAR = 2, 1
_HIDDEN = object()  # the key of a row that the filter leaves out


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
        self.filter_words: list[str] = []
        self.order, self._reversed = STATE, False
        self._cursor = self._top = self._drawn_width = 0
        self._keys: dict[Row, Any] = {}  # kept, since few rows change from one second to the next
        self._arranged_by: object = None
        self._fitted_to: int | None = None
        self._widths: dict[Column, int] = {}
        self._drawn: dict[tuple[Row, bool, bool], Strip] = {}

    def relist(self) -> None:
        """Filter and sort the workspace's rows, keeping the cursor on its run."""
        if (self.order, self.filter_words) != self._arranged_by:
            self._arranged_by, self._keys = (self.order, self.filter_words), {}
        known = self._keys
        self._keys = {
            row: known[row] if row in known else self._key(row)
            for row in self.workspace.rows.values()
        }
        keys = {row: key for row, key in self._keys.items() if key is not _HIDDEN}
        sortable = [row for row, key in keys.items() if key is not None]
        self.listed = sorted(sortable, key=keys.__getitem__, reverse=self._descending)
        self.listed += [row for row, key in keys.items() if key is None]
        new, old = self._keys.keys() - known.keys(), known.keys() - self._keys.keys()
        if len(new) != len(old) or {layout_key(row) for row in new} != {
            layout_key(row) for row in old
        }:
            self._fitted_to = None
        selected = self.workspace.selected
        places = (i for i, row in enumerate(self.listed) if selected and row.name == selected.name)
        self._select(next(places, self._cursor))

    def move(self, rows: int) -> None:
        self._select(self._cursor + rows)

    def action_page(self, direction: int) -> None:
        self.move(direction * max(1, self.size.height - 1))

    def action_jump(self, index: int) -> None:
        self._select(index % max(1, len(self.listed)))

    def sort_by(self, column: Column) -> None:
        """Sorting by the same column again reverses the order."""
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

    def draw(self, width: int, height: int) -> list[Text | Strip]:
        if self._fitted_to != width:
            self._fitted_to, widths = width, fit_columns(width - _GUTTER - _SCROLLBAR, self.listed)
            if widths != self._widths or width != self._drawn_width:
                self._widths, self._drawn, self._drawn_width = widths, {}, width
        header = [self._header()] if height > 1 else []
        if not self.listed:
            return [*header, Text("  No run matches the filter.", MUTED)]
        room = height - len(header)
        self._top = max(min(self._top, self._cursor, len(self.listed) - room), 0)
        self._top = max(self._top, self._cursor - room + 1)
        visible = [
            (row, index == self._cursor, row.run in self.workspace.marks)
            for index, row in enumerate(self.listed[self._top : self._top + room], self._top)
        ]
        self._drawn = {state: self._drawn.get(state) or self._line(*state) for state in visible}
        bars = (self.fitted(self._scrollbar(place, room), _SCROLLBAR) for place in range(room))
        return [*header, *map(Strip.join, zip(self._drawn.values(), bars, strict=False))]

    @property
    def _descending(self) -> bool:
        return self.order.right != self._reversed

    def _key(self, row: Row) -> Any:
        return self.order.key(row) if self._matches(row) else _HIDDEN

    def _matches(self, row: Row) -> bool:
        if not self.filter_words:
            return True
        status = row.status
        facts = " ".join([row.name, status.shown_state, status.preset, status.task, status.host])
        return all(word in facts.casefold() for word in self.filter_words)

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

    def _line(self, row: Row, selected: bool, marked: bool) -> Strip:
        cells = [
            _aligned(column.cell(row, width), column, width)
            for column, width in self._widths.items()
        ]
        gutter = Text.assemble("▶" if selected else " ", ("*" if marked else " ", f"bold {ORANGE}"))
        line = Text.assemble(gutter, Text(" " * GAP).join(cells))
        if selected:
            line.style = Style(bold=True, bgcolor=HIGHLIGHT, reverse=self.app.no_color)
        line.truncate(self._drawn_width - _SCROLLBAR, pad=True)
        return self.fitted(line, self._drawn_width - _SCROLLBAR)

    def _scrollbar(self, place: int, room: int) -> Text:
        if (hidden := len(self.listed) - room) <= 0:
            return Text(" ")
        on_thumb = place == round(self._top / hidden * (room - 1))
        return Text("┃", MUTED) if on_thumb else Text("│", FAINT)


def _aligned(cell: Text, column: Column, width: int) -> Text:
    cell.truncate(width, overflow="ellipsis")
    if column.right and width > max(column.width, cell.cell_len):
        cell.pad_right(1)  # clear of any text in the next column
    cell.align("right" if column.right else "left", width)
    return cell
