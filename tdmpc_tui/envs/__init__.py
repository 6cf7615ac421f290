"""Environments. Each simulator is imported only when a task needs it."""

from ..config.env import EnvConfig
from ..config.tasks import GAME_PREFIX, GOALS_PREFIX, SUITE_TASKS
from ..errors import InputError
from .base import Env
from .errors import SimulationError

__all__ = ["Env", "SimulationError", "make_env"]


def make_env(task: str, config: EnvConfig, seed: int) -> Env:
    """Make one environment. Those with the same `seed` share any dynamics drawn at build time."""
    if task not in SUITE_TASKS and not task.startswith((GAME_PREFIX, GOALS_PREFIX)):
        from .sources import make_gym_env

        return make_gym_env(task, config, seed)
    if config.wrappers or config.log_info:
        raise InputError(f"env.wrappers and env.log_info are for Gymnasium tasks, not for {task}.")
    if task.startswith(GAME_PREFIX):
        from .boards.env import BoardEnv

        if config.keys:
            raise InputError("A board game's observation has no keys for env.keys to pick.")
        return BoardEnv(task.removeprefix(GAME_PREFIX), config)
    if task.startswith(GOALS_PREFIX):
        from .goals.env import GoalEnv

        return GoalEnv(task.removeprefix(GOALS_PREFIX), config, seed)
    from .suite import SuiteEnv

    return SuiteEnv(task, config, seed)
