"""A report: its statistics and notes, and the folder that holds its tables and figures."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError, did_you_mean
from .aggregate import aggregate, shared_tasks, task_scores
from .curve_files import write_curves
from .curves import RETURN, Group, by_full_task, is_success, metric_name, success_tag
from .latex import latex_table
from .naming import match_task, task_named
from .style import Style
from .summary import compare, default_threshold, known_range, score_range, summarise
from .tables import (
    Table,
    aggregate_table,
    comparison_table,
    escape_markdown,
    markdown_table,
    summary_table,
    write_records,
)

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
        metric: str,
        threshold: float | None,
        at_end: bool,
        at: int | None,
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        """`at` is the last step to score. `ranges` has the scores that count as 0 and 1."""
        self.metric, self._at_end = metric, at_end
        self._uncut_groups = sorted(groups, key=lambda group: (group.full_task, group.baseline))
        self.groups = self._uncut_groups if at is None else _until(self._uncut_groups, at)
        by_task = by_full_task(self.groups)
        scored = [group.last_points() for group in self.groups] if at_end else self.groups
        thresholds = {
            full_task: default_threshold(members, metric) if threshold is None else threshold
            for full_task, members in by_task.items()
        }
        self.summaries = [summarise(group, thresholds[group.full_task]) for group in scored]
        self.comparisons = compare(scored, at_end)

        self._given_ranges = _ranges_by_task(ranges, {group.task for group in groups})
        own_methods = list(
            dict.fromkeys(group.method for group in self.groups if not group.baseline)
        )
        self._tasks = task_scores(scored, at_end)
        self._pooled_tasks = shared_tasks([row for row in self._tasks if row.task], own_methods)
        self._ranges = {
            row.full_task: self._given_ranges.get(row.task)
            or score_range(by_task[row.full_task], metric)
            for row in self._pooled_tasks
        }
        self.aggregates, self._profiles = aggregate(self._pooled_tasks, self._ranges, own_methods)

    def tables(self) -> list[Table]:
        tables = [summary_table(self.summaries, self._at_end)]
        if self.comparisons:
            tables.append(comparison_table(self.comparisons, self._at_end))
        if self.aggregates:
            tables.append(aggregate_table(self.aggregates))
        return tables

    def notes(self) -> list[str]:
        """Return the caveats that apply to this report's numbers."""
        return list(dict.fromkeys([*self._group_notes(), *self._aggregate_notes()]))

    def write(self, folder: Path, style: Style) -> None:
        style = self._resolve_labels(style)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if (folder / "report.md").exists():  # or an earlier report's figures would linger
                for name in set(FILES) - {"curves.csv"}:
                    (folder / name).unlink(missing_ok=True)
            own = [group for group in self._uncut_groups if not group.baseline]
            write_curves(folder / "curves.csv", own, self.metric)
            write_records(folder / "summary.csv", self.summaries)
            write_records(folder / "comparisons.csv", self.comparisons)
            write_records(folder / "aggregates.csv", self.aggregates)
            table = latex_table(self._tasks, self.aggregates, style)
            (folder / "table.tex").write_text(table, encoding="utf-8")
            self._plot(folder, style)
            (folder / "report.md").write_text(self._markdown(folder), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write the report in {folder}: {error.strerror}.") from None

    def _group_notes(self) -> Iterator[str]:
        by_task = by_full_task(self.groups)
        for group, row in zip(self.groups, self.summaries, strict=True):
            subject = group.name if group.task in group.name else f"{group.name} ({group.task})"
            yield from (f"{subject}: {note}." for note in group.notes)
            if row.longest > row.env_step:
                yield (
                    f"{subject} has seeds of unequal length: its figures are at {row.env_step:,} "
                    f"env steps, which all reached, and its longest has {row.longest:,}."
                )
            paired = any(
                group.name in (x.first, x.second) for x in self.comparisons if x.task == group.task
            )
            others = [x for x in by_task[group.full_task] if x is not group and not x.baseline]
            if others and not paired:
                yield f"{subject} is not compared, since no other was evaluated near the same step."
            if not group.task and len(by_task) > 1:
                yield f"{group.source} names no task, so it is compared with no other. Give --task."
            elif group.variant and any(
                x.task == group.task and x.full_task != group.full_task for x in self.groups
            ):
                yield (
                    f"{group.full_task} is not compared with other variants of that task. "
                    f"If they are scored alike, give --task {group.task}."
                )
            if self.metric == RETURN and is_success(self.metric, group.task):
                yield f"{group.task} has no reward. Its figures are success rates."

    def _aggregate_notes(self) -> Iterator[str]:
        if not self.aggregates:
            return
        if tasks := [row.full_task for row in self._tasks if row.full_task not in self._ranges]:
            yield f"Across tasks leaves out those that some methods lack: {', '.join(tasks)}."
        methods = dict.fromkeys(
            group.method for group in self.groups if group.full_task in self._ranges
        )
        if lacking := [x for x in methods if all(row.name != x for row in self.aggregates)]:
            yield f"Across tasks leaves out the methods that lack some: {', '.join(lacking)}."
        for row in self._pooled_tasks:
            if row.task not in self._given_ranges and not known_range(row.task, self.metric):
                low, high = self._ranges[row.full_task]
                yield (
                    f"{row.full_task} is normalised from {low:.4g} to {high:.4g}, the lowest and "
                    "highest means in this report. --range sets others."
                )

    def _resolve_labels(self, style: Style) -> Style:
        """Key the labels by what the figures show.

        Refuse a label for something that no figure shows, which is likely a typo.
        """
        names = {group.name: group.method for group in self.groups}
        shown = {*_AXIS_LABELS, *names.values(), *by_full_task(self.groups)}
        shown |= {metric_name(self.metric, group.task) for group in self.groups}
        labels = {x if x in shown else names.get(x, x): text for x, text in style.labels.items()}
        if unknown := labels.keys() - shown:
            name = min(unknown)
            methods = ", ".join(dict.fromkeys(names.values()))
            hint = did_you_mean(name, shown)
            raise InputError(
                f"--label: nothing is called '{name}'.{hint} The methods are: {methods}."
            )
        return replace(style, labels=labels)

    def _plot(self, folder: Path, style: Style) -> None:
        from .plots import Plotter  # matplotlib takes longer to import than all the rest

        own = {group.full_task for group in self.groups if not group.baseline}
        groups = [group for group in self.groups if not group.baseline]
        groups += [
            x for x in self._uncut_groups if x.baseline and (x.full_task in own or not x.task)
        ]
        plotter = Plotter(groups, style)
        plotter.curves(groups, "steps", self.metric, folder / "curves-steps")
        if timed := [
            x for x in groups if any(trace.along("seconds")[0].size for trace in x.traces)
        ]:
            plotter.curves(timed, "seconds", self.metric, folder / "curves-time")
        if successes := [found for group in groups if (found := group.successes())]:
            plotter.curves(successes, "steps", success_tag(self.metric), folder / "success-steps")
        if self.aggregates:
            plotter.aggregates(self.aggregates, folder / "aggregates")
            plotter.profiles(self._profiles, folder / "profiles")

    def _markdown(self, folder: Path) -> str:
        parts = [f"# {escape_markdown(self.metric)}"]
        parts += map(markdown_table, self.tables())
        parts += map(escape_markdown, [*self.notes(), INTERVALS])
        parts += [f"![{x}]({x}.png)" for x in _FIGURES if (folder / f"{x}.png").exists()]
        return "\n\n".join(parts) + "\n"


def _until(groups: Sequence[Group], step: int) -> list[Group]:
    """Cut each curve at `step`, or at its last point before that if it was not measured there."""
    cut = []
    for group in groups:
        if traces := tuple(
            x.until(step if x.measured(step) else x.steps[x.steps <= step][-1])
            for x in group.traces
            if x.steps[0] <= step
        ):
            notes = group.notes
            if group.common_step < step:
                notes += (f"has no score at {step:,} env steps",)
            cut.append(replace(group, traces=traces, notes=notes))
        elif not group.baseline:
            raise InputError(f"--at {step:,}: {group.name} has no score that early.")
    return cut


def _ranges_by_task(
    ranges: Mapping[str, tuple[float, float]], tasks: set[str]
) -> dict[str, tuple[float, float]]:
    by_task = {match_task(task_named(name), tasks): ends for name, ends in ranges.items()}
    if unknown := by_task.keys() - tasks:
        name = min(unknown)
        raise InputError(f"--range: this report has no task '{name}'.{did_you_mean(name, tasks)}")
    return by_task


def fresh_folder() -> Path:
    """An earlier report may be all that is left of its runs, so it is never the default."""
    names = itertools.chain(["report"], (f"report-{number}" for number in itertools.count(2)))
    return next(Path(name).absolute() for name in names if not os.path.lexists(name))
