"""Train sweeps of DQN runs, and keep each run's decisions per episode in results/SWEEP.csv.

The runs take seconds, so they share this process. A run that is already recorded is skipped.
"""

import tempfile
from pathlib import Path

import tdmpc_tui
from tdmpc_tui.config.resolve import to_toml
from tdmpc_tui.config.schema import Config
from tdmpc_tui.runs.metrics import read_metrics

from . import ledger
from .returns import sweeps_asked_for

TAGS = ("train/mean_decisions", "train/recent_decisions")


def measure(config: Config) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        (preset := Path(folder, "preset.toml")).write_text(to_toml(config))
        run = tdmpc_tui.train(preset, run_dir=Path(folder, "run"))
        curves = read_metrics(run.metrics_path)
        row = {tag: round(curves[tag].values[-1], 3) for tag in TAGS}
        return {"env_step": run.status().env_step} | row


if __name__ == "__main__":
    for name, runs in sweeps_asked_for(__doc__):
        for config in runs:
            job = {"name": config.preset, "task": config.task, "seed": config.seed}
            if not ledger.holds(name, job):
                ledger.append(name, [job | measure(config)])
