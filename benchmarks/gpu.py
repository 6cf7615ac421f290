"""Test the CUDA path and time it. On 16 cores it is meant to fit in 8 minutes.

Compiling takes most of that, so every case warms up in a process of its own, side by side. Once
all are ready, they are timed one at a time.
"""

import argparse
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import torch

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.runs.resources import usable_cores
from tdmpc_tui.training.timing import measure_trainer, warmed_up

from . import ledger, speed

# The walker makes an update for every decision, as the published agents do.
WALKER = {"agent.updates_per_decision": 1, "env.action_repeat": 2}
PRESETS = [
    *speed.PRESETS,
    *("walker-walk", "large/walker-walk", "humanoid-walk", "pixels/cartpole-swingup"),
    *("lexa/walker", "muzero/cartpole-swingup"),
]


def time_case(preset: str, compiling: str, ready, turn) -> None:
    settings = {"runtime.device": "cuda", "runtime.compile": compiling}
    started = time.perf_counter()
    try:
        trainer = warmed_up(resolve(preset, settings | (WALKER if "walker-walk" in preset else {})))
        torch.cuda.synchronize()
        row = {"preset": preset, "warm_up_seconds": time.perf_counter() - started}
    finally:
        ready.wait()
    with turn:
        row |= measure_trainer(trainer, seconds=3)
        rounded = {key: round(x, 3) if isinstance(x, float) else x for key, x in row.items()}
        ledger.append("throughput", [rounded], within=["hardware"])
        if preset in speed.PRESETS:
            ratios = speed.compare(trainer, seconds=0.2)
            ledger.append("speed", [{"preset": preset} | ratios], within=["hardware"])
        trainer.close()


def time_all(presets: list[str]) -> None:
    cases = [(preset, compiling) for preset in presets for compiling in ("off", "on")]
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(cases), context) as pool:
        shared = manager.Barrier(len(cases)), manager.Lock()
        for timed in [pool.submit(time_case, *case, *shared) for case in cases]:
            timed.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-tests", action="store_true")
    parser.add_argument("--presets", nargs="*", default=PRESETS)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA card here.")
    if not options.no_tests:
        tests = [ledger.ROOT / "tests" / name for name in ("agents", "training")]
        pytest = [sys.executable, "-m", "pytest", "-o", f"addopts=-q -n {usable_cores()}"]
        subprocess.run([*pytest, "-m", "cuda", *tests], check=True)
    if options.presets:
        time_all(options.presets)
