"""The dual policy: who acts, the planner or DDPG."""

from ..common.schedules import linear
from .config import TDMPCConfig


def epsilon(config: TDMPCConfig, env_step: int) -> float:
    """Eq. 12-13, with the mix clipped to [0, 1] so that epsilon starts at 1 as the text says."""
    return linear(1, config.min_epsilon, config.epsilon_period, env_step)


def planner_share(config: TDMPCConfig, env_step: int) -> float:
    """The chance that the planner acts outright.

    Otherwise DDPG does or, under `dual` (Eq. 14), whichever has the higher Q.
    """
    if config.selection == "ddpg":
        return 0
    if config.selection == "mpc" or env_step < config.warmup:
        return 1
    if config.selection == "even":
        return 0.5
    share = epsilon(config, env_step)
    return 1 - share if config.selection == "ddpg-first" else share
