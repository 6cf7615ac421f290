"""Environments. Each simulator is imported only when a task needs it."""

from ..config.env import EnvConfig
from ..config.tasks import ATARI_PREFIX, GAME_PREFIX, GOALS_PREFIX, GYM_PREFIX
from .base import Env


def make_env(task: str, config: EnvConfig, seed: int) -> Env:
    """One environment. Those made with the same `seed` share any dynamics drawn at build time."""
    if task.startswith(GAME_PREFIX):
        from .boards.env import BoardEnv

        return BoardEnv(task.removeprefix(GAME_PREFIX), config)
    if task.startswith(ATARI_PREFIX):
        from .atari import AtariEnv

        return AtariEnv(task.removeprefix(GYM_PREFIX), config)
    if task.startswith(GYM_PREFIX):
        from .gym import GymEnv

        return GymEnv(task.removeprefix(GYM_PREFIX), config)
    if task.startswith(GOALS_PREFIX):
        from .goals.env import GoalEnv

        return GoalEnv(task.removeprefix(GOALS_PREFIX), config, seed)
    from .suite import SuiteEnv

    return SuiteEnv(task, config, seed)
