"""`tdmpc report`."""

import math
from dataclasses import asdict

import click

from ..errors import InputError
from . import completion, options
from .output import say, say_json, say_table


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
    "-o",
    "--output",
    metavar="FOLDER",
    shell_complete=completion.folders,
    help="By default a new report/, report-2/, ...",
)
@click.option("--metric", default="eval/return", show_default=True, help="Any logged metric.")
@click.option("--threshold", type=float, help="For steps to a threshold. 800 on the Control Suite.")
@click.option("--at-end", is_flag=True, help="Score each run at its own last step.")
@options.as_json
def report(
    sources: tuple[str, ...],
    baselines: tuple[str, ...],
    output: str | None,
    metric: str,
    threshold: float | None,
    at_end: bool,
    as_json: bool,
) -> None:
    """Group seeds by config, and write learning curves, tables and a CSV of the curves."""
    from ..analysis.report import Report, fresh_folder
    from ..analysis.sources import gather
    from ..runs.folder import full_path

    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"--threshold {threshold} is not a finite number.")
    folder = full_path(output) if output else fresh_folder()
    if (folder / "curves.csv").resolve() in (full_path(name).resolve() for name in baselines):
        raise InputError(f"A report in {folder} would overwrite its own baseline. Use another -o.")
    result = Report.of(gather(sources, baselines, metric), metric, threshold, at_end)
    result.write(folder)
    if as_json:
        groups, comparisons = map(asdict, result.summaries), map(asdict, result.comparisons)
        say_json({"folder": str(folder), "groups": [*groups], "comparisons": [*comparisons]})
        return
    for table in result.tables():
        say_table(table)
        say("")
    say("\n".join([*result.notes(), f"Wrote {folder}"]))
