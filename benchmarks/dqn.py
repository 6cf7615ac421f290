"""500 episodes of plain Q-learning on Mountain Car, beside Stable-Baselines3's DQN.

Both have the same environment, network, batch, update rate, lookahead, target period and
epsilon, on one thread. They take turns in one process, so imports count for neither. Ours is a
whole run, with its logs, evaluations and checkpoints, eager and with its steps already compiled.
"""

import argparse
import tempfile
import time
from functools import partial

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.logger import Logger

import tdmpc_tui
from tdmpc_tui.agents.core import OBSERVATION
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.config.sweeps import parse_seeds
from tdmpc_tui.envs import Env, make_env
from tdmpc_tui.runs.metrics import read_metrics

from . import ledger

PRESET = "introspective/mountain-car-plain"


class AsGymnasium(gymnasium.Env):
    def __init__(self, env: Env) -> None:
        self._env = env
        shape = env.spec.obs[OBSERVATION].shape
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, shape)
        self.action_space = gymnasium.spaces.Discrete(env.spec.action_size)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        return self._env.reset(int(self.np_random.integers(2**32)))[OBSERVATION], {}

    def step(self, action: np.ndarray) -> tuple:
        step = self._env.step(action)
        truncated = step.last and not step.terminal
        return step.obs[OBSERVATION], step.reward, step.terminal, truncated, {}


def ours(seed: int, compiled: bool = False) -> int:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"runtime.compile": "on"} if compiled else {}
        run = tdmpc_tui.train(PRESET, seed=seed, device="cpu", run_dir=folder, overrides=settings)
        return round(sum(read_metrics(run.metrics_path)["train/decisions"].values))


def theirs(seed: int) -> int:
    config = resolve(PRESET)
    agent, repeat = config.agent, config.env.action_repeat
    model = DQN(
        "MlpPolicy",
        AsGymnasium(make_env(config.task, config.env, seed)),
        learning_rate=agent.learning_rate,
        buffer_size=agent.replay.capacity // repeat,
        learning_starts=agent.seed_steps // repeat,
        batch_size=agent.batch_size,
        gamma=agent.discount,
        train_freq=round(1 / agent.updates_per_decision),
        n_steps=agent.lookahead,
        target_update_interval=round(agent.target_every / agent.updates_per_decision),
        exploration_fraction=agent.epsilon.period / config.steps,
        exploration_final_eps=agent.epsilon.end,
        policy_kwargs={"net_arch": [agent.width] * 2},
        seed=seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    model.learn(config.steps // repeat, StopTrainingOnMaxEpisodes(config.episodes))
    return model.num_timesteps


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="1-5")
    torch.set_num_threads(1)
    entrants = {
        "eager": ours,
        "compiled": partial(ours, compiled=True),
        "stable-baselines3": theirs,
    }
    ours(0, compiled=True)  # to fill the cache
    for seed in parse_seeds(parser.parse_args().seeds):
        for name, entrant in entrants.items():
            started = time.process_time()
            row = {"entrant": name, "seed": seed, "decisions": entrant(seed)}
            ledger.append("dqn", [row | {"seconds": round(time.process_time() - started, 1)}])
