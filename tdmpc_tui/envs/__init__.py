"""Environments. Each simulator is imported only when a task needs it."""

from ..config.schema import EnvConfig
from ..config.tasks import GYM_PREFIX
from .base import Env


def make_env(task: str, config: EnvConfig, seed: int) -> Env:
    """One environment. Those made with the same `seed` share any dynamics drawn at build time."""
    if task.startswith(GYM_PREFIX):
        from .gym import GymEnv

        return GymEnv(task.removeprefix(GYM_PREFIX), config)
    from .suite import SuiteEnv

    return SuiteEnv(task, config, seed)
