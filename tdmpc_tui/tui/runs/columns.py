"""The table's columns: what each shows, how it sorts, and which go first in a narrow window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from ...formatting import duration
from ..text import bar, format_number, shortened, sparkline
from ..theme import BLUE, MUTED, STATES, YELLOW
from .row import TREND_POINTS, Row

GAP = 1
_MIN_NAME_WIDTH, _FAIR_NAME_WIDTH, _ROOMY_NAME_WIDTH = 8, 19, 40
_STATE_RANKS = {state: rank for rank, state in enumerate(STATES)}


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    width: int  # for text, the most
    cell: Callable[[Row, int], Text]  # in so many cells
    key: Callable[[Row], Any]  # None sorts last either way
    right: bool = False  # numbers are aligned right, and sort from the largest
    text: Callable[[Row], str] | None = None  # if it is only as wide as its widest cell


def _state(row: Row, width: int) -> Text:
    status = row.status
    symbol, colour = STATES[state := status.shown_state]
    in_other_phase = state == "running" and status.phase not in ("", "training")
    word = status.phase if in_other_phase else state
    flag = "!" if status.health else "≈" if status.inexact else ""
    return Text.assemble((f"{symbol} {word}", colour), (flag, f"bold {YELLOW}"))


def _progress(row: Row, width: int) -> Text:
    colour = STATES[row.status.shown_state][1]
    return bar(row.progress, width - 5, colour) + f"{int(row.progress * 100):4}%"


def _fitted(value: float, width: int) -> str:
    """To fit, a number loses digits and never its exponent."""
    forms = [format_number(value, digits) for digits in (3, 2, 1)]
    return next((form for form in forms if len(form) <= width), forms[-1])


def _number(
    title: str, width: int, field: str, show: Callable[[Any, int], str] = _fitted
) -> Column:
    value = attrgetter(field)

    def cell(row: Row, width: int) -> Text:
        if value(row) is None:
            return Text("-", MUTED)
        if row.status.eval_failed and field in ("eval_return", "success"):
            return Text("!" + show(value(row), width - 1), YELLOW)
        return Text(show(value(row), width))

    return Column(title, width, cell, value, right=True)


def _label(title: str, width: int, value: Callable[[Row], str]) -> Column:
    def cell(row: Row, width: int) -> Text:
        return Text(shortened(value(row), width), MUTED)

    return Column(title, width, cell, lambda row: value(row) or None, text=value)


NAME = Column(
    "Run", 0, lambda row, width: Text(shortened(row.name, width)), lambda row: row.name.casefold()
)
STATE = Column(
    "State", 12, _state, lambda row: (_STATE_RANKS[row.status.shown_state], -row.status.created)
)
_TASK = _label("Task", 26, attrgetter("task"))
_PROGRESS = Column("Progress", 10, _progress, attrgetter("progress"))
_STEPS = Column(
    "Env steps",
    11,
    lambda row, _: Text(f"{format_number(row.status.env_step)}/{format_number(row.status.steps)}"),
    attrgetter("status.env_step"),
    right=True,
)
_ETA = _number("ETA", 6, "eta", lambda seconds, _: duration(seconds))
_SPEED = _number("Step/s", 7, "speed")
_RETURN = _number("Return", 7, "train_return")
_EVAL = _number("Eval", 7, "eval_return")
_SUCCESS = _number("Success", 8, "success", lambda share, _: f"{share:.0%}")
_TIME = _number("Time", 6, "status.seconds", lambda seconds, _: duration(seconds))
_SEED = Column(
    "Seed",
    10,
    lambda row, _: Text(str(row.status.seed)),
    attrgetter("status.seed"),
    text=lambda row: str(row.status.seed),
)
_TREND = Column(
    "Trend",
    TREND_POINTS + 1,
    lambda row, _: Text(sparkline(row.trend), BLUE),
    lambda row: row.trend[-1] - row.trend[0] if row.trend else None,
    right=True,
)
_PRESET = _label(
    "Preset", 24, lambda row: "" if row.status.preset == row.status.task else row.status.preset
)
_DEVICE = _label("Device", 7, lambda row: row.status.runtime.device if row.status.runtime else "")
_HOST = _label("Host", 14, attrgetter("status.host"))

COLUMNS = (
    *(NAME, _TASK, _SEED, STATE, _PROGRESS, _STEPS, _ETA, _SPEED, _RETURN, _EVAL, _SUCCESS, _TREND),
    *(_TIME, _PRESET, _DEVICE, _HOST),
)
_ESSENTIAL = (STATE, _EVAL, _SUCCESS, _PROGRESS, _RETURN, _ETA, _TREND)
_EXTRA = (_SPEED, _STEPS, _TIME, _SEED, _PRESET, _DEVICE, _HOST)
_NARROW_TASK = 13


def fit_columns(width: int, rows: Sequence[Row]) -> dict[Column, int]:
    """Return the columns that have values and fit, in order, with their widths."""
    longest_name = max(map(cell_len, [f"{NAME.title} ", *(row.name for row in rows)]))
    ranked = [*_ESSENTIAL, *_EXTRA]
    # Names that spell out their tasks leave the room to others.
    ranked.insert(len(_ESSENTIAL) + 2 if all(row.task in row.name for row in rows) else 4, _TASK)
    chosen: dict[Column, int] = {}
    for column in ranked:
        if column is not _TREND and all(column.key(row) is None for row in rows):
            continue
        wanted = min(_content_width(column, rows), _NARROW_TASK if column is _TASK else width)
        for_names = min(longest_name, _ROOMY_NAME_WIDTH if column in _EXTRA else _FAIR_NAME_WIDTH)
        if width - wanted - GAP >= (_MIN_NAME_WIDTH if column is STATE else for_names):
            chosen[column] = wanted
            width -= wanted + GAP
    chosen[NAME] = max(1, min(width, longest_name))
    width -= chosen[NAME]
    for column, most in ((_TASK, _content_width(_TASK, rows)), (STATE, 13), (_PROGRESS, 15)):
        if column in chosen:
            more = max(0, min(width, most - chosen[column]))
            chosen[column], width = chosen[column] + more, width - more
    padding = min(2, max(0, width) // len(chosen))
    return {column: chosen[column] + padding for column in COLUMNS if column in chosen}


def layout_key(row: Row) -> object:
    """Return all that `fit_columns` reads of a row. While it is the same, so are the widths."""
    return (
        row.name,
        row.status.shown_state,
        *(x.text(row) if x.text else x is _TREND or x.key(row) is None for x in COLUMNS),
    )


def _content_width(column: Column, rows: Sequence[Row]) -> int:
    if column.text is None:
        return column.width
    return min(column.width, max(map(cell_len, {f"{column.title} ", *map(column.text, rows)})))
