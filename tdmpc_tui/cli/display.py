"""Training as it goes: a live bar on a terminal, plain lines anywhere else."""

import contextlib
import logging
import sys
from collections.abc import Iterator

from ..formatting import duration, headline
from ..runs.status import Status
from ..training.progress import eval_summary
from .output import echo, logging_to


@contextlib.contextmanager
def show_progress(status: Status, err: bool) -> Iterator[None]:
    live = (sys.stderr if err else sys.stdout).isatty()

    def wanted(line: logging.LogRecord) -> bool:
        return line.levelno == logging.INFO and not (live and hasattr(line, "progress"))

    bar = _bar(status, err) if live else contextlib.nullcontext()
    with logging_to(lambda text: echo(text, err), wanted), bar:
        yield


@contextlib.contextmanager
def _bar(status: Status, err: bool) -> Iterator[None]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def draw() -> Group:
        pace: str = "stalled" if status.stalled else status.phase
        if pace == "training" and status.speed:
            pace = f"{status.speed:,.0f} steps/s  ETA {duration(status.eta)}"
        row = Table.grid(padding=(0, 2))
        bar = ProgressBar(status.steps, status.env_step, width=24)
        row.add_row(bar, f"{status.env_step:,}/{status.steps:,}", pace)
        figures = filter(None, [headline(status.task, status.latest), eval_summary(status)])
        return Group(row, Text("  ".join(figures), style="bold"))

    console = Console(stderr=err)
    live = Live(console=console, get_renderable=draw, transient=True, refresh_per_second=2)
    live.start()
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # the terminal may have gone
            live.stop()
