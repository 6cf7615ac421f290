"""An image as terminal cells."""

from functools import lru_cache
from itertools import groupby

import numpy as np
from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

_SHADES = np.array(list(" .:-=+*#%@"))
_COLOUR_MASK = 0xF8  # fewer colours make for longer runs of like cells, and less output


def picture(
    rgb: bytes, size: tuple[int, int], columns: int, rows: int, colour: bool
) -> list[Strip]:
    """Two pixels to a cell in half blocks, or without colour one shade of ASCII."""
    from PIL import Image  # only this view needs it

    image = Image.frombytes("RGB", size, rgb)
    if not colour:
        grey = np.asarray(image.convert("L").resize((columns, rows), Image.Resampling.BOX), float)
        levels = (grey - grey.min()) / (np.ptp(grey) + 1) * len(_SHADES)
        return [Strip([Segment("".join(row))]) for row in _SHADES[levels.astype(int)]]
    pixels = np.asarray(image.resize((columns, rows * 2), Image.Resampling.BOX)) & _COLOUR_MASK
    packed = (pixels @ np.array([1 << 16, 1 << 8, 1])).tolist()
    return [_row(top, bottom) for top, bottom in zip(packed[::2], packed[1::2], strict=True)]


def _row(top: list[int], bottom: list[int]) -> Strip:
    runs = groupby(zip(top, bottom, strict=True))
    return Strip([Segment("▀" * len(list(run)), _style(*pair)) for pair, run in runs], len(top))


@lru_cache(maxsize=8192)
def _style(top: int, bottom: int) -> Style:
    return Style.from_color(*(Color.from_rgb(*packed.to_bytes(3)) for packed in (top, bottom)))
