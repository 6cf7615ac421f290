"""A position as an image."""

from functools import lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from .notation import Grid, grid, held

_CELL = 96  # drawn large and scaled down, which smooths the edges
_GROUND, _WOOD, _DARK_WOOD, _LINE = "#20242b", "#dcb878", "#b58b52", "#6b5230"
_BLACK, _WHITE, _LABEL = "#1b1b1b", "#f4f1ea", "#aab2bd"
_CHESS = dict(zip("kqrbnp", "\u265a\u265b\u265c\u265d\u265e\u265f", strict=True))


def draw(state: Any, width: int, height: int) -> np.ndarray:
    board = grid(state)
    image = _text(str(state)) if board is None else _board(board, state)
    return np.asarray(ImageOps.pad(image, (width, height), color=_GROUND))


@lru_cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(
        str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSansMono.ttf"), size
    )


def _text(text: str) -> Image.Image:
    font, margin = _font(_CELL // 2), _CELL // 2
    *_, right, bottom = ImageDraw.Draw(Image.new("1", (1, 1))).textbbox(
        (margin, margin), text, font
    )
    image = Image.new("RGB", (int(right) + margin, int(bottom) + margin), _GROUND)
    ImageDraw.Draw(image).text((margin, margin), text, _WHITE, font)
    return image


def _board(board: Grid, state: Any) -> Image.Image:
    game = state.get_game().get_type().short_name
    size = (len(board.columns) + 1) * _CELL, (len(board.rows) + 1) * _CELL
    image = Image.new("RGB", size, _GROUND)
    pen, half, small = ImageDraw.Draw(image), _CELL // 2, _font(_CELL // 3)
    for column, label in enumerate(board.columns, start=1):
        pen.text((column * _CELL, size[1] - half // 2), label, _LABEL, small, anchor="mm")
    pen.text((half, half // 2), held(state), _LABEL, small, anchor="lm")
    for row, (label, cells) in enumerate(zip(board.rows, board.cells, strict=True), start=1):
        pen.text((half // 2, row * _CELL), label, _LABEL, small, anchor="mm")
        for column, piece in enumerate(cells, start=1):
            x, y = column * _CELL, row * _CELL
            shade = _DARK_WOOD if game == "chess" and (row + column) % 2 else _WOOD
            pen.rectangle((x - half, y - half, x + half, y + half), shade, _LINE, 2)
            if piece:
                _piece(pen, (x, y), piece, game)
    return image


def _piece(pen: ImageDraw.ImageDraw, centre: tuple[int, int], piece: str, game: str) -> None:
    is_white = piece.isupper() == (game == "chess")  # only in chess does white begin
    own, other = (_WHITE, _BLACK) if is_white else (_BLACK, _WHITE)
    if game == "chess":
        glyph = _CHESS[piece.lower()]
        pen.text(centre, glyph, own, _font(_CELL * 5 // 4), "mm", stroke_width=2, stroke_fill=other)
        return
    pen.circle(centre, 0.42 * _CELL, own, _LINE, 2)
    if game in ("shogi", "tic_tac_toe"):
        pen.text(centre, piece.upper(), other, _font(_CELL // 2), anchor="mm")
