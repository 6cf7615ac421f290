"""How long a user waits for each command, for the TUI and for the Python API.

Every agent is timed at its preset's own size, from the start of a new process. The runs are
trained for only a few updates, so an episode lasts as long as an untrained agent's does.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.runs.finding import find_run
from tests.support import TDMPC, start, wait_for
from tests.tui.folders import made_up_run

from . import ledger
from .tui import first_paint

Figures = Iterator[tuple[str, float]]

PRESETS = (
    *("cartpole-swingup", "dog-run", "pixels/cartpole-swingup", "introspective/mountain-car"),
    *("muzero/connect-four", "lexa/point-mass"),
)


def seconds(command: list[str], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - started)
    return median(times)


def typed(words: str, repeats: int = 1) -> tuple[str, float]:
    return words, seconds([*TDMPC, *words.split()], repeats)


def until_a_step(*words: str) -> float:
    """From starting a command that trains until its run logs a new step."""
    metrics = Path("runs/run/metrics.jsonl")
    before, started = metrics.stat().st_size if metrics.exists() else 0, time.perf_counter()
    process = start(*words, "--set=log.every=1", stdout=subprocess.DEVNULL)
    wait_for(lambda: metrics.exists() and metrics.stat().st_size > before)
    waited = time.perf_counter() - started
    process.terminate()
    process.wait()
    return waited


def quick() -> Figures:
    for number in range(1000):
        made_up_run(
            Path("1000", f"run-{number}"), 100, {"seed": number % 100, "agent.beta": number // 100}
        )
    made_up_run(Path("1", "run"))
    for words in ("--help", "presets", "presets dog-run", "runs 1", "runs 1000", "stop 1000"):
        yield typed(words, 5)
    for words in ("report 1", "report 1000", "doctor"):
        yield typed(words)
    yield typed("sweep --preset fish-swim --seeds 1-1000 --dry-run")
    for folder in ("1", "1000"):
        yield f"tdmpc-tui {folder}", first_paint(Path(folder), (80, 24), "run")


def agent(preset: str) -> Figures:
    yield "train: first step", until_a_step("train", "--preset", preset, "--name=run")
    yield "resume: first step", until_a_step("resume", "run", "--steps=10M")
    yield from map(typed, ("eval run", "render run"))
    if (name := resolve(preset).agent.name) in ("tdmpc", "introspective"):
        yield typed("collect run -o demos")
    if name == "tdmpc":
        yield from map(typed, ("inspect run", "export run -o policy.onnx"))
    if preset in ("cartpole-swingup", "dog-run"):
        yield typed("render run --size 1920x1080")
    yield "load()", seconds([sys.executable, "-c", "import tdmpc_tui; tdmpc_tui.load('run')"])


def long_replay() -> Figures:
    """Ten times the default budget of cartpole-swingup, all of it random steps."""
    steps = 10 * resolve("cartpole-swingup").steps
    sets = f"--set=agent.seed_steps={2 * steps} --set=eval.every=0"
    typed(f"train --preset cartpole-swingup --name run --steps {steps} {sets}")
    assert find_run("run").status().env_step >= steps
    yield "resume: first step", until_a_step("resume", "run", f"--steps={2 * steps}")


CASES: dict[str, Callable[[], Figures]] = {
    "commands": quick,
    **{preset: lambda preset=preset: agent(preset) for preset in PRESETS},
    "long replay": long_replay,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    os.environ.pop("TDMPC_RUNS", None)
    # These times depend on the TUI and the reports too.
    code = ledger.digest((ledger.ROOT / "tdmpc_tui").rglob("*.py"), salt=ledger.stamp()["code"])
    for case in parser.parse_args().cases:
        job = {"case": case, "code": code}
        if not ledger.holds("waits", job):
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                rows = [job | {"what": what, "seconds": round(x, 2)} for what, x in CASES[case]()]
            ledger.append("waits", rows)
