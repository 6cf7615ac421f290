"""Evaluate the runs that `returns` has made of sweep files, on episodes that they never saw.

Games are played against each opponent, and goals are also tried by random play. The rows go to
results/trials.csv.
"""

import argparse

import tdmpc_tui
from tdmpc_tui.config.sweeps import read_sweep

from . import ledger
from .returns import run_of, sweep_file

SEED = 1000
_GOALS = [{"policy": "achiever"}, {"policy": "random"}]
# By task: the number of episodes, and the options of each trial.
TRIALS = {
    "gym:CartPole-v1": (100, [{}]),
    "cartpole-swingup": (20, [{}]),
    "spiel:tic_tac_toe": (200, [{"opponent": name} for name in ("perfect", "random")]),
    "spiel:connect_four": (200, [{"opponent": x} for x in ("random", "mcts:100", "mcts:1000")]),
    "spiel:go(board_size=9)": (200, [{"opponent": x} for x in ("random", "mcts:100")]),
    "gym:ALE/Pong-v5": (20, [{}]),
    "goals:point-mass": (160, _GOALS),
    "goals:walker": (120, _GOALS),
}
FIGURES = ("win_rate", "draw_rate", "loss_rate", "reached_rate")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="+", type=sweep_file, metavar="SWEEP")
    for sweep in parser.parse_args().sweeps:
        for config, _ in read_sweep(str(sweep)).points():
            episodes, trials = TRIALS[config.task]
            for options in trials:
                job = {"name": config.group or config.preset, "seed": config.seed}
                job |= {"trial": " ".join(options.values()), "episodes": episodes}
                if not ledger.holds("trials", job):
                    found = tdmpc_tui.evaluate(
                        run_of(config), episodes=episodes, seed=SEED, **options
                    )
                    row = {"env_step": found.env_step, "mean": round(found.mean, 3)}
                    row |= {
                        x: round(found.figures[x], 3) if x in found.figures else "" for x in FIGURES
                    }
                    ledger.append("trials", [job | row], within=["name"])
