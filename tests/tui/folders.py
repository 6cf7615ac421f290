"""Run folders with made-up metrics, as many and as long as a test or a benchmark wants."""

import json
import math

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.runs.create import create_run


def episode(index, length, seed=1):
    share = index / length
    return {
        "env_step": 1000 * (index + 1),
        "seconds": 2.0 * index,
        "train/return": 800 * share + 30 * math.sin(index * seed),
        "train/intrinsic_reward": 50 / (1 + 9 * share),
        "train/mpc_ratio": 1 - share / 2,
        "train/epsilon": 1 - 0.6 * share,
    } | ({"eval/return": 900 * share + seed, "loss/value": 1 - share} if index % 10 == 9 else {})


def append_metrics(run, *lines):
    with run.metrics_path.open("a") as file:
        file.writelines(json.dumps({"seconds": 1.0} | line) + "\n" for line in lines)


def made_up_run(folder, lines=50, overrides=(), preset="fish-swim", **status):
    config = resolve(preset, {"steps": max(1000 * lines, 100_000), **dict(overrides)})
    run = create_run(config, folder)
    append_metrics(run, *(episode(i, lines, config.seed) for i in range(lines)))
    run.write_status(run.status().model_copy(update={"env_step": 1000 * lines} | status))
    return run


def scored_run(folder, scores, preset="fish-swim", **overrides):
    """A run that logged only these evaluations, by env step."""
    run = made_up_run(folder, 0, overrides, preset)
    append_metrics(run, *({"env_step": step, "eval/return": x} for step, x in scores.items()))
    return run
