"""The base of every widget that changes by the second: it repaints only the cells that differ."""

from collections.abc import Sequence

from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class Lines(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._strips: list[Strip] = []

    def draw(self, width: int, height: int) -> Sequence[Text | Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height):
            return
        before = self._strips
        self._strips = [self.fitted(line, width) for line in self.draw(width, height)[:height]]
        self._strips += [Strip.blank(width)] * (height - len(self._strips))
        if len(before) != height or before[0].cell_length != width:
            self.refresh()
            return
        pairs = enumerate(zip(before, self._strips, strict=True))
        if changed := [_difference(old, new, y) for y, (old, new) in pairs if old != new]:
            self.refresh(*changed)

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        strip = self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)
        return strip.apply_style(self.rich_style)

    def fitted(self, line: Text | Strip, width: int) -> Strip:
        if isinstance(line, Text):
            # Wrapped, because rendering leaves out a text's own style if it has no spans.
            line = Strip(Text.assemble(line).render(self.app.console))
        return line.adjust_cell_length(width)


def _difference(old: Strip, new: Strip, y: int) -> Region:
    """The stretch of a line from its first changed segment to its last."""

    def shared_cells(direction: int) -> int:
        cells = 0
        for one, other in zip(list(old)[::direction], list(new)[::direction], strict=False):
            if one != other:
                break
            cells += one.cell_length
        return cells

    start = shared_cells(1)
    return Region(start, y, max(1, new.cell_length - start - shared_cells(-1)), 1)
