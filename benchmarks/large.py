"""What the networks of the presets that are too large for a CPU cost on this machine.

Their batches, searches and numbers of environments are cut down, and the times are given for each
simulation and each slice.
"""

import argparse

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.training.timing import measure

from . import ledger

SIMULATIONS, SLICES = 7, 2
SMALL = {"env.num_envs": 1, "agent.batch_size": SLICES, "agent.replay.capacity": 1000}
MUZERO = {"agent.search.simulations": SIMULATIONS, "agent.reanalyse.share": 0}
PRESETS = {f"muzero/{name}": MUZERO for name in ("go-9x9", "go", "chess", "shogi", "pong")}
PRESETS |= {"lexa/walker": {}, "lexa/quadruped": {}}

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for preset, overrides in PRESETS.items():
        if not ledger.holds("large", {"preset": preset}):
            found = measure(resolve(preset, SMALL | overrides | {"runtime.threads": 1}), seconds=0)
            calls = 1 + SIMULATIONS if overrides else 1
            times = {"call_ms": found["act_ms"] / calls, "slice_ms": found["update_ms"] / SLICES}
            row = {"preset": preset} | {name: round(x, 1) for name, x in times.items()}
            ledger.append("large", [row | {"hardware": found["hardware"]}])
