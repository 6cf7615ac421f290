"""Env steps a second, the README's first command and peak memory, beside release 0.1.

0.1 is taken from git, and runs on the same libraries. The two take turns, as `tdmpc train` in new
processes, timed by the wall clock. A preset's speed is on one core, at 0.1's settings for both,
over the same env steps of a full-length run, past its random phase. The first command has every
core, and each version's own preset. Each case begins with an empty cache, which later rounds reuse.
"""

import argparse
import compileall
import io
import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from statistics import median

from . import ledger, processes

RELEASE = "2790ee8"
FIRST_COMMAND = "first-command"
# The env steps between which each preset is timed.
WINDOWS = {
    "fish-swim": (4000, 16_000),
    "humanoid-walk": (10_000, 14_000),
    "pixels/cartpole-swingup": (4000, 8000),
    "lexa/point-mass": (24_000, 40_000),
}
_TDMPC = [sys.executable, "-P", "-m", "tdmpc_tui"]


class Version:
    """One version of the package, with a cache of its own."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self._variables = processes.environment(scratch / "cache") | {"PYTHONPATH": str(source)}
        self._scratch = scratch

    def settings(self, preset: str) -> bytes:
        return subprocess.check_output([*_TDMPC, "presets", preset], env=self._variables)

    def first_command(self) -> dict[str, float]:
        started = time.perf_counter()
        lines, megabytes = self._train([*_TDMPC, "train", "--preset", "cartpole-swingup"])
        seconds = time.perf_counter() - started
        last = [line for line in lines if "eval/return" in line][-1]
        figures = {"seconds": seconds, "env_step": last["env_step"], "return": last["eval/return"]}
        return figures | {"peak_mb": megabytes}

    def speed(self, preset: str, window: tuple[int, int], sets: list[str]) -> dict[str, float]:
        command = [*processes.pinned(max(os.sched_getaffinity(0))), *_TDMPC, "train"]
        command += ["--preset", preset, "--threads=1", "--set=eval.every=0"]
        lines, megabytes = self._train([*command, *(f"--set={each}" for each in sets)], window[1])
        first, last = (_first_log_from(step, lines) for step in window)
        speed = (last["env_step"] - first["env_step"]) / (last["seconds"] - first["seconds"])
        return {"env_steps_per_second": speed, "peak_mb": megabytes}

    def _train(self, command: list[str], stop_at: int | None = None) -> tuple[list[dict], float]:
        """Return the run's metrics, and the most MB that it, or a compiler of its, held."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        metrics = folder / "run" / "metrics.jsonl"
        with (output := folder / "output").open("w") as file:
            child = subprocess.Popen(
                [*command, "--run-dir=run"],
                cwd=folder,
                env=self._variables,
                stdout=file,
                stderr=file,
            )
        while not (ended := os.wait4(child.pid, os.WNOHANG if stop_at else 0))[0]:
            time.sleep(0.25)
            if _first_log_from(stop_at, _read(metrics)):
                os.kill(child.pid, signal.SIGTERM)
                stop_at = None
        child.returncode = os.waitstatus_to_exitcode(ended[1])
        if child.returncode not in (0, 128 + signal.SIGTERM):
            sys.exit(f"{' '.join(command)} failed:\n{output.read_text()}")
        return _read(metrics), ended[2].ru_maxrss * 1024 / 1e6


def _read(metrics: Path) -> list[dict]:
    whole_lines = metrics.read_text().split("\n")[:-1] if metrics.exists() else []
    return [json.loads(line) for line in whole_lines]


def _first_log_from(env_step: int, lines: list[dict]) -> dict:
    logs = (line for line in lines if any(tag.startswith("speed/") for tag in line))
    return next((line for line in logs if line["env_step"] >= env_step), {})


def unpack_release(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "-C", ledger.ROOT, "archive", RELEASE])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    for source in (folder, ledger.ROOT):
        for package in ("tdmpc_tui", "agents"):
            compileall.compile_dir(source / package, quiet=1)
    return folder


def compare(case: str, release: Path, scratch: Path, options: argparse.Namespace) -> list[dict]:
    old, new = Version(release, scratch / "old"), Version(ledger.ROOT, scratch / "new")
    if case == FIRST_COMMAND:
        measures = {"0.1": old.first_command, "now": new.first_command}
    else:
        (preset := scratch / "settings.toml").write_bytes(old.settings(case))
        start, end = WINDOWS[case]
        window = start, start + max(1000, round((end - start) * options.length))
        ours = case if options.own_presets else str(preset)
        measures = {
            "0.1": lambda: old.speed(case, window, []),
            "now": lambda: new.speed(ours, window, options.set),
        }
    return [
        {"version": name, "cache": "full" if number else "empty"}
        | {key: round(value, 1) for key, value in measure().items()}
        for number in range(options.rounds)
        for name, measure in measures.items()
    ]


def summary(case: str, rows: list[dict]) -> str:
    def both(column: str, combine=median) -> list[float]:
        return [
            combine(float(row[column]) for row in rows if row["version"] == version)
            for version in ("0.1", "now")
        ]

    memory = "peak MB {:,.0f} then, {:,.0f} now".format(*both("peak_mb", max))
    if case == FIRST_COMMAND:
        old, new = both("seconds", next)
        return f"{case}, empty cache: {old:.1f} s then, {new:.1f} now ({old / new:.2f}x); {memory}"
    old, new = both("env_steps_per_second")
    return f"{case}: {old:,.0f} env steps/s then, {new:,.0f} now ({new / old:.2f}x); {memory}"


if __name__ == "__main__":
    cases = [*WINDOWS, FIRST_COMMAND]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--length", type=float, default=1.0, help="multiplies the timed env steps")
    parser.add_argument("--own-presets", action="store_true", help="time ours at today's settings")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for ours")
    options = parser.parse_args()
    settings = " ".join(["own" if options.own_presets else "0.1's", *options.set])
    summaries = []
    for case in options.cases:
        job = {"case": case, "rounds": options.rounds}
        if case != FIRST_COMMAND:
            job |= {"settings": settings, "length": options.length}
        if not ledger.holds("release", job):
            with tempfile.TemporaryDirectory() as scratch:
                rows = compare(case, unpack_release(Path(scratch, "0.1")), Path(scratch), options)
            ledger.append("release", [job | row for row in rows])
        summaries.append(summary(case, ledger.matching("release", job)))
    print(*summaries, sep="\n")
