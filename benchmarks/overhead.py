"""What the dual policy and each bonus cost in speed on fish-swim, in alternating rounds."""

import argparse
from statistics import median

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.training.timing import measure

from . import ledger

ROUNDS, SECONDS = 5, 1.5
ARMS = {"plain TD-MPC": {"selection": "mpc", "bonus": "none"}} | {
    f"dual policy + {bonus}": {"bonus": bonus}
    for bonus in ("curiosity", "disagreement", "introspective")
}

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    # Short episodes, since the learned reward trains only once some have ended.
    shared = {"runtime.threads": 1, "env.episode_limit": 40}
    configs = [resolve("fish-swim", shared | {"agent": arm}) for arm in ARMS.values()]
    rounds = [
        [measure(config, SECONDS)["env_steps_per_second"] for config in configs]
        for _ in range(ROUNDS)
    ]
    for index, name in enumerate(ARMS):
        costs = [round(speeds[0] / speeds[index], 3) for speeds in rounds]
        row = {"name": name, "time": median(costs), "lowest": min(costs), "highest": max(costs)}
        ledger.append("overhead", [row])
