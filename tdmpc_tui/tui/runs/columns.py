"""The table's columns: what each shows, how it sorts, and which go first in a narrow window."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from rich.text import Text

from ...formatting import duration
from ..text import bar, figure, plain, sparkline
from ..theme import BLUE, MUTED, STATES
from .watcher import TREND_POINTS, Row

GAP = 1
_MIN_NAME_WIDTH, _ROOMY_NAME_WIDTH = 8, 20


@dataclass(frozen=True)
class Column:
    title: str
    width: int
    cell: Callable[[Row], Text]
    key: Callable[[Row], Any]  # None sorts last either way
    right: bool = False  # figures are aligned right, and sort from the largest


def _state(row: Row) -> Text:
    status = row.status
    symbol, colour = STATES[status.state]
    passing = status.state == "running" and status.phase not in ("", "training")
    return Text(f"{symbol} {status.phase if passing else status.state}", colour)


def _progress(row: Row) -> Text:
    return bar(row.progress, 6, STATES[row.status.state][1]) + f"{int(row.progress * 100):4}%"


def _number(title: str, width: int, field: str, show: Callable[[Any], str] = figure) -> Column:
    value = attrgetter(field)

    def cell(row: Row) -> Text:
        return Text("-", MUTED) if value(row) is None else Text(show(value(row)))

    return Column(title, width, cell, value, right=True)


def _label(title: str, width: int, value: Callable[[Row], str]) -> Column:
    return Column(title, width, lambda row: plain(value(row), MUTED), value)


NAME = Column("Run", 0, lambda row: plain(row.name), lambda row: row.name.casefold())
STATE = Column(
    "State",
    12,
    _state,
    lambda row: (list(STATES).index(row.status.state), -row.status.created),
)
_PROGRESS = Column("Progress", 11, _progress, lambda row: row.progress)
_STEPS = Column(
    "Env steps",
    11,
    lambda row: Text(f"{figure(row.status.env_step)}/{figure(row.status.steps)}"),
    lambda row: row.status.env_step,
    right=True,
)
_ETA = _number("ETA", 6, "status.eta", duration)
_SPEED = _number("Step/s", 7, "status.speed")
_RETURN = _number("Return", 7, "score")
_EVAL = _number("Eval", 6, "status.eval_return")
_TIME = _number("Time", 7, "status.seconds", duration)
_SEED = _number("Seed", 5, "status.seed", str)
_TREND = Column(
    "Trend",
    TREND_POINTS,
    lambda row: Text(sparkline(row.trend), BLUE),
    lambda row: row.trend[0] - row.trend[-1] if row.trend else None,
)
_PRESET = _label("Preset", 24, lambda row: row.status.preset)
_DEVICE = _label("Device", 7, lambda row: row.status.runtime.device if row.status.runtime else "")
_HOST = _label("Host", 14, lambda row: row.status.host)

COLUMNS = (
    *(NAME, STATE, _PROGRESS, _STEPS, _ETA, _SPEED, _RETURN, _EVAL, _TREND),
    *(_TIME, _SEED, _PRESET, _DEVICE, _HOST),
)
_ESSENTIAL = (STATE, _RETURN, _PROGRESS, _ETA, _TREND, _SPEED)
_EXTRA = (_EVAL, _STEPS, _TIME, _SEED, _PRESET, _DEVICE, _HOST)


def fit(width: int, longest_name: int) -> dict[Column, int]:
    """The columns that fit, in order, with their widths. Names take what is left."""
    chosen: dict[Column, int] = {}
    for column in (*_ESSENTIAL, *_EXTRA):
        if column is STATE:
            for_names = _MIN_NAME_WIDTH
        elif column in _ESSENTIAL:
            for_names = min(longest_name, _ROOMY_NAME_WIDTH - 4)
        else:
            for_names = min(longest_name, _ROOMY_NAME_WIDTH * 2)
        if width - column.width - GAP < for_names:
            break
        chosen[column] = column.width
        width -= column.width + GAP
    padding = min(2, max(0, width - longest_name) // (len(chosen) + 1))
    width -= padding * len(chosen)
    widths = {column: column.width + padding for column in chosen}
    widths[NAME] = max(1, min(width, longest_name + _ROOMY_NAME_WIDTH))
    return {column: widths[column] for column in COLUMNS if column in widths}
