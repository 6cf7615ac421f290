"""Building a config's environments and agent, each with a random stream of its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum, auto

from ..agents.common.acceleration import Accelerator
from ..agents.common.noise import derive_seed
from ..agents.core import Agent, Spec, UnsupportedTaskError
from ..agents.registry import build_agent
from ..config.schema import Config
from ..envs import Env, make_env
from ..errors import InputError
from ..runs.folder import full_path


class Stream(IntEnum):
    AGENT = auto()
    TRAIN_POLICY = auto()
    TRAIN_EPISODES = auto()
    EVAL_POLICY = auto()
    EVAL_EPISODES = auto()
    OPPONENT = auto()


def make_envs(config: Config, count: int) -> list[Env]:
    return [make_env(config.task, config.env, config.seed) for _ in range(count)]


def make_agent(config: Config, spec: Spec, accelerator: Accelerator) -> Agent:
    # Left in site-packages, numba's cache outlives an uninstall, and hides an editable install.
    caches = full_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    os.environ.setdefault("NUMBA_CACHE_DIR", str(caches / "tdmpc-tui"))
    seed = derive_seed(config.seed, Stream.AGENT)
    try:
        agent = build_agent(config.agent, spec, config.env.num_envs, seed, accelerator)
    except UnsupportedTaskError as error:
        raise InputError(f"{config.agent.name} cannot learn {config.task}: {error}.") from None
    policy_seed = derive_seed(config.seed, Stream.TRAIN_POLICY)
    agent.training_policy = agent.policy("train", config.env.num_envs, policy_seed)  # type: ignore[attr-defined]
    return agent


@contextmanager
def check_shapes(complaint: str) -> Iterator[None]:
    """Saved tensors of other names or shapes are bad input. The cause follows `complaint`."""
    try:
        yield
    except (ValueError, KeyError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{complaint} {cause}.") from None
