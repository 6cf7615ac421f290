"""Stock dm_control as a Gymnasium environment, and the evaluation that every peer gets."""

from collections.abc import Callable

import gymnasium
import numpy as np
from dm_control import suite
from gymnasium.envs.registration import EnvSpec

from . import EPISODES, Heat

EPISODE_STEPS = 1000  # each pays at most 1


class SuiteEnv(gymnasium.Env):
    def __init__(self, heat: Heat, seed: int) -> None:
        self._env = suite.load(*heat.suite_name, task_kwargs={"random": seed})
        self._repeat = heat.action_repeat
        size = sum(int(np.prod(spec.shape)) for spec in self._env.observation_spec().values())
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,))
        self.action_space = gymnasium.spaces.Box(-1, 1, self._env.action_spec().shape)
        self.spec = EnvSpec(heat.task, max_episode_steps=EPISODE_STEPS // self._repeat)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        if seed is not None:
            self._env.task.random.seed(seed)
        return _flat(self._env.reset().observation), {}

    def step(self, action: np.ndarray) -> tuple:
        reward = 0.0
        for _ in range(self._repeat):
            step = self._env.step(action)
            reward += step.reward
            if step.last():
                break
        return _flat(step.observation), float(reward), False, step.last(), {}


class Evaluation:
    """Plays the same episodes each time, on environments that training never touches."""

    def __init__(self, heat: Heat) -> None:
        self._heat, self._envs = heat, []

    def __call__(self, policy: Callable[[np.ndarray], np.ndarray], needed: float) -> float:
        heat, total = self._heat, 0.0
        self._envs = self._envs or [SuiteEnv(heat, 0) for _ in range(EPISODES)]
        obs = [env.reset(seed=1000 * heat.seed + index)[0] for index, env in enumerate(self._envs)]
        for steps_left in reversed(range(0, EPISODE_STEPS, heat.action_repeat)):
            actions = policy(np.stack(obs))
            steps = [env.step(action) for env, action in zip(self._envs, actions, strict=True)]
            obs, rewards, *_ = zip(*steps, strict=True)
            total += float(np.mean(rewards))
            if total + steps_left < needed:
                break
        return total


def _flat(observation: dict) -> np.ndarray:
    return np.concatenate(list(observation.values()), axis=None, dtype=np.float32)
