"""Check the CUDA path against the plain reference, and time it. It is meant to fit in 8 minutes."""

import argparse
import subprocess
import sys
from pathlib import Path

import torch

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.training.timing import measure

from . import ledger, speed

ON_GPU = {"runtime.device": "cuda"}
WALKER = {"agent.updates_per_decision": 1, "env.action_repeat": 2}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-tests", action="store_true")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA card here.")
    if not options.no_tests:
        tests = [Path(__file__).parent.parent / "tests" / name for name in ("agents", "training")]
        pytest = [sys.executable, "-m", "pytest", "-o", "addopts=-q"]  # one process has the card
        subprocess.run([*pytest, "-m", "cuda", *tests], check=True)
    for compiling in ("off", "on"):
        settings = ON_GPU | {"runtime.compile": compiling}
        for preset in speed.PRESETS:
            torch.compiler.reset()
            ledger.append("speed", [speed.compare(preset, settings, seconds=0.2)])
        for preset in ("walker-walk", "large/walker-walk"):
            torch.compiler.reset()
            figures = measure(resolve(preset, settings | WALKER), seconds=4)
            rounded = {k: round(x, 3) if isinstance(x, float) else x for k, x in figures.items()}
            ledger.append("throughput", [{"preset": preset} | rounded])
