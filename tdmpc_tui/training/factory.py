"""Building a config's environments and agent, each with a random stream of its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, cast

from platformdirs import user_cache_path

from ..agents.common.acceleration import Accelerator
from ..agents.common.agent import Agent, Model, Setup
from ..agents.common.noise import derive_seed
from ..agents.core import Spec, UnsupportedTaskError
from ..agents.registry import agent_class
from ..config.schema import Config
from ..envs import Env, make_env
from ..errors import InputError


class Stream(IntEnum):
    """The numbers decide which episodes a saved run is scored on, so they never change."""

    AGENT = 1
    TRAIN_EPISODES = 3
    EVAL_POLICY = 4
    EVAL_EPISODES = 5
    OPPONENT = 6
    DEMOS = 7


def make_envs(config: Config, count: int) -> list[Env]:
    return [make_env(config.task, config.env, config.seed) for _ in range(count)]


def make_model(config: Config, spec: Spec, accelerator: Accelerator) -> Model:
    # Left in site-packages, numba's cache outlives an uninstall, and hides an editable install.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("tdmpc-tui")))
    seed = derive_seed(derive_seed(config.seed, Stream.AGENT), 0)
    try:
        return agent_class(config.agent).MODEL(config.agent, spec, seed, accelerator)
    except UnsupportedTaskError as error:
        raise InputError(f"{config.agent.name} cannot learn {config.task}: {error}.") from None


def make_agent(config: Config, spec: Spec, accelerator: Accelerator) -> Agent:
    model = make_model(config, spec, accelerator)
    setup = Setup(config.env.num_envs, derive_seed(config.seed, Stream.AGENT), config.steps)
    return cast(Any, agent_class(config.agent))(config.agent, model, setup)


@contextmanager
def check_shapes(complaint: str) -> Iterator[None]:
    """Saved tensors of other names or shapes are bad input. The cause follows `complaint`."""
    try:
        yield
    except (ValueError, KeyError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{complaint} {cause}.") from None
