"""What keeping a run safe costs: memory, the share of time spent saving, and the time to stop."""

import argparse
import signal
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

import tdmpc_tui
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.training.timing import measure
from tests.support import TINY, start, wait_for

from . import ledger


class Stop(NamedTuple):
    preset: str
    env_step: int  # from which it is stopped
    settings: tuple[str, ...] = ()


# A paper-size MuZero would take hours to reach its first update. These bring that forward.
_UPDATING = "env.num_envs=1", "agent.updates_per_decision=1"
STOPS = {
    **{
        name: Stop(name, 1000) for name in ("fish-swim", "paper/dog-run", "pixels/cartpole-swingup")
    },
    "muzero/go in a search": Stop("muzero/go", 0),
    "muzero/go in an update": Stop("muzero/go", 8, (*_UPDATING, "agent.search.simulations=2")),
    "muzero/pong in an update": Stop("muzero/pong", 32, _UPDATING),
}


def memory_by_step(folder: Path, *options: object) -> dict[int, float]:
    process, megabytes = (
        start("train", "--run-dir", folder, *options, stdout=subprocess.DEVNULL),
        {},
    )
    watched = psutil.Process(process.pid)
    while process.poll() is None:
        if (status := Run(folder).status()).state == "running":
            megabytes[status.env_step] = watched.memory_info().rss / 1e6
        time.sleep(0.1)
    assert process.returncode == 0
    return megabytes


def flatness(folder: Path) -> dict[str, float]:
    """A tiny config whose replay is full after 2,000 steps, for ten times 10,000 steps."""
    sets = "agent.replay.capacity=2000", "eval.every=5000", "checkpoint.every=1000"
    readings = memory_by_step(
        folder, "--preset", TINY, "--steps=100k", *(f"--set={s}" for s in sets)
    )
    return {
        f"tiny: MB up to {steps:,} steps": max(mb for at, mb in readings.items() if at <= steps)
        for steps in (10_000, 50_000, 100_000)
    }


def default_memory(folder: Path) -> dict[str, float]:
    readings = memory_by_step(folder, "--preset", "fish-swim", "--steps", "24k")
    return {"fish-swim: peak MB": max(readings.values())}


def saving_share(folder: Path, held: int) -> dict[str, float]:
    """Return the saves of 20,000 steps of fish-swim, as a share of the time to train for them.

    The replay already holds `held` steps. They are random, which is quick and saves the same.
    """
    settings = {"agent.seed_steps": 2 * held, "agent.replay.capacity": "10M", "eval.every": 0}
    run = tdmpc_tui.train("fish-swim", steps=held, run_dir=folder, overrides=settings)
    before = run.status().saving_seconds
    saving = tdmpc_tui.resume(run, steps=held + 20_000).status().saving_seconds - before
    training = 20_000 / measure(resolve("fish-swim"), seconds=6)["env_steps_per_second"]
    share = saving / (saving + training)
    return {f"fish-swim: % of time saving, after {held:,} steps": 100 * share}


def stopping(folder: Path, case: str) -> dict[str, float]:
    preset, env_step, settings = STOPS[case]
    sets = [f"--set={each}" for each in (f"agent.seed_steps={env_step}", "eval.every=0", *settings)]
    with start("train", "--preset", preset, "--run-dir", folder, *sets) as process:
        try:
            wait_for(
                lambda: (x := Run(folder).status()).phase == "training" and x.env_step >= env_step
            )
            time.sleep(3)  # into the long work
        finally:
            asked = time.perf_counter()
            process.send_signal(signal.SIGTERM)
        assert process.wait() == 143
    return {f"{case}: seconds to stop": time.perf_counter() - asked}


MEASURES = {
    "flatness": flatness,
    "memory": default_memory,
    "saving": lambda folder: saving_share(folder, 100_000),
    "saving x10": lambda folder: saving_share(folder, 1_000_000),
    **{f"stopping {case}": partial(stopping, case=case) for case in STOPS},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", choices=MEASURES, metavar="MEASURE")
    chosen = parser.parse_args().measures or MEASURES
    for name in [name for name in chosen if not ledger.holds("upkeep", {"measure": name})]:
        with tempfile.TemporaryDirectory() as scratch:
            figures = MEASURES[name](Path(scratch, "run"))
        rows = [
            {"measure": name, "what": what, "value": round(x, 2)} for what, x in figures.items()
        ]
        ledger.append("upkeep", rows, within=["measure"])
