"""A grid of braille cells. Places are in cells, from the centre of the bottom left one."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

DOTS_ACROSS, DOTS_DOWN = 2, 4
_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]], np.uint8)  # of each dot in a cell
_STIPPLE = 1 + 16 + 4 + 128  # every other dot
_BRAILLE = 0x2800

Piece = tuple[str, str]  # text, and its style


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._codes = np.full((height, width), ord(" "), np.uint32)
        self._inks = np.zeros((height, width), int)  # indices into `_styles`
        self._styles = {"": 0}
        self._shapes: set[tuple[int, int]] = set()

    def write(self, rows: Sequence[int], columns: Sequence[int], char: str, style: str) -> None:
        cells = np.ix_([self.height - 1 - row for row in rows], columns)
        self._codes[cells], self._inks[cells] = ord(char), self._ink(style)

    def bands(self, bands: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray, str]]) -> None:
        """Stipple between each band's edges, dot by dot, so that a thin one narrows evenly."""
        layers = []
        for x, low, high, style in bands:
            columns, rows = self._columns(x)
            bottom, top = (np.interp(columns, _across(x), self._down(y)) for y in (low, high))
            layers.append(
                (self._cells(columns, (rows >= top) & (rows <= bottom)) & _STIPPLE, style)
            )
        self._blend(layers)

    def lines(self, lines: Sequence[tuple[np.ndarray, np.ndarray, str]]) -> None:
        layers = []
        for x, y, style in lines:
            columns, rows = self._columns(x)
            # Each column of dots reaches halfway to its neighbours.
            reach = np.interp(columns + np.array([[-0.5], [0], [0.5]]), _across(x), self._down(y))
            middle = reach[1].round()
            top = np.minimum(middle, np.ceil(reach.min(axis=0)))
            bottom = np.maximum(middle, np.floor(reach.max(axis=0)))
            layers.append((self._cells(columns, (rows >= top) & (rows <= bottom)), style))
        self._blend(layers)

    def shape(self, x: float, y: float, char: str, style: str) -> None:
        """One that would hide another moves to the left of it."""
        column, row = min(self.width - 1, max(0, round(x))), min(self.height - 1, max(0, round(y)))
        while column > 0 and (row, column) in self._shapes:
            column -= 1
        self._shapes.add((row, column))
        self._codes[-1 - row, column], self._inks[-1 - row, column] = ord(char), self._ink(style)

    def rows(self) -> Iterator[list[Piece]]:
        """From the top. A blank takes the style to its left, which makes for fewer pieces."""
        styles, columns = list(self._styles), np.arange(self.width)
        inked = np.maximum.accumulate(np.where(self._codes != ord(" "), columns, 0), axis=1)
        inks = np.take_along_axis(self._inks, inked, 1)
        changes = inks[:, 1:] != inks[:, :-1]
        for codes, ink, changed in zip(self._codes, inks.tolist(), changes, strict=True):
            text = codes.astype("<u4").tobytes().decode("utf-32-le")
            edges = [0, *(changed.nonzero()[0] + 1).tolist(), self.width]
            yield [(text[start:end], styles[ink[start]]) for start, end in pairwise(edges)]

    def _blend(self, layers: Sequence[tuple[np.ndarray, str]]) -> None:
        """A cell has one colour, so layers that share cells keep all their dots and take turns."""
        if not layers:
            return
        bits = np.stack([cells for cells, _ in layers])
        ranks = (bits > 0).cumsum(axis=0)
        drawn = ranks[-1] > 0
        turn = np.add.outer(np.arange(self.height), np.arange(self.width)) % ranks[-1].clip(1)
        inks = np.array([self._ink(style) for _, style in layers])
        self._inks[drawn] = inks[(ranks > turn).argmax(axis=0)][drawn]
        self._codes[drawn] = _BRAILLE + np.bitwise_or.reduce(bits)[drawn].astype(np.uint32)

    def _columns(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns of dots that `x` spans, and every row of dots as [rows, 1]."""
        first, last = _across(x[[0, -1]]).clip(0, self.width * DOTS_ACROSS - 1).astype(int)
        return np.arange(first, last + 1), np.arange(self.height * DOTS_DOWN)[:, None]

    def _down(self, y: np.ndarray) -> np.ndarray:
        dots = (self.height - 0.5 - y) * DOTS_DOWN - 0.5
        return dots.clip(0, self.height * DOTS_DOWN - 1)

    def _cells(self, columns: np.ndarray, lit: np.ndarray) -> np.ndarray:
        dots = np.zeros((self.height * DOTS_DOWN, self.width * DOTS_ACROSS), np.uint8)
        dots[:, columns] = lit
        return np.einsum(
            "hawb,ab->hw", dots.reshape(self.height, DOTS_DOWN, -1, DOTS_ACROSS), _BITS
        )

    def _ink(self, style: str) -> int:
        return self._styles.setdefault(style, len(self._styles))


def _across(x: np.ndarray) -> np.ndarray:
    return np.round(x * DOTS_ACROSS)
