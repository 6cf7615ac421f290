"""Compare's table: one line for each group, of which only those in view are drawn."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING, ClassVar

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual.binding import Binding, BindingType

from ..lines import Lines
from ..plots.legend import own_pen
from ..text import plain, shortened
from ..theme import MUTED, YELLOW

if TYPE_CHECKING:
    from .comparison import Comparison, RankedGroup

_NAME_SHARE, _TASK_SHARE = 0.4, 0.22
_GAP = "  "


class CompareTable(Lines, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "shift(-1)", show=False),
        Binding("down", "shift(1)", show=False),
        Binding("pageup", "shift(-10)", show=False),
        Binding("pagedown", "shift(10)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[RankedGroup | str] = []  # a note follows the row that it is about
        self._several_tasks, self._top = False, 0

    def show(self, comparison: Comparison) -> None:
        self._several_tasks = len(comparison.tasks) > 1
        self._rows = []
        for entry in chain.from_iterable(comparison.tasks.values()):
            self._rows += [entry, *entry.group.notes]
        self.styles.height = len(self._rows) + 1 if self._rows else 0
        self.redraw()

    def action_shift(self, rows: int) -> None:
        self._top += rows
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.action_shift(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_shift(-1)

    def draw(self, width: int, height: int) -> list[Text]:
        room = height - 1  # under the header
        if len(self._rows) > room:
            room -= 1  # for the line that says how to scroll
        self._top = max(0, min(self._top, len(self._rows) - room))
        rows = self._rows[self._top : self._top + room]
        cells = {id(row): self._cells(row) for row in rows if not isinstance(row, str)}
        widths = {
            title: max(len(title), *(cell_len(row[title]) for row in cells.values()))
            for title in next(iter(cells.values()), ())
            if any(row[title] for row in cells.values())
        }
        for title, share in (("Name", _NAME_SHARE), ("Task", _TASK_SHARE)):
            if title in widths:
                widths[title] = min(widths[title], int(width * share))
        header = _GAP.join(_aligned(title, title, size) for title, size in widths.items())
        lines = [Text(f"   {header}", f"bold {MUTED}")]
        for row in rows:
            if isinstance(row, str):
                lines.append(plain(f"   ! {row}", YELLOW))
                continue
            shape, colour = own_pen(row.pen) if row.pen is not None else (" ", "")
            name, *rest = (_aligned(cells[id(row)][title], title, x) for title, x in widths.items())
            lines.append(Text.assemble((f" {shape} {name}{_GAP}", colour), _GAP.join(rest)))
        if len(self._rows) > room:
            place = f"{self._top + 1}-{self._top + len(rows)} of {len(self._rows)}"
            lines.append(Text(f"   {place}. Scroll with the wheel, or tab and the arrows.", MUTED))
        for line in lines:
            line.rstrip()
            line.truncate(width, overflow="ellipsis")
        return lines

    def _cells(self, row: RankedGroup) -> dict[str, str]:
        names = {"Name": row.group.name, "Task": ""}
        if self._several_tasks:
            names = {"Name": row.group.method, "Task": row.group.full_task}
        cells = names | row.cells | {"Differs in": row.settings}
        return {title: plain(cell).plain for title, cell in cells.items()}


def _aligned(cell: str, title: str, width: int) -> str:
    if title in ("Seeds", "At step", "Success"):
        return cell.rjust(width)
    return set_cell_size(shortened(cell, width), width)
