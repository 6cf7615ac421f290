"""Evaluate the runs that `returns` has made of sweep files, on episodes that they never saw.

Games are played against each opponent, and goals are also tried by random play. The rows go to
results/trials.csv.
"""

import tdmpc_tui
from tdmpc_tui.config.schema import Config

from . import ledger
from .returns import run_of, sweeps_asked_for

SEED = 1000
_GOALS = {policy: {"policy": policy} for policy in ("achiever", "random")}
_AS_TRAINED = {"overrides": {"agent.search.eval_simulations": 0}}


def _against(*opponents: str) -> dict[str, dict]:
    return {name: {"opponent": name} for name in opponents}


# By task: the number of episodes, and each trial's name and options.
TRIALS: dict[str, tuple[int, dict[str, dict]]] = {
    "gym:CartPole-v1": (100, {"": {}}),
    "cartpole-swingup": (20, {"": {}}),
    "spiel:tic_tac_toe": (200, _against("perfect", "random")),
    "spiel:connect_four": (
        200,
        _against("mcts:1000") | {"mcts:1000 as trained": {"opponent": "mcts:1000", **_AS_TRAINED}},
    ),
    "spiel:go(board_size=9)": (200, _against("random", "mcts:100")),
    "gym:ALE/Pong-v5": (10, {"": {}}),
    "goals:point-mass": (160, _GOALS),
    "goals:walker": (120, _GOALS),
}
FIGURES = ("win_rate", "draw_rate", "loss_rate", "reached_rate")


def complete(config: Config) -> None:
    run, (episodes, trials) = run_of(config), TRIALS[config.task]
    for trial, options in trials.items():
        job = {"name": config.group or config.preset, "seed": config.seed}
        job |= {"trial": trial, "episodes": episodes}
        if not ledger.holds("trials", job):
            if run.status().state != "finished":
                raise SystemExit(f"{run.path} has not finished. Run `returns` on its sweep first.")
            found = tdmpc_tui.evaluate(run, episodes=episodes, seed=SEED, **options)
            row = {"env_step": found.env_step, "mean": round(found.mean, 3)}
            row |= {x: round(found.figures[x], 3) if x in found.figures else "" for x in FIGURES}
            ledger.append("trials", [job | row], within=["name", "seed"])


if __name__ == "__main__":
    for _, runs in sweeps_asked_for(__doc__):
        for config in runs:
            complete(config)
