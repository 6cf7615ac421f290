"""Train one SAC peer at its defaults until it scores the target, and print one JSON line.

`race.py` runs this in a child process. The peer gets our environments and action repeat.
"""

import json
import sys
import time

import gymnasium
import numpy as np

from tdmpc_tui.config.schema import EnvConfig
from tdmpc_tui.config.tasks import default_action_repeat
from tdmpc_tui.envs import Env, make_env


class AsGymnasium(gymnasium.Env):
    def __init__(self, env: Env) -> None:
        self.env, spec, spaces = env, env.spec, gymnasium.spaces
        self.observation_space = spaces.Box(-np.inf, np.inf, spec.obs_shape)
        size = spec.action_size
        self.action_space = spaces.Discrete(size) if spec.discrete else spaces.Box(-1, 1, (size,))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        return self.env.reset(int(self.np_random.integers(2**32))), {}

    def step(self, action: np.ndarray) -> tuple:
        obs, reward, last, terminal = self.env.step(action)
        return obs, reward, terminal, last and not terminal, {}


def evaluate(model, envs: list[AsGymnasium], seed: int) -> float:
    obs = [env.reset(seed=1000 * seed + index)[0] for index, env in enumerate(envs)]
    total, done = 0.0, False
    while not done:
        actions, _ = model.predict(np.stack(obs), deterministic=True)
        steps = [env.step(action) for env, action in zip(envs, actions, strict=True)]
        obs, rewards, _, ended, _ = zip(*steps, strict=True)
        total, done = total + np.mean(rewards), ended[0]
    return float(total)


def race(entrant: str, task: str, seed: int, target: float, every: int, limit: float) -> dict:
    if entrant == "sbx":
        from sbx import SAC
    else:
        from stable_baselines3 import SAC

    def new_env() -> AsGymnasium:
        config = EnvConfig(action_repeat=default_action_repeat(task))
        return AsGymnasium(make_env(task, config, seed))

    model = SAC("MlpPolicy", new_env(), seed=seed, device="cpu")
    evaluating, env_step, envs = 0.0, 0, []
    while True:
        model.learn(every // default_action_repeat(task), reset_num_timesteps=False)
        env_step += every
        paused = time.process_time()
        envs = envs or [new_env() for _ in range(10)]
        score, seconds = evaluate(model, envs, seed), paused - evaluating
        evaluating += time.process_time() - paused
        if score >= target or seconds >= limit:
            return {"env_step": env_step, "seconds": seconds, "return": score}


if __name__ == "__main__":
    print(json.dumps(race(**json.loads(sys.argv[1]))))
