"""Stable-Baselines3's SAC, and SBX's SAC, CrossQ, DroQ and SimBa.

SAC and CrossQ are at their defaults. SBX offers DroQ and SimBa as settings of its SAC.
"""

from importlib import import_module

import numpy as np
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from . import Heat
from .suite import Evaluation, SuiteEnv

_DROQ = {
    "gradient_steps": 20,
    "policy_delay": 20,
    "qf_learning_rate": 1e-3,
    "policy_kwargs": {"dropout_rate": 0.01, "layer_norm": True},
}
_SIMBA = {
    "policy": "SimbaPolicy",
    "qf_learning_rate": 1e-3,
    "policy_kwargs": {"net_arch": {"pi": [128], "qf": [256, 256]}},
}
_ALGORITHMS = {
    "sb3": ("stable_baselines3", "SAC", {}),
    "sbx": ("sbx", "SAC", {}),
    "crossq": ("sbx", "CrossQ", {}),
    "droq": ("sbx", "SAC", _DROQ),
    "simba": ("sbx", "SAC", _SIMBA),
}
# JAX compiles on first use, once for each phase of a delayed policy update. So the random steps and
# this many more count as start-up, which gives these peers a small head start.
_DECISIONS_THAT_COMPILE = 6


class StableBaselines:
    def __init__(self, heat: Heat) -> None:
        library, name, settings = _ALGORITHMS[heat.entrant]
        env = DummyVecEnv([lambda: SuiteEnv(heat, heat.seed)])
        if heat.entrant == "simba":  # running statistics of the observations are part of it
            env = VecNormalize(env, norm_reward=False)
        algorithm = getattr(import_module(library), name)
        settings = {"policy": "MlpPolicy"} | settings
        self._model = algorithm(env=env, seed=heat.seed, device="cpu", **settings)
        self._model.set_logger(Logger(None, []))
        self._repeat, self._evaluation = heat.action_repeat, Evaluation(heat)
        self._model.learn(self._model.learning_starts + _DECISIONS_THAT_COMPILE)

    def train_until(self, env_step: int) -> int:
        if (decisions := env_step // self._repeat - self._model.num_timesteps) > 0:
            self._model.learn(decisions, reset_num_timesteps=False)
        return self._model.num_timesteps * self._repeat

    def evaluate(self, needed: float) -> float:
        return self._evaluation(self._act, needed)

    def _act(self, obs: np.ndarray) -> np.ndarray:
        if normalizer := self._model.get_vec_normalize_env():
            obs = normalizer.normalize_obs(obs)
        return self._model.predict(obs, deterministic=True)[0]


build = StableBaselines
