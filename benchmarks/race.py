"""Seconds to a return of 800: this project beside Stable-Baselines3 SAC and SBX SAC.

Each entrant runs in its own process on one core, with the same tasks and action repeat, and is
evaluated on 10 episodes every 4,000 env steps. Its time is the CPU time of that process, start-up
included and evaluation left out. A run that has not got there by the limit counts as the time
it has used, which can only flatter it.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean, mean

import ledger

TASKS = ["cartpole-swingup", "cup-catch", "reacher-hard", "walker-walk"]
ENTRANTS = {"tdmpc": "race_tdmpc.py", "sb3": "race_sac.py", "sbx": "race_sac.py"}
TARGET, EVAL_EVERY = 800, 4000


def measure(job: dict, core: int, limit: float) -> list[dict]:
    script = Path(__file__).with_name(ENTRANTS[job["entrant"]])
    request = json.dumps(job | {"target": TARGET, "every": EVAL_EVERY, "limit": limit})
    command = ["taskset", "-c", str(core), sys.executable, str(script), request]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.run(command, env=one_thread, stdout=subprocess.PIPE, check=True).stdout
    result = json.loads(output.splitlines()[-1])
    return [{key: round(value, 1) for key, value in result.items()}]


def summarise() -> None:
    rows, ratios = ledger.read("race"), []
    for task in TASKS:
        seconds = {}
        for entrant in ENTRANTS:
            if runs := [row for row in rows if (row["task"], row["entrant"]) == (task, entrant)]:
                seconds[entrant] = mean(float(row["seconds"]) for row in runs)
                each = [">" * (float(row["return"]) < TARGET) + row["seconds"] for row in runs]
                print(f"{task:18}{entrant:7}{seconds[entrant]:7.1f} s  ({', '.join(each)})")
        if len(seconds) == len(ENTRANTS):
            ratios.append(min(seconds["sb3"], seconds["sbx"]) / seconds["tdmpc"])
            print(f"{task:18}{ratios[-1]:.1f}x the faster SAC")
    if len(ratios) == len(TASKS):
        print(f"Geometric mean: {geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", nargs="+", choices=ENTRANTS, default=list(ENTRANTS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--limit", type=float, default=300, help="seconds")
    options = parser.parse_args()
    jobs = [
        {"entrant": entrant, "task": task, "seed": seed}
        for seed in options.seeds
        for task in options.tasks
        for entrant in options.entrants
    ]
    ledger.complete("race", jobs, lambda job, core: measure(job, core, options.limit))
    summarise()
