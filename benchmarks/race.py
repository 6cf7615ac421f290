"""Seconds of training to a return of 800, beside RLtools, SBX and Stable-Baselines3.

Each heat is a process on one core, timed in CPU seconds. All entrants are scored on the mean of 10
episodes, at the same env steps, off the clock. The peers get stock dm_control with our action
repeats. Start-up is the time until training can begin with a full cache, and compiling is what an
empty cache adds. A heat that is short of 800 at the limit is censored, and shown as a lower bound.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean, median

from tdmpc_tui.config.sweeps import parse_seeds
from tdmpc_tui.config.tables import parse_overrides
from tdmpc_tui.config.tasks import SUITE_TASKS, default_action_repeat

from . import ledger, processes
from .entrants import Heat

TASKS = ["cartpole-swingup", "cup-catch", "reacher-hard", "walker-walk"]
OURS = "tdmpc"
# Each entrant's module in `entrants`, and the libraries that its results depend on.
ENTRANTS = {
    OURS: ("tdmpc", ()),
    "rltools": ("rltools", ("rltools",)),
    "sb3": ("stable_baselines", ("stable-baselines3",)),
    **dict.fromkeys(("sbx", "crossq", "droq", "simba"), ("stable_baselines", ("sbx-rl", "jax"))),
}


def best_blas_kernel() -> str:
    """Debian's OpenBLAS takes a CPU that is newer than itself for a very old one."""
    flags = Path("/proc/cpuinfo").read_text().split()
    return "SkylakeX" if "avx512vl" in flags else "Haswell" if "avx2" in flags else ""


class Race:
    def __init__(self, options: argparse.Namespace, caches: Path) -> None:
        self._options, self._caches = options, caches
        self._cold_startups: dict[tuple[str, str], float] = {}
        self.jobs = [
            self._job(entrant, task, seed)
            for seed in parse_seeds(options.seeds)
            for task in options.tasks
            for entrant in options.entrants
        ]

    def run(self) -> None:
        due = [job for job in self.jobs if not ledger.holds("race", job)]
        ledger.on_cores(self._compile, {(job["entrant"], job["task"]): job for job in due}.values())
        ledger.complete("race", due, self._measure, within=["entrant"])

    def _job(self, entrant: str, task: str, seed: int) -> dict:
        options, (module, libraries) = self._options, ENTRANTS[entrant]
        folder = Path(__file__).with_name("entrants")
        files = [folder / f"{name}.py" for name in ("__init__", "__main__", "suite", module)]
        if entrant == OURS:
            settings = " ".join([options.preset.format(task=task), *options.set])
        else:
            settings = f"action repeat {default_action_repeat(task)}, {options.blas_kernel}"
        # A peer's rows outlive a change to our own algorithm.
        code = ledger.digest(files, libraries, ledger.algorithm() if entrant == OURS else "")
        job = {"entrant": entrant, "task": task, "seed": seed, "settings": settings}
        return job | {"limit": options.limit, "code": code}

    def _compile(self, job: dict, core: int) -> None:
        figures = self._run_heat(job, core, limit=0)
        self._cold_startups[job["entrant"], job["task"]] = figures["startup_seconds"]

    def _measure(self, job: dict, core: int) -> list[dict]:
        figures = self._run_heat(job, core, job["limit"])
        cold = self._cold_startups[job["entrant"], job["task"]]
        figures["compile_seconds"] = max(0, cold - figures["startup_seconds"])
        return [{name: round(value, 2) for name, value in figures.items()}]

    def _run_heat(self, job: dict, core: int, limit: float) -> dict:
        options, entrant, task = self._options, job["entrant"], job["task"]
        heat = Heat(
            entrant=entrant,
            task=task,
            suite_name=SUITE_TASKS[task],
            action_repeat=default_action_repeat(task),
            seed=job["seed"],
            limit=limit,
            preset=options.preset.format(task=task),
            overrides=parse_overrides(options.set),
        )
        variables = processes.environment(self._caches / entrant / task) | processes.ONE_THREAD
        variables |= {"RL_TOOLS_DISABLE_MKL": "1", "MUJOCO_GL": "disable"}
        variables |= {"OPENBLAS_CORETYPE": options.blas_kernel} if options.blas_kernel else {}
        command = [*processes.pinned(core), sys.executable, "-m", "benchmarks.entrants"]
        command += [ENTRANTS[entrant][0], json.dumps(asdict(heat))]
        child = subprocess.run(command, cwd=ledger.ROOT, env=variables, capture_output=True)
        if child.returncode != 0:
            sys.exit(f"{entrant} failed on {task}:\n{(child.stdout + child.stderr).decode()}")
        return json.loads([line for line in child.stdout.splitlines() if line[:1] == b"{"][-1])


def median_seconds(rows: Sequence[dict]) -> tuple[float, bool]:
    """Return the median, and whether a censored heat makes it only a lower bound."""
    least = median(float(row["seconds"]) for row in rows)
    most = median(math.inf if int(row["censored"]) else float(row["seconds"]) for row in rows)
    return least, most > least


def summary(rows: Sequence[dict]) -> list[str]:
    """Return a table of medians, and how many times sooner we are than each peer."""
    tasks, entrants = (dict.fromkeys(row[key] for row in rows) for key in ("task", "entrant"))
    lines = [f"{'':27}{'training':>9}{'start-up':>10}{'compiling':>11}  each seed"]
    medians = {}
    for task in tasks:
        for entrant in entrants:
            heats = [row for row in rows if (row["task"], row["entrant"]) == (task, entrant)]
            seconds, censored = medians[entrant, task] = median_seconds(heats)
            startup, compiling = (
                median(float(row[f"{name}_seconds"]) for row in heats)
                for name in ("startup", "compile")
            )
            shown = ">" * censored + f"{seconds:.1f}"
            each = ", ".join(">" * int(row["censored"]) + row["seconds"] for row in heats)
            lines.append(f"{task:18}{entrant:9}{shown:>9}{startup:10.1f}{compiling:11.1f}  {each}")
    for peer in [name for name in entrants if name != OURS and OURS in entrants]:
        pairs = {task: (medians[peer, task], medians[OURS, task]) for task in tasks}
        each = ", ".join(f"{task} {_ratio([pair])}" for task, pair in pairs.items())
        lines.append(f"Against {peer}: {_ratio([*pairs.values()])} as a geometric mean ({each})")
    return lines


def _ratio(pairs: Sequence[tuple[tuple[float, bool], tuple[float, bool]]]) -> str:
    ratio = geometric_mean(theirs / ours for (theirs, _), (ours, _) in pairs)
    at_least, at_most = (any(pair[side][1] for pair in pairs) for side in (0, 1))
    return "unknown" if at_least and at_most else f"{'>' * at_least}{'<' * at_most}{ratio:.2f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", nargs="+", choices=ENTRANTS, default=list(ENTRANTS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", default="101-105")
    parser.add_argument("--limit", type=float, default=150.0, help="seconds of training for a heat")
    parser.add_argument("--preset", default="quick/{task}", help="ours")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for ours")
    parser.add_argument("--blas-kernel", default=best_blas_kernel(), help="OPENBLAS_CORETYPE")
    options = parser.parse_args()
    if options.limit <= 0:
        parser.error("--limit must be above 0")
    with tempfile.TemporaryDirectory() as scratch:
        (race := Race(options, Path(scratch))).run()
    print(*summary([ledger.matching("race", job)[-1] for job in race.jobs]), sep="\n")
