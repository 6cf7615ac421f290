"""`tdmpc report`."""

import math
import re
from dataclasses import asdict
from typing import Any

import click

from ..errors import InputError
from . import completion, options
from .output import echo, echo_json, echo_table

_INCHES = {"": 1.0, "in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}
_NUMBER = r"\s*([+-]?(?:\d{1,30}\.?\d*|\.\d+)(?:e[+-]?\d\d?)?)\s*"


def _size(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    unit = r"(in|cm|mm|pt|)\s*"
    found = re.fullmatch(rf"{_NUMBER}{unit}[x\u00d7]{_NUMBER}{unit}", text.lower())
    if found:
        inches = (
            float(found[1]) * _INCHES[found[2] or found[4]],
            float(found[3]) * _INCHES[found[4] or found[2]],
        )
        if 1 <= min(inches) <= max(inches) <= 50:
            return inches
    raise click.BadParameter(f"{text!r} is not a size of 1 to 50 inches, such as 5.5x3 or 14x8cm.")


def _labels(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """Names may hold `=`, as `beta=0.1` does, so ` = ` parts them too."""
    labels = {}
    for text in texts:
        name, _, label = text.partition(" = ") if " = " in text else text.rpartition("=")
        if not name.strip():
            raise click.BadParameter(f"{text!r} is not NAME=LABEL, such as 'tuned recipe=Ours'.")
        labels[name.strip()] = label.strip()
    return labels


def _ranges(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> dict[str, tuple[float, float]]:
    ranges = {}
    for text in texts:
        found = re.fullmatch(rf"(.+)={_NUMBER}:{_NUMBER}", text)
        if not found or float(found[2]) >= float(found[3]):
            raise click.BadParameter(f"{text!r} is not TASK=LOW:HIGH, such as Pendulum-v1=-1600:0.")
        ranges[found[1].strip()] = float(found[2]), float(found[3])
    return ranges


def _step(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    from ..agents.settings import parse_steps

    try:
        return None if text is None else int(parse_steps(text))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number of env steps, such as 100k.") from None


@click.command()
@click.argument(
    "sources",
    metavar="DIR_OR_RUN_OR_CSV...",
    shell_complete=completion.runs_or_files,
    nargs=-1,
    required=True,
)
@options.baselines
@click.option(
    "--task",
    default="",
    shell_complete=completion.tasks,
    help="Take files that name no task, and variants of this task, to be this task.",
)
@options.output("FOLDER", "By default a new report/, report-2/, ...")
@click.option("--metric", default="eval/return", show_default=True, help="Any logged metric.")
@click.option("--threshold", type=float, help="For steps to a threshold. 800 on the Control Suite.")
@click.option("--at", metavar="STEP", callback=_step, help="Score and draw up to this env step.")
@click.option("--at-end", is_flag=True, help="Score each run at its own last step.")
@click.option(
    "--range",
    "ranges",
    metavar="TASK=LOW:HIGH",
    multiple=True,
    callback=_ranges,
    help="The scores that count as 0 and 1 across tasks.",
)
@click.option(
    "--label",
    "labels",
    metavar="NAME=LABEL",
    multiple=True,
    callback=_labels,
    help="Rename a method, task or axis in the figures and the LaTeX table.",
)
@click.option("--title", default="", help="Above each figure.")
@click.option("--size", metavar="WxH", callback=_size, help="Of each figure: 5.5x3, or 14x8cm.")
@click.option("--font-size", type=click.IntRange(4, 40), default=9, help="In points: by default 9.")
@click.option("--columns", type=click.IntRange(1, 20), default=4, help="At most this many across.")
@options.as_json
def report(
    sources: tuple[str, ...],
    baselines: tuple[str, ...],
    task: str,
    output: str | None,
    metric: str,
    threshold: float | None,
    at: int | None,
    at_end: bool,
    ranges: dict[str, tuple[float, float]],
    as_json: bool,
    **style: Any,
) -> None:
    """Group seeds by config, and write figures, tables and a CSV of the curves."""
    from ..analysis.report import FILES, INTERVALS, Report, fresh_folder
    from ..analysis.sources import gather
    from ..analysis.style import Style
    from ..runs.folder import full_path

    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"--threshold {threshold} is not a finite number.")
    if at is not None and at_end:
        raise InputError("Give --at or --at-end, not both.")
    folder = full_path(output) if output else fresh_folder()
    # A report can be drawn again from its own export, which it then writes back whole.
    redrawn = folder / "curves.csv" if (folder / "report.md").exists() and not task else None
    inputs = [*map(full_path, baselines), *(set(map(full_path, sources)) - {redrawn})]
    if both := {path.resolve() for path in inputs} & {(folder / x).resolve() for x in FILES}:
        raise InputError(f"A report in {folder} would overwrite {min(both).name}. Use another -o.")
    result = Report(gather(sources, baselines, metric, task), metric, threshold, at_end, at, ranges)
    result.write(folder, Style(**style))
    if as_json:
        echo_json(
            {
                "folder": str(folder),
                "groups": [*map(asdict, result.summaries)],
                "comparisons": [*map(asdict, result.comparisons)],
                "aggregates": [*map(asdict, result.aggregates)],
                "notes": result.notes(),
            }
        )
        for note in result.notes():
            echo(note, err=True)
        return
    for table in result.tables():
        echo_table(table)
        echo("")
    echo("\n".join([*result.notes(), INTERVALS, f"Wrote {folder}"]))
