"""Results as small CSV files that grow a row at a time, so that a benchmark survives a kill.

Each row is stamped with its `commit` (ending in + if the tree had changes), and with `code`, a
digest of the source and libraries that made it. A row is reused only while that digest holds. The
first new row moves the outdated ones to `superseded/`, so a file never mixes two algorithms.
"""

import csv
import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from queue import SimpleQueue

from filelock import FileLock

from tdmpc_tui.version import LIBRARIES

ROOT = Path(__file__).parent.parent
RESULTS = Path(os.environ.get("TDMPC_RESULTS", ROOT / "benchmarks" / "results")).absolute()

_ONLY_DISPLAY = {"tui", "analysis"}
_LEARNING = ("actor.py", "evaluation.py", "factory.py", "trainer.py")


def digest(files: Iterable[Path], libraries: Iterable[str] = (), salt: str = "") -> str:
    """Return a digest of these files, and of the versions of these libraries and the usual ones."""
    parts = [(file.name, file.read_bytes()) for file in sorted(files)]
    versions = [
        [found.version for found in distributions(name=name)] for name in (*LIBRARIES, *libraries)
    ]
    return "d" + hashlib.sha256(repr((parts, versions, salt)).encode()).hexdigest()[:11]


@cache
def algorithm() -> str:
    """Return a digest of everything in the package that can change what a run does."""
    return digest(
        file
        for folder in ("agents", "presets", "tdmpc_tui")
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and not {"__pycache__", *_ONLY_DISPLAY} & {*file.relative_to(ROOT).parts}
    )


@cache
def learning(agent: str) -> str:
    """Return a digest of the code that decides one agent's scores, given a run's whole config."""
    folders = [f"agents/{name}" for name in (agent, "common", "bonuses")] + ["tdmpc_tui/envs"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    return digest([*files, *(ROOT / "tdmpc_tui" / "training" / name for name in _LEARNING)])


@cache
def stamp() -> dict[str, str]:
    """Return the stamp of the running benchmark. It is taken once, before anything is measured."""

    def git(*words: str) -> str:
        if not (ROOT / ".git").exists():  # a copy of the tree, as on a borrowed GPU machine
            return ""
        return subprocess.check_output(["git", "-C", ROOT, *words], text=True).strip()

    changed = git("status", "--porcelain", "--", ".", ":!benchmarks/results", ":!docs", ":!*.md")
    script = getattr(sys.modules["__main__"], "__file__", __file__)
    commit = (git("rev-parse", "--short", "HEAD") or "unknown") + "+" * bool(changed)
    return {"commit": commit, "code": digest([Path(script)], salt=algorithm())}


def read(name: str) -> list[dict[str, str]]:
    if not (path := RESULTS / f"{name}.csv").exists():
        return []
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def matching(name: str, job: dict) -> list[dict[str, str]]:
    """Return the rows of this job that today's code made. A job may carry a `code` of its own."""
    job = {"code": stamp()["code"]} | job
    return [row for row in read(name) if all(row.get(key) == str(job[key]) for key in job)]


def holds(name: str, job: dict) -> bool:
    return bool(matching(name, job))


def append(name: str, rows: list[dict], within: Sequence[str] = ()) -> None:
    """Record and show the rows. They supersede only rows that share their `within` columns."""
    rows = [row | stamp() | row for row in rows]

    def is_outdated(row: dict) -> bool:
        shared = all(row.get(key) == str(rows[0][key]) for key in within)
        return row.get("code") != rows[0]["code"] and (shared or not row.get("code"))

    (RESULTS / "superseded").mkdir(parents=True, exist_ok=True)
    with FileLock(RESULTS / ".lock"):
        held = read(name)
        if outdated := [row for row in held if is_outdated(row)]:
            _write(f"superseded/{name}", read(f"superseded/{name}") + outdated)
        _write(name, [row for row in held if not is_outdated(row)] + rows)
    print(*rows, sep="\n", flush=True)


def complete(
    name: str,
    jobs: Iterable[dict],
    measure: Callable[[dict, int], list[dict]],
    within: Sequence[str] = (),
) -> None:
    """Call `measure(job, core)` for each job with no row yet, and record the rows it returns."""

    def run(job: dict, core: int) -> None:
        if not holds(name, job):
            append(name, [job | row for row in measure(job, core)], within)

    on_cores(run, jobs)


def on_cores[Job, Result](call: Callable[[Job, int], Result], jobs: Iterable[Job]) -> list[Result]:
    """Return `call(job, core)` for each job, with one job at a time on each usable core."""
    cores: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def run(job: Job) -> Result:
        core = cores.get()
        try:
            return call(job, core)
        finally:
            cores.put(core)

    with ThreadPoolExecutor(cores.qsize()) as pool:
        return list(pool.map(run, jobs))


def _write(name: str, rows: list[dict]) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with (draft := RESULTS / f"{name}.part").open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    draft.replace(RESULTS / f"{name}.csv")


stamp()  # now, so that an edit made during a long benchmark is not taken for what was measured
