"""A report: its tables as text, Markdown and CSV, and the folder that holds them with the plots."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import InputError
from ..formatting import duration, printable
from .curve_files import write_curves
from .curves import Axis, Group
from .sheets import write_sheet
from .summary import Comparison, Interval, Summary, compare, default_threshold, summarise

Rows = list[list[str]]

_PLOTS: dict[Axis, str] = {"steps": "curves-steps", "seconds": "curves-time"}
_METHOD = (
    "Brackets and bands are 95% percentile bootstrap intervals over seeds. With five seeds or "
    "fewer they are too narrow, so read them as the least that the uncertainty could be."
)


@dataclass(frozen=True)
class Report:
    metric: str
    groups: Sequence[Group]
    summaries: Sequence[Summary]
    comparisons: Sequence[Comparison]
    at_end: bool = False

    @classmethod
    def of(
        cls, groups: Sequence[Group], metric: str, threshold: float | None, at_end: bool = False
    ) -> "Report":
        groups = sorted(groups, key=lambda group: (group.task, group.baseline))
        thresholds = {
            task: default_threshold(groups, task, metric) if threshold is None else threshold
            for task in {group.task for group in groups}
        }
        scored = [group.ends() for group in groups] if at_end else groups
        summaries = [summarise(group, thresholds[group.task]) for group in scored]
        return cls(metric, groups, summaries, compare(scored, at_end), at_end)

    def tables(self) -> list[Rows]:
        figures = ["Task", "Name", "Seeds", "At step", "Mean", "Std", "IQM", "Curve mean", "Time"]
        pairs = ["Task", "A", "B", "At step", "A - B", "P(A > B)"]
        tables = [
            [[*figures, "Steps to threshold"], *map(_summary_row, self.summaries)],
            [pairs, *map(_comparison_row, self.comparisons)],
        ]
        if self.at_end:  # what is about the way there, or about one common step, does not apply
            tables[0] = [[*row[:7], row[8]] for row in tables[0]]
            tables[0][0][3], tables[1] = "Mean last step", [row[:3] + row[4:] for row in tables[1]]
        return [table for table in tables if len(table) > 1]

    def notes(self) -> list[str]:
        uneven = [
            f"{row.name} ({row.task}) has seeds of unequal length: its figures are at "
            f"{row.env_step:,} env steps, which all reached, and its longest has {row.longest:,}."
            for row in self.summaries
            if row.longest > row.env_step
        ]
        return [*uneven, _METHOD]

    def write(self, folder: Path) -> None:
        from .plots import plot  # matplotlib takes longer to import than all the rest

        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_curves(
                folder / "curves.csv", [g for g in self.groups if not g.baseline], self.metric
            )
            _write_records(folder / "summary.csv", self.summaries)
            _write_records(folder / "comparisons.csv", self.comparisons)
            (folder / "report.md").write_text(self._markdown(), encoding="utf-8")
            for axis, name in _PLOTS.items():
                plot(
                    self.groups, axis, self.metric, [folder / f"{name}.{x}" for x in ("png", "svg")]
                )
        except OSError as error:
            raise InputError(f"Cannot write the report in {folder}: {error.strerror}.") from None

    def _markdown(self) -> str:
        parts = [f"# {_escaped(self.metric)}"]
        for header, *rows in self.tables():
            cells = [header, ["---"] * len(header), *([*map(_escaped, row)] for row in rows)]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
        parts += map(_escaped, self.notes())
        parts += [f"![Against {axis}]({name}.png)" for axis, name in _PLOTS.items()]
        return "\n\n".join(parts) + "\n"


def fresh_folder() -> Path:
    """An earlier report may be all that is left of its runs, so it is never the default."""
    names = ("report" + f"-{number}" * (number > 1) for number in itertools.count(1))
    return next(Path(name).absolute() for name in names if not os.path.lexists(name))


def _summary_row(row: Summary) -> list[str]:
    steps = "" if row.steps_to_threshold is None else f"{row.steps_to_threshold:,.0f} "
    return [
        *(row.task, row.name, str(row.seeds), f"{row.env_step:,}"),
        _figure(row.final_mean, row.final_interval),
        _figure(row.final_std),
        _figure(row.final_iqm, row.iqm_interval),
        _figure(row.curve_mean, row.curve_interval),
        duration(row.seconds),
        f"{steps}({row.seeds_at_threshold}/{row.seeds} reach {row.threshold:g})",
    ]


def _comparison_row(row: Comparison) -> list[str]:
    return [
        *(row.task, row.first, row.second, f"{row.env_step:,}"),
        _figure(row.difference, row.difference_interval),
        _figure(row.probability, row.probability_interval, "{:.2f}"),
    ]


def _figure(value: float | None, interval: Interval = None, form: str = "") -> str:
    if value is None:
        return "-"
    form = form or ("{:.0f}" if max(map(abs, (value, *(interval or ())))) >= 100 else "{:.3g}")
    return form.format(value) + (f" [{form}, {form}]".format(*interval) if interval else "")


def _escaped(text: str) -> str:
    """Brackets around figures are no link, and are left readable."""
    one_line = printable(text).replace("\n", " ")
    return re.sub(r"([\\`*_<>|&$~#!]|\[(?![-\d])|(?<=\])\(|(?<=\w):(?=//))", r"\\\1", one_line)


def _write_records(path: Path, records: Sequence[Summary | Comparison]) -> None:
    rows = []
    for record in records:
        row = {}
        for name, value in asdict(record).items():
            if (stem := name.removesuffix("_interval")) != name:
                row[f"{stem}_low"], row[f"{stem}_high"] = value or (None, None)
            else:
                row[name] = value
        rows.append(row)
    path.unlink(missing_ok=True)
    if rows:
        write_sheet(path, [*rows[0]], [[*row.values()] for row in rows])
