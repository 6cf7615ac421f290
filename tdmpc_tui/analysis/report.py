"""A report: its tables as text, Markdown and CSV, and the folder that holds them with the plots."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from ..errors import InputError, did_you_mean
from ..formatting import duration, printable
from .aggregate import Aggregate, aggregate, by_arena, shared_tasks, task_scores
from .curve_files import write_curves
from .curves import RETURN, Group, is_success, metric_name
from .latex import latex_table
from .naming import match_task, task_named
from .sheets import write_sheet
from .style import Style
from .summary import (
    Comparison,
    Interval,
    Summary,
    compare,
    default_threshold,
    known_range,
    score_range,
    summarise,
)

Row = dict[str, str]
Rows = list[list[str]]

_FIGURES = ("curves-steps", "curves-time", "success-steps", "aggregates", "profiles")
FILES = (
    *("report.md", "table.tex", "curves.csv", "summary.csv", "comparisons.csv", "aggregates.csv"),
    *(f"{name}.{suffix}" for name in _FIGURES for suffix in ("png", "svg", "pdf")),
)
INTERVALS = "Brackets and bands are 95% intervals over seeds."
_AXIS_LABELS = (
    *("env steps", "seconds of training", "success rate", "normalised score"),
    *("interquartile mean", "mean", "share of runs above it"),
)


class Report:
    def __init__(
        self,
        groups: Sequence[Group],
        metric: str = RETURN,
        threshold: float | None = None,
        at_end: bool = False,
        at: int | None = None,
        ranges: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        """`at` is the last step to score. `ranges` has the scores that count as 0 and 1."""
        self.metric, self.at_end = metric, at_end
        self._whole = sorted(groups, key=lambda group: (group.arena, group.baseline))
        self.groups = self._whole if at is None else _until(self._whole, at)
        arenas = by_arena(self.groups)
        scored = [group.ends() for group in self.groups] if at_end else self.groups
        thresholds = {
            arena: default_threshold(members, metric) if threshold is None else threshold
            for arena, members in arenas.items()
        }
        self.summaries = [summarise(group, thresholds[group.arena]) for group in scored]
        self.comparisons = compare(scored, at_end)

        self._given = _ranges_by_task(ranges or {}, {group.task for group in groups})
        self._own = list(dict.fromkeys(group.method for group in self.groups if not group.baseline))
        self._tasks = task_scores(scored, at_end)
        self._pooled = shared_tasks([row for row in self._tasks if row.task], self._own)
        self._ranges = {
            row.arena: self._given.get(row.task) or score_range(arenas[row.arena], metric)
            for row in self._pooled
        }
        self.aggregates, self._profiles = aggregate(self._pooled, self._ranges, self._own)

    def tables(self) -> list[Rows]:
        summaries = [_summary_row(row) for row in self.summaries]
        unwanted: tuple[str, ...] = ()
        if self.at_end:  # what is about the way there, or about one common step, does not apply
            unwanted = ("Curve mean", "Steps to threshold")
        tables = [_table(summaries, unwanted)]
        if self.at_end:
            tables[0][0][tables[0][0].index("At step")] = "Mean last step"
        if self.comparisons:
            tables.append(
                _table([*map(_comparison_row, self.comparisons)], ["At step"] * self.at_end)
            )
        if self.aggregates:
            tables.append(_table([*map(_aggregate_row, self.aggregates)]))
        return tables

    def notes(self) -> list[str]:
        """What a reader of the figures should know of this report's curves."""
        return list(dict.fromkeys([*self._group_notes(), *self._aggregate_notes()]))

    def write(self, folder: Path, style: Style = Style()) -> None:  # noqa: B008
        style = self._checked(style)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if (folder / "report.md").exists():  # or an earlier report's figures would linger
                for name in set(FILES) - {"curves.csv"}:
                    (folder / name).unlink(missing_ok=True)
            own = [group for group in self._whole if not group.baseline]
            write_curves(folder / "curves.csv", own, self.metric)
            _write_records(folder / "summary.csv", self.summaries)
            _write_records(folder / "comparisons.csv", self.comparisons)
            _write_records(folder / "aggregates.csv", self.aggregates)
            table = latex_table(self._tasks, self.aggregates, style)
            (folder / "table.tex").write_text(table, encoding="utf-8")
            self._plot(folder, style)
            (folder / "report.md").write_text(self._markdown(folder), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write the report in {folder}: {error.strerror}.") from None

    def _group_notes(self) -> Iterator[str]:
        arenas = by_arena(self.groups)
        for group, row in zip(self.groups, self.summaries, strict=True):
            subject = group.name + f" ({group.task})" * (group.task not in group.name)
            yield from (f"{subject}: {note}." for note in group.notes)
            if row.longest > row.env_step:
                yield (
                    f"{subject} has seeds of unequal length: its figures are at {row.env_step:,} "
                    f"env steps, which all reached, and its longest has {row.longest:,}."
                )
            paired = any(
                group.name in (x.first, x.second) for x in self.comparisons if x.task == group.task
            )
            if not paired and any(x is not group and not x.baseline for x in arenas[group.arena]):
                yield f"{subject} is not compared, since no other was evaluated near the same step."
            if not group.task and len(arenas) > 1:
                yield f"{group.source} names no task, so it is compared with no other. Give --task."
            elif group.variant and any(
                x.task == group.task and x.arena != group.arena for x in self.groups
            ):
                yield (
                    f"{group.arena} is not compared with other variants of that task. "
                    f"If they are scored alike, give --task {group.task}."
                )
            if self.metric == RETURN and is_success(self.metric, group.task):
                yield f"{group.task} has no reward. Its figures are success rates."

    def _aggregate_notes(self) -> Iterator[str]:
        if not self.aggregates:
            return
        if tasks := [row.arena for row in self._tasks if row.arena not in self._ranges]:
            yield f"Across tasks leaves out those that some methods lack: {', '.join(tasks)}."
        methods = dict.fromkeys(
            group.method for group in self.groups if group.arena in self._ranges
        )
        if lacking := [x for x in methods if all(row.name != x for row in self.aggregates)]:
            yield f"Across tasks leaves out the methods that lack some: {', '.join(lacking)}."
        for row in self._pooled:
            if row.task not in self._given and not known_range(row.task, self.metric):
                low, high = self._ranges[row.arena]
                yield (
                    f"{row.arena} is normalised from {low:.4g} to {high:.4g}, the lowest and "
                    "highest means in this report. --range sets others."
                )

    def _checked(self, style: Style) -> Style:
        """Refuse a label for something that no figure shows, which is likely a typo."""
        names = {group.name: group.method for group in self.groups}
        shown = {*_AXIS_LABELS, *names.values(), *by_arena(self.groups)}
        shown |= {metric_name(self.metric, group.task) for group in self.groups}
        labels = {x if x in shown else names.get(x, x): text for x, text in style.labels.items()}
        for name in labels.keys() - shown:
            methods = ", ".join(dict.fromkeys(names.values()))
            hint = did_you_mean(name, shown)
            raise InputError(
                f"--label: nothing is called '{name}'.{hint} The methods are: {methods}."
            )
        return replace(style, labels=labels)

    def _plot(self, folder: Path, style: Style) -> None:
        from .plots import Plotter  # matplotlib takes longer to import than all the rest

        own = {group.arena for group in self.groups if not group.baseline}
        groups = [group for group in self.groups if not group.baseline]
        groups += [x for x in self._whole if x.baseline and (x.arena in own or not x.task)]
        plotter = Plotter(groups, style)
        plotter.curves(groups, "steps", self.metric, folder / "curves-steps")
        if timed := [
            x for x in groups if any(trace.along("seconds")[0].size for trace in x.traces)
        ]:
            plotter.curves(timed, "seconds", self.metric, folder / "curves-time")
        if successes := [found for group in groups if (found := group.successes())]:
            tag = self.metric.removesuffix("return") + "success_rate"
            plotter.curves(successes, "steps", tag, folder / "success-steps")
        if self.aggregates:
            plotter.aggregates(self.aggregates, folder / "aggregates")
            plotter.profiles(self._profiles, folder / "profiles")

    def _markdown(self, folder: Path) -> str:
        parts = [f"# {_escaped(self.metric)}"]
        for header, *rows in self.tables():
            cells = [header, ["---"] * len(header), *([*map(_escaped, row)] for row in rows)]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
        parts += map(_escaped, [*self.notes(), INTERVALS])
        parts += [f"![{x}]({x}.png)" for x in _FIGURES if (folder / f"{x}.png").exists()]
        return "\n\n".join(parts) + "\n"


def _until(groups: Sequence[Group], step: int) -> list[Group]:
    cut = []
    for group in groups:
        if traces := tuple(
            x.until(step if x.measured(step) else x.steps[x.steps <= step][-1])
            for x in group.traces
            if x.steps[0] <= step
        ):
            short = (f"has no score at {step:,} env steps",) * (group.common_step < step)
            cut.append(replace(group, traces=traces, notes=group.notes + short))
        elif not group.baseline:
            raise InputError(f"--at {step:,}: {group.name} has no score that early.")
    return cut


def _ranges_by_task(
    ranges: Mapping[str, tuple[float, float]], tasks: set[str]
) -> dict[str, tuple[float, float]]:
    by_task = {match_task(task_named(name), tasks): ends for name, ends in ranges.items()}
    for name in by_task.keys() - tasks:
        raise InputError(f"--range: this report has no task '{name}'.{did_you_mean(name, tasks)}")
    return by_task


def fresh_folder() -> Path:
    """An earlier report may be all that is left of its runs, so it is never the default."""
    names = ("report" + f"-{number}" * (number > 1) for number in itertools.count(1))
    return next(Path(name).absolute() for name in names if not os.path.lexists(name))


def _summary_row(row: Summary) -> Row:
    steps = "" if row.steps_to_threshold is None else f"{row.steps_to_threshold:,.0f} "
    reached = f"({row.seeds_at_threshold}/{row.seeds} reach {row.threshold:g})"
    return {
        "Task": row.task + f" ({row.variant})" * bool(row.variant) or "(not named)",
        "Name": row.name,
        "Seeds": str(row.seeds),
        "At step": f"{row.env_step:,}",
        "Mean": _figure(row.final_mean, row.final_interval),
        "Success": _figure(row.success_rate, row.success_interval, "{:.0%}"),
        "Std": _figure(row.final_std),
        "IQM": _figure(row.final_iqm, row.iqm_interval) if row.seeds >= 4 else "-",
        "Curve mean": _figure(row.curve_mean, row.curve_interval),
        "Time": duration(row.seconds),
        "Steps to threshold": steps + reached,
    }


def _comparison_row(row: Comparison) -> Row:
    return {
        "Task": row.task or "(not named)",
        "A": row.first,
        "B": row.second,
        "At step": f"{row.env_step:,}",
        "A - B": _figure(row.difference, row.difference_interval),
        "P(A > B)": _figure(row.probability, row.probability_interval, "{:.2f}"),
    }


def _aggregate_row(row: Aggregate) -> Row:
    return {
        "Across tasks": row.name,
        "Tasks": str(row.tasks),
        "Runs": str(row.runs),
        "Normalised IQM": _figure(row.iqm, row.iqm_interval, "{:.3f}"),
        "Normalised mean": _figure(row.mean, row.mean_interval, "{:.3f}"),
    }


def _table(rows: Sequence[Row], without: Sequence[str] = ()) -> Rows:
    """The header and the rows, less any column that is empty."""
    header = [x for x in rows[0] if x not in without and any(row[x] != "-" for row in rows)]
    return [header, *([row[title] for title in header] for row in rows)]


def _figure(value: float | None, interval: Interval = None, form: str = "") -> str:
    if value is None:
        return "-"
    form = form or ("{:.0f}" if max(map(abs, (value, *(interval or ())))) >= 100 else "{:.3g}")
    return form.format(value) + (f" [{form}, {form}]".format(*interval) if interval else "")


def _escaped(text: str) -> str:
    """Brackets around figures are no link, and are left readable."""
    one_line = printable(text).replace("\n", " ")
    return re.sub(r"([\\`*_<>|&$~#!]|\[(?![-\d])|(?<=\])\(|(?<=\w):(?=//))", r"\\\1", one_line)


def _write_records(path: Path, records: Sequence[Summary | Comparison | Aggregate]) -> None:
    rows = []
    for record in records:
        row = {}
        for name, value in asdict(record).items():
            if (stem := name.removesuffix("_interval")) != name:
                row[f"{stem}_low"], row[f"{stem}_high"] = value or (None, None)
            else:
                row[name] = value
        rows.append(row)
    if rows:
        write_sheet(path, [*rows[0]], [[*row.values()] for row in rows])
