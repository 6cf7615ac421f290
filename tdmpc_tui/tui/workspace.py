"""What the table and the views share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textual.notifications import SeverityLevel

from ..runs.folder import Run, is_run
from .machine import Machine
from .plots.chart import PlotOptions
from .preferences import Preferences
from .runs.row import Row
from .runs.run_data import RunData

if TYPE_CHECKING:
    from ..analysis.curves import Group

_RUNS_CACHED = 8  # so that going back to a run is instant


class Notice(NamedTuple):
    time: float
    title: str
    message: str
    severity: SeverityLevel


@dataclass
class Workspace:
    root: Path
    baselines: Sequence[Group] = ()
    task: str = ""  # from `--task`
    rows: dict[Run, Row] = field(default_factory=dict)
    selected: Row | None = None
    marks: set[Run] = field(default_factory=set)
    options: PlotOptions = field(default_factory=PlotOptions)
    machine: Machine = field(default_factory=Machine)
    preferences: Preferences = field(default_factory=Preferences.load)
    jobs: list[str] = field(default_factory=list)  # what commands are doing just now
    notices: deque[Notice] = field(default_factory=lambda: deque(maxlen=500))
    run_data: Callable[[Run], RunData] = field(
        default_factory=lambda: lru_cache(_RUNS_CACHED)(RunData)
    )

    @property
    def runs_folder(self) -> Path:
        """Where new runs go."""
        return self.root.parent if is_run(self.root) else self.root

    @property
    def marked(self) -> list[Row]:
        return [row for run, row in self.rows.items() if run in self.marks] if self.marks else []

    @property
    def targets(self) -> list[Row]:
        """What an action applies to: the marked runs, or else the selected one."""
        return self.marked or ([self.selected] if self.selected else [])
