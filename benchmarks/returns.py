"""Train the runs of sweep files, and keep each one's evaluations in results/SWEEP.csv.

A SWEEP is a file, or the name of one in benchmarks/sweeps. `tdmpc report` reads the results. While
the code is unchanged, a run that any of them holds is not trained again, and one that was cut off
is resumed.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tdmpc_tui.analysis.grouping import config_digest
from tdmpc_tui.config.resolve import to_toml
from tdmpc_tui.config.schema import Config
from tdmpc_tui.config.sweeps import read_sweep
from tdmpc_tui.runs.create import default_name
from tdmpc_tui.runs.folder import Run, runs_folder
from tdmpc_tui.runs.metrics import read_metrics
from tdmpc_tui.training.starting import sized

from . import ledger, processes

_KEY = ("name", "task", "seed", "config", "code")
_FIGURES = ("env_step", "seconds", "return", "hardware")


def runs_of(name: str, seeds: str | None = None) -> list[Config]:
    shipped = Path(__file__).with_name("sweeps") / f"{name}.toml"
    sweep = read_sweep(str(shipped) if shipped.exists() else name)
    return [sized(point.config) for point in sweep.with_options([], seeds, None, []).points()]


def sweeps_asked_for(description: str | None) -> Iterator[tuple[str, list[Config]]]:
    """Yield the name and the runs of each sweep on the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sweeps", nargs="+", metavar="SWEEP")
    parser.add_argument("--seeds", help="instead of each file's own")
    options = parser.parse_args()
    for name in options.sweeps:
        yield Path(name).stem, runs_of(name, options.seeds)


def known(job: dict, steps: int) -> list[dict]:
    for path in ledger.RESULTS.glob("*.csv"):
        rows = ledger.matching(path.stem, {key: job[key] for key in ("config", "seed", "code")})
        rows = [row for row in rows if row["name"] == rows[0]["name"]]
        if rows and int(rows[-1]["env_step"]) >= steps:
            return [{name: row[name] for name in (*_FIGURES, "commit")} for row in rows]
    return []


def run_of(config: Config) -> Run:
    name = default_name(config, config_digest(config))
    return Run(runs_folder() / ledger.learning(config.agent.name) / name)


def train(config: Config, core: int) -> list[dict]:
    run = run_of(config)
    run.path.parent.mkdir(parents=True, exist_ok=True)
    (preset := run.path.with_suffix(".toml")).write_text(to_toml(config))
    command = [*processes.pinned(core), sys.executable, "-m", "tdmpc_tui", "train"]
    command += ["--preset", str(preset), "--run-dir", str(run.path), "--resume-if-exists"]
    one_thread = os.environ | processes.ONE_THREAD
    subprocess.run(command, env=one_thread, stdout=subprocess.DEVNULL, check=True)
    curve, hardware = read_metrics(run.metrics_path)["eval/return"], run.status().runtime.hardware
    points = zip(curve.steps, curve.seconds, curve.values, strict=True)
    figures = [
        (int(step), round(time, 1), round(value, 3), hardware) for step, time, value in points
    ]
    return [dict(zip(_FIGURES, row, strict=True)) for row in figures]


def _key(config: Config) -> tuple[str, str, int, str, str]:
    digests = config_digest(config), ledger.learning(config.agent.name)
    return config.group or config.preset, config.task, config.seed, *digests


def complete(name: str, runs: list[Config]) -> None:
    configs = {_key(config): config for config in runs}

    def measure(job: dict, core: int) -> list[dict]:
        config = configs[tuple(job.values())]
        return known(job, config.steps) or train(config, core)

    jobs = [dict(zip(_KEY, key, strict=True)) for key in configs]
    ledger.complete(name, jobs, measure)


if __name__ == "__main__":
    for name, runs in sweeps_asked_for(__doc__):
        complete(name, runs)
