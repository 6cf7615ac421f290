"""The options that say where runs go, and how many at once."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from .options import combine

if TYPE_CHECKING:
    from ..runs.scheduler import Scheduler

_COUNT = click.IntRange(1, 100_000)


def _gpus(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is not None and not re.fullmatch(r"\s*\d{1,3}([, ]+\d{1,3})*[, ]*", text):
        raise click.BadParameter(f"{text!r} is not a list of GPU numbers, such as 0,2.")
    return None if text is None else tuple(dict.fromkeys(map(int, re.findall(r"\d+", text))))


queue_options = combine(
    click.option("--jobs", type=_COUNT, metavar="N", help="At most this many runs at once."),
    click.option("--gpus", metavar="0,2", callback=_gpus, help="Use only these GPUs."),
    click.option(
        "--runs-per-gpu", type=_COUNT, metavar="N", help="By default 4, or 2 from pixels."
    ),
)
slurm_options = combine(
    click.option("--slurm", is_flag=True, help="Submit the runs to Slurm."),
    click.option("--partition", help="With --slurm."),
    click.option("--account", help="With --slurm."),
    click.option("--time", metavar="4h", help="With --slurm: a job's limit, by default 1h."),
    click.option("--gpus-per-run", type=click.IntRange(0, 1), help="With --slurm: by default 0."),
    click.option("--mem", metavar="8G", help="With --slurm: memory for each run."),
)


def scheduler(
    slurm: bool,
    jobs: int | None = None,
    gpus: tuple[int, ...] | None = None,
    runs_per_gpu: int | None = None,
    **cluster: Any,
) -> Scheduler:
    """Return the scheduler that the options above describe."""
    from ..runs.resources import Limits
    from ..runs.scheduler import Scheduler
    from ..runs.slurm import Request

    cluster = {option: value for option, value in cluster.items() if value is not None}
    if cluster and not slurm:
        raise InputError(f"--{next(iter(cluster)).replace('_', '-')} needs --slurm.")
    if slurm and (gpus or runs_per_gpu):
        raise InputError("With --slurm, ask for a GPU with --gpus-per-run 1.")
    request = Request(**cluster)
    request.check()
    return Scheduler(Limits(jobs, gpus, runs_per_gpu), request if slurm else None)
