"""The search space: a range or a list of choices for each setting."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ..agents.settings import parse_steps
from ..errors import InputError

_RANGE_KEYS = ("low", "high", "log", "step")
_EXAMPLE = "a range such as { low = 1e-4, high = 1e-2, log = true }, or choices such as [3, 5]"

Kind = Literal["float", "int", "percent"]


@dataclass(frozen=True)
class Choices:
    """Optuna sees each choice as JSON text, since one may be a table or a list."""

    values: tuple[Any, ...]

    def extremes(self) -> tuple[Any, ...]:
        return self.values

    def distribution(self) -> BaseDistribution:
        return CategoricalDistribution([json.dumps(value) for value in self.values])

    def to_setting(self, param: Any) -> Any:
        return json.loads(param)

    def to_param(self, setting: Any) -> Any:
        """Return None for a setting that is not among the choices."""
        return next((json.dumps(value) for value in self.values if value == setting), None)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    kind: Kind
    log: bool = False
    step: float | None = None

    def extremes(self) -> tuple[Any, ...]:
        """Return the bounds as they were written, so that an ambiguous 5.000 can be refused."""
        bounds = self.low, self.high
        return tuple(map(self.to_setting, bounds)) if self.kind == "percent" else bounds

    def distribution(self) -> BaseDistribution:
        if self.kind == "int":
            return IntDistribution(int(self.low), int(self.high), self.log, int(self.step or 1))
        return FloatDistribution(self.low, self.high, self.log, self.step)

    def to_setting(self, param: Any) -> Any:
        if self.kind == "int":
            return int(param)
        # Short numbers make a readable preset, but a narrow range such as a discount's needs more.
        narrowness = max(abs(self.low), abs(self.high)) / (self.high - self.low)
        digits = 12 if self.step else 3 + round(math.log10(narrowness))
        value = min(max(float(f"{param:.{digits}g}"), self.low), self.high)
        if self.kind == "percent":
            return f"{value:f}".rstrip("0").rstrip(".") + "%"
        return float(value)

    def to_param(self, setting: Any) -> Any:
        """Return None for a setting that the range cannot give."""
        try:
            value, kind = _number(setting)
        except ValueError:
            return None
        if (kind == "percent") != (self.kind == "percent") or not self.low <= value <= self.high:
            return None
        step = self.step or (1 if self.kind == "int" else 0)
        if step and not _is_whole((value - self.low) / step):
            return None
        return int(value) if self.kind == "int" else float(value)


Dimension = Choices | Range


def read_space(table: Mapping[str, Any], prefix: str = "") -> dict[str, Dimension]:
    """Read a file's `[search]` table, by dotted key."""
    space: dict[str, Dimension] = {}
    for name, value in table.items():
        key = prefix + name
        if isinstance(value, dict) and value and not value.keys() & {"low", "high"}:
            space |= read_space(value, f"{key}.")
            continue
        try:
            space[key] = _dimension(value)
        except ValueError as error:
            raise InputError(f"{key:.80} under [search]: {error}.") from None
    return space


def _dimension(value: Any) -> Dimension:
    if isinstance(value, list) and value:
        return Choices(tuple({repr(choice): choice for choice in value}.values()))
    if not isinstance(value, dict) or not {"low", "high"} <= value.keys() <= {*_RANGE_KEYS}:
        raise ValueError(f"expected {_EXAMPLE}. A range has low and high, and may have log or step")
    numbers = {name: _number(value[name]) for name in ("low", "high", "step") if name in value}
    (low, _), (high, _), (step, _) = numbers["low"], numbers["high"], numbers.get("step", (None, 0))
    kinds, log = {kind for _, kind in numbers.values()}, value.get("log", False)
    if "percent" in kinds and len(kinds) > 1:
        raise ValueError("write all of the range as shares of the budget, or none of it")
    if low >= high:
        raise ValueError("low must be below high")
    if not isinstance(log, bool):
        raise ValueError("log is true or false")
    if log and (low <= 0 or step is not None):
        raise ValueError("with log, low must be above 0 and there is no step")
    if step is not None and (step <= 0 or not _is_whole((high - low) / step)):
        raise ValueError("step must be above 0, and lead from low to high exactly")
    return Range(low, high, "float" if "float" in kinds else kinds.pop(), log, step)


def _number(value: Any) -> tuple[float, Kind]:
    if isinstance(value, str) and value.strip().endswith("%"):
        return parse_steps(value, budget=10**8) / 10**6, "percent"
    if isinstance(value, str):
        return parse_steps(value), "int"
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e15:
        raise ValueError(f"{value!r:.40} is not a number below 1e15")
    return value, "int" if isinstance(value, int) else "float"


def _is_whole(number: float) -> bool:
    return math.isfinite(number) and abs(number - round(number)) < 1e-9
