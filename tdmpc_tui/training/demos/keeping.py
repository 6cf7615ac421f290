"""A run's own copy of its demonstrations, so that it needs neither the data set nor Minari."""

import os
import zlib

import torch

from ...agents.common.agent import Agent
from ...agents.common.replay import ReplayBuffer
from ...config.history import Demos
from ...config.schema import Config
from ...envs.spaces import Spaces
from ...errors import InputError, import_extra
from ...runs.checkpoints import read_checked
from ...runs.folder import Run
from ..serialization import from_bytes, to_bytes

_FEWEST_ROWS = 1024


def copy_demos(
    source: str | os.PathLike[str], name: str, agent: Agent, spaces: Spaces, config: Config
) -> tuple[bytes, Demos]:
    """Return the file that a new run keeps of a data set, and the record for its history."""
    if not hasattr(agent.learner, "learn_from"):
        raise InputError(f"--demos is for TD-MPC and DQN. {config.agent.name} cannot use them.")
    for module in ("minari", "h5py"):
        import_extra(module, "Demonstrations", "demos")
    from .reading import read_rows

    rows = read_rows(source, spaces, config)
    content, episodes = to_bytes(rows), int((rows["age"] == 0).sum())
    return content, Demos(name=name, episodes=episodes, crc=zlib.crc32(content))


def load_demos(run: Run, agent: Agent) -> None:
    """Give the agent the demonstrations that its run began with, if there are any."""
    if (record := run.config().history.demos) is None:
        return
    rows, replay = from_bytes(read_checked(run.demos, record.crc)), agent.replay
    count, spec, columns = len(rows["age"]), agent.model.spec, {}
    for name in replay.extra_columns:
        like = replay.export_rows(0, 0)[name]
        columns[name] = like.shape[2:], like.dtype
        rows.setdefault(name, torch.zeros(count, 1, *like.shape[2:], dtype=like.dtype))
    # In powers of two, so that data sets of about one size share their compiled steps.
    capacity = max(_FEWEST_ROWS, 1 << count.bit_length()) * spec.action_repeat
    demos = ReplayBuffer(spec, 1, capacity, columns, replay.device)
    demos.import_rows(0, rows)
    agent.learner.learn_from(demos)
