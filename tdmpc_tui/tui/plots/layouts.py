"""Where each of several plots goes. A layout may place fewer than were asked for: one page."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil

from textual.geometry import Region

Layout = Callable[[int, int, int], list[Region]]  # from a count, a width and a height

_MIN_WIDTH, _MIN_HEIGHT = 26, 6
_ASPECT = 4.5  # cells across for each cell down, in a plot of a pleasing shape
_FIRST_SHARE = 0.54


def grid(count: int, width: int, height: int) -> list[Region]:
    """As many as are legible, as large as they can be."""
    most_columns, most_rows = max(1, width // _MIN_WIDTH), max(1, height // _MIN_HEIGHT)
    count = max(1, min(count, most_columns * most_rows))
    shapes = [
        (x, ceil(count / x)) for x in range(1, most_columns + 1) if ceil(count / x) <= most_rows
    ]
    columns, rows = max(shapes, key=lambda x: min(width / x[0] / _ASPECT, height / x[1]))
    return _tiles(Region(0, 0, width, height), columns, rows)[:count]


def panels(count: int, width: int, height: int) -> list[Region]:
    """The first is the largest, and the last two stand one above the other beside it."""
    if count < 3 or width < 2 * _MIN_WIDTH or height < 8:
        return grid(count, width, height)
    left, right = Region(0, 0, width, height).split_vertical(round(width * _FIRST_SHARE))
    return [*_tiles(left, 1, count - 2), *_tiles(right, 1, 2)]


def _tiles(area: Region, columns: int, rows: int) -> list[Region]:
    xs = [area.x + area.width * index // columns for index in range(columns + 1)]
    ys = [area.y + area.height * index // rows for index in range(rows + 1)]
    return [
        Region(left, top, right - left, bottom - top)
        for top, bottom in pairwise(ys)
        for left, right in pairwise(xs)
    ]
