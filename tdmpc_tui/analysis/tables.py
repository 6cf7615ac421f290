"""A report's tables, as cells of text, as Markdown and as CSV."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ..formatting import duration, printable
from .aggregate import Aggregate
from .sheets import write_sheet
from .summary import Comparison, Interval, Summary

Table = list[list[str]]  # the header, and then the rows
_Row = dict[str, str]  # by column title

_MIN_SEEDS_FOR_IQM = 4  # with fewer, it is just the mean
_UNNAMED = "(not named)"


def summary_table(summaries: Sequence[Summary], at_end: bool) -> Table:
    rows = [_summary_row(row) for row in summaries]
    if not at_end:
        return _table(rows)
    # Only each seed's last point is scored, so there is no curve and no common step.
    table = _table(rows, without=("Curve mean", "Steps to threshold"))
    table[0][table[0].index("At step")] = "Mean last step"
    return table


def comparison_table(comparisons: Sequence[Comparison], at_end: bool) -> Table:
    rows = [_comparison_row(row) for row in comparisons]
    return _table(rows, without=("At step",) if at_end else ())


def aggregate_table(aggregates: Sequence[Aggregate]) -> Table:
    return _table([_aggregate_row(row) for row in aggregates])


def markdown_table(table: Table) -> str:
    header, *rows = table
    cells = [header, ["---"] * len(header), *([*map(escape_markdown, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def escape_markdown(text: str) -> str:
    """Brackets around numbers make no link, so they are left unescaped."""
    one_line = printable(text).replace("\n", " ")
    return re.sub(r"([\\`*_<>|&$~#!]|\[(?![-\d])|(?<=\])\(|(?<=\w):(?=//))", r"\\\1", one_line)


def write_records(path: Path, records: Sequence[Summary | Comparison | Aggregate]) -> None:
    """Write a CSV file, if there are any records. An interval takes two columns."""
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


def _summary_row(row: Summary) -> _Row:
    steps = "" if row.steps_to_threshold is None else f"{row.steps_to_threshold:,.0f} "
    reached = f"({row.seeds_at_threshold}/{row.seeds} reach {row.threshold:g})"
    task = f"{row.task} ({row.variant})" if row.variant else row.task
    iqm = row.final_iqm if row.seeds >= _MIN_SEEDS_FOR_IQM else None
    return {
        "Task": task or _UNNAMED,
        "Name": row.name,
        "Seeds": str(row.seeds),
        "At step": f"{row.env_step:,}",
        "Mean": _estimate(row.final_mean, row.final_interval),
        "Success": _estimate(row.success_rate, row.success_interval, "{:.0%}"),
        "Std": _estimate(row.final_std),
        "IQM": _estimate(iqm, row.iqm_interval),
        "Curve mean": _estimate(row.curve_mean, row.curve_interval),
        "Time": duration(row.seconds),
        "Steps to threshold": steps + reached,
    }


def _comparison_row(row: Comparison) -> _Row:
    return {
        "Task": row.task or _UNNAMED,
        "A": row.first,
        "B": row.second,
        "At step": f"{row.env_step:,}",
        "A - B": _estimate(row.difference, row.difference_interval),
        "P(A > B)": _estimate(row.probability, row.probability_interval, "{:.2f}"),
    }


def _aggregate_row(row: Aggregate) -> _Row:
    return {
        "Across tasks": row.name,
        "Tasks": str(row.tasks),
        "Runs": str(row.runs),
        "Normalised IQM": _estimate(row.iqm, row.iqm_interval, "{:.3f}"),
        "Normalised mean": _estimate(row.mean, row.mean_interval, "{:.3f}"),
    }


def _table(rows: Sequence[_Row], without: Sequence[str] = ()) -> Table:
    """Columns in which every cell is empty are left out."""
    header = [x for x in rows[0] if x not in without and any(row[x] != "-" for row in rows)]
    return [header, *([row[title] for title in header] for row in rows)]


def _estimate(value: float | None, interval: Interval = None, form: str = "") -> str:
    if value is None:
        return "-"
    form = form or ("{:.0f}" if max(map(abs, (value, *(interval or ())))) >= 100 else "{:.3g}")
    return form.format(value) + (f" [{form}, {form}]".format(*interval) if interval else "")
