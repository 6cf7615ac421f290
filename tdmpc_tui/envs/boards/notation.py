"""Positions and moves as people read them."""

import re
from typing import Any, NamedTuple

_MOVER = re.compile(r"^[xo](?=\(|\d+$)|^[BW] ")
_FEN_CELL = re.compile(r"\d|\+?[a-zA-Z]")
_STONES = {"x": "X", "o": "o"}


class Grid(NamedTuple):
    """A cell is empty, or has a piece: the first mover's in upper case, the other's in lower."""

    cells: list[list[str]]
    columns: list[str]
    rows: list[str]


def grid(state: Any) -> Grid | None:
    """Return the board as cells, or None for a game that is shown only as OpenSpiel's text."""
    game, text = state.get_game().get_type().short_name, str(state)
    if game in ("chess", "shogi"):
        ranks = [_FEN_CELL.findall(rank) for rank in re.split(r"[ \[]", text)[0].split("/")]
        cells = [
            [c for x in rank for c in ([""] * int(x) if x.isdigit() else [x])] for rank in ranks
        ]
        if game == "chess":
            return Grid(cells, [*"abcdefgh"], [*"87654321"])
        return Grid(cells, [*"987654321"], [*"abcdefghi"])
    if game in ("tic_tac_toe", "connect_four"):
        cells = _stones(text.split())
        rows = _counted(len(cells)) if game == "tic_tac_toe" else [""] * len(cells)
        return Grid(cells, _counted(len(cells[0])), rows)
    if game in ("go", "othello"):
        lines = re.findall(r"(?m)^ ?(\d+) ([-+xoXO ]+)", text)
        cells = _stones([line.replace(" ", "") for _, line in lines])
        letters = "abcdefghjklmnopqrstuvwxyz" if game == "go" else "abcdefgh"
        return Grid(cells, [*letters[: len(cells)]], [number for number, _ in lines])
    return None


def position_text(state: Any) -> str:
    if (board := grid(state)) is None:
        return str(state).rstrip()
    rows = [
        [label, *(cell or "." for cell in row)]
        for label, row in zip(board.rows, board.cells, strict=True)
    ]
    lines = ["".join(cell.rjust(3) for cell in row) for row in [*rows, ["", *board.columns]]]
    return "\n".join([*lines, *filter(None, [held(state)])])


def held(state: Any) -> str:
    """Return shogi's captured pieces as a line of text."""
    pieces = re.search(r"/\S*\[(\w+)\]", str(state))
    return f"In hand: {pieces[1]}" if pieces else ""


def move_names(state: Any) -> dict[int, str]:
    """Return OpenSpiel's name for each legal move, without the name of the mover."""
    names = {move: state.action_to_string(move) for move in state.legal_actions()}
    return {move: re.sub(r"^\((.*)\)$", r"\1", _MOVER.sub("", x)) for move, x in names.items()}


def find_move(names: dict[int, str], typed: str) -> int | None:
    """Find a typed move, ignoring spaces, brackets, check marks and, if it can, case."""

    def bare(name: str) -> str:
        return " ".join(re.sub(r"[(),#]", " ", name).split())

    for form in (
        bare,
        lambda name: bare(name).lower(),
        lambda name: bare(name).lower().rstrip("+"),
    ):
        if len(found := [move for move, name in names.items() if form(name) == form(typed)]) == 1:
            return found[0]
    return None


def _stones(lines: list[str]) -> list[list[str]]:
    return [[_STONES.get(mark, "") for mark in line.lower()] for line in lines]


def _counted(count: int) -> list[str]:
    return [str(number) for number in range(count)]
