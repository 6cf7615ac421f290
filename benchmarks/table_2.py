"""Train a sweep of DQN runs, and keep each run's last line in results/SWEEP.csv.

The runs take seconds, so they share this process. A run that is already recorded is skipped.
"""

import argparse
import tempfile
from pathlib import Path

import tdmpc_tui
from tdmpc_tui.config.resolve import to_toml
from tdmpc_tui.config.schema import Config
from tdmpc_tui.config.sweeps import read_sweep
from tdmpc_tui.runs.metrics import read_metrics

from . import ledger
from .returns import sweep_file

TAGS = ("train/mean_decisions", "train/recent_decisions")


def measure(config: Config) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        (preset := Path(folder, "preset.toml")).write_text(to_toml(config))
        run = tdmpc_tui.train(preset, run_dir=Path(folder, "run"))
        curves = read_metrics(run.metrics_path)
        row = {tag: round(curves[tag].values[-1], 3) for tag in TAGS}
        return {"env_step": run.status().env_step} | row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", nargs="?", default="table-2", type=sweep_file, metavar="SWEEP")
    parser.add_argument("--seeds", help="instead of the sweep's own, as for one process a core")
    options = parser.parse_args()
    sweep = read_sweep(str(options.sweep)).with_options([], options.seeds, None, [])
    for config, _ in sweep.points():
        job = {"name": config.preset, "task": config.task, "seed": config.seed}
        if not ledger.holds(options.sweep.stem, job):
            ledger.append(options.sweep.stem, [job | measure(config)])
