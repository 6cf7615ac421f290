"""Results as small CSV files that grow a row at a time, so that a benchmark survives a kill."""

import csv
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from filelock import FileLock

RESULTS = Path(os.environ.get("TDMPC_RESULTS", Path(__file__).parent / "results"))


def read(name: str) -> list[dict[str, str]]:
    if not (path := RESULTS / f"{name}.csv").exists():
        return []
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def holds(name: str, job: dict) -> bool:
    return any(all(row[key] == str(job[key]) for key in job) for row in read(name))


def append(name: str, rows: list[dict]) -> None:
    """Record the rows, and show them."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    with FileLock(RESULTS / ".lock"), (RESULTS / f"{name}.csv").open("a", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        if file.tell() == 0:
            writer.writeheader()
        writer.writerows(rows)
    print(*rows, sep="\n", flush=True)


def complete(name: str, jobs: Iterable[dict], measure: Callable[[dict, int], list[dict]]) -> None:
    """Call `measure(job, core)` for each job with no row yet, one job on each usable core."""
    cores: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def run(job: dict) -> None:
        if holds(name, job):
            return
        core = cores.get()
        try:
            rows = [job | row for row in measure(job, core)]
        finally:
            cores.put(core)
        append(name, rows)

    with ThreadPoolExecutor(cores.qsize()) as pool:
        list(pool.map(run, jobs))
