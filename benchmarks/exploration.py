"""The share of the point mass's arena that a run's explorer visited, beside random actions.

The explorer's training episodes are read from the replay and simulated again. Random play gets the
same starts and the same number of steps. It needs the runs of `returns point-mass`.
"""

import argparse

import numpy as np

from tdmpc_tui.agents.common.noise import derive_seed
from tdmpc_tui.envs.training import TrainingEnvs
from tdmpc_tui.training.factory import Stream, make_envs
from tdmpc_tui.training.saving import Saver
from tdmpc_tui.training.trainer import Trainer

from . import ledger
from .returns import run_of, runs_of

CELLS, REACH = 20, 0.3  # on each side, and half the arena's width


def coverage(envs: TrainingEnvs, actions: np.ndarray, seed_steps: int) -> tuple[float, int]:
    """Of the episodes that are the explorer's turn, once the random ones are over."""
    count, places = len(envs.envs), []
    episodes = np.arange(count) + 1
    for action in actions:
        episodes += envs.step(action).first
        if envs.env_step > seed_steps:
            exploring = np.flatnonzero(episodes % 2 == 0)
            places += [envs.envs[index].physics.data.qpos.copy() for index in exploring]
    visits, _ = np.histogramdd(np.array(places), CELLS, [(-REACH, REACH)] * 2)
    return round(float(np.mean(visits > 0)), 3), len(places)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for config in runs_of("point-mass"):
        if ledger.holds("exploration", {"seed": config.seed}):
            continue
        trainer = Trainer(config)
        Saver(run_of(config), 1, replay := trainer.agent.replay).load()
        taken = replay.export_rows(0, replay.end)["action"].cpu().numpy()
        random = np.random.default_rng(config.seed).uniform(-1, 1, taken.shape)
        blind = config.model_copy(
            update={"env": config.env.model_copy(update={"observation": "state"})}
        )
        row = {"seed": config.seed}
        for name, actions in {"explorer": taken, "random": random}.items():
            envs = TrainingEnvs(
                make_envs(blind, config.env.num_envs),
                derive_seed(config.seed, Stream.TRAIN_EPISODES),
            )
            row[name], row["decisions"] = coverage(envs, actions, config.agent.seed_steps)
        ledger.append("exploration", [row])
