"""Train a task's preset until it scores the target, and print one JSON line.

`race.py` runs this in a child process. It is an ordinary run, with its logs and checkpoints.
"""

import json
import sys
import tempfile
import time

import tdmpc_tui
from tdmpc_tui.training.loop import Loop


def race(entrant: str, task: str, seed: int, target: float, every: int, limit: float) -> dict:
    evaluate, evaluating, result = Loop._evaluate, 0.0, {}

    def timed(loop: Loop) -> None:
        nonlocal evaluating
        paused = time.process_time()
        evaluate(loop)
        result["env_step"], result["seconds"] = loop._status.env_step, paused - evaluating
        evaluating += time.process_time() - paused

    Loop._evaluate = timed
    with tempfile.TemporaryDirectory() as folder:
        overrides = {"target_return": target, "eval.every": every}
        run = tdmpc_tui.train(task, seed=seed, device="cpu", overrides=overrides, run_dir=folder)
        return result | {"return": run.status().eval_return}


if __name__ == "__main__":
    print(json.dumps(race(**json.loads(sys.argv[1]))))
