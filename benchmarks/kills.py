"""SIGKILL one run at random moments, and resume it each time.

It saves every 5 decisions, so many kills land inside a save. Every resume must train on, the log's
steps must never decrease, and the end must equal a run that was never killed, bit for bit.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import tdmpc_tui
from tdmpc_tui.runs.folder import Run
from tests.support import TINY, assert_same_run, logged, start, wait_for

from . import ledger

SETTINGS = {"checkpoint.every": 80, "eval.every": 800, "agent.replay.capacity": 2000}


def kill_once(run: Run, delay: float) -> bool:
    """Whether the kill left part of a checkpoint behind."""
    sets = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    options = "--preset", TINY, "--steps", "1M", "--run-dir", run.path, "--resume-if-exists"
    earlier = set(run.checkpoints.glob("step-*"))
    process = start("train", *options, *sets)
    if delay >= 0:
        wait_for(
            lambda: set(run.checkpoints.glob("step-*")) - earlier or process.poll() is not None
        )
    time.sleep(abs(delay))
    assert process.poll() is None, process.communicate()[0]
    process.kill()
    assert "damaged" not in process.communicate()[0]
    if run.metrics_path.exists():
        steps = [line["env_step"] for line in logged(run)]
        assert steps == sorted(steps)
    return (run.checkpoints / ".saving").exists()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills, rng = parser.parse_args().kills, random.Random(1)
    # One in five is timed from the start of the process, to land in start-up or loading.
    delays = [-rng.uniform(0.2, 2.5) if n % 5 == 4 else rng.uniform(0, 0.2) for n in range(kills)]
    with tempfile.TemporaryDirectory() as scratch:
        killed = Run(Path(scratch, "killed"))
        in_saves = sum(kill_once(killed, delay) for delay in delays)
        end = {"episodes": logged(killed)[-1]["env_step"] // 80 + 10}
        whole = tdmpc_tui.train(
            TINY, steps="1M", overrides=SETTINGS | end, run_dir=f"{scratch}/whole"
        )
        assert_same_run(tdmpc_tui.resume(killed, overrides=end), whole)
        row = {"kills": kills, "left_a_partial_save": in_saves, "env_step": whole.status().env_step}
    ledger.append("kills", [row])
