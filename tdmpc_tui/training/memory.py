"""Refusing a batch or a replay buffer that cannot fit in memory, before any training."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import psutil
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..agents.common.replay import ReplayBuffer
from ..config.resolve import override
from ..config.schema import Config
from ..errors import InputError
from .trainer import Trainer

_USUAL_BATCH = 2048  # up to here, a trial would cost more time than it is likely to save
_TRIAL_BATCHES = (64, 128)
_TRIAL_STEPS = 8
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def update_bytes(config: Config) -> int:
    """Estimate what an unusually large batch takes, from trial updates with two small ones."""
    size = getattr(config.agent, "batch_size", 0)
    if size <= _USUAL_BATCH:
        return 0
    small, large = _TRIAL_BATCHES
    growth = _peak_bytes(config, large) - _peak_bytes(config, small)
    return size * growth // (large - small)


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return min(psutil.virtual_memory().available, total_bytes())


def total_bytes() -> int:
    """Containers and Slurm jobs are killed at their cgroup's limit, well short of the host's."""
    limits = [psutil.virtual_memory().total]
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"  # cgroup v1 or v2
        group = _CGROUPS / controller / path.lstrip("/")
        for file in (folder / name for folder in (group, *group.parents)):
            if file.exists() and (limit := file.read_text().strip()).isdecimal():
                limits.append(int(limit))
    return min(limits)


def require_room(config: Config, replay: ReplayBuffer, update: int, available: int) -> None:
    """Refuse a replay and an update that exceed the `available` bytes. Then reserve the replay."""
    stored = replay.bytes_needed(config.steps)
    if stored + update > available:
        what, key = ("batch", "batch_size") if update > stored else ("replay", "replay.capacity")
        raise InputError(
            f"The {what} would take {max(stored, update) / 1e9:,.1f} GB, and this machine has "
            f"{available / 1e9:,.1f} GB for the run. Lower agent.{key}."
        )
    replay.allocate()


@contextlib.contextmanager
def refusing_what_cannot_be_allocated() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        exhausted = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not exhausted and "can't allocate memory" not in str(error):
            raise
        raise InputError(
            "The agent does not fit in memory. "
            "Lower agent.replay.capacity, agent.batch_size or the size of its networks."
        ) from None


def _peak_bytes(config: Config, batch_size: int) -> int:
    trial = {
        "agent.batch_size": batch_size,
        "agent.replay.capacity": 1000,
        "runtime": {"device": "cpu", "compile": "off"},
        "video.every": 0,
    }
    with contextlib.closing(Trainer(override(config, trial))) as trainer:
        for _ in range(_TRIAL_STEPS):
            trainer.step()
        with _PeakMemory() as memory:
            trainer.update()
    return memory.peak


class _PeakMemory(TorchDispatchMode):
    """Counts the bytes of the tensors that operations return, for as long as each lives."""

    def __init__(self) -> None:
        super().__init__()
        self.peak = 0
        self._live: WeakKeyDictionary[torch.UntypedStorage, int] = WeakKeyDictionary()

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        for value in result if isinstance(result, tuple | list) else [result]:
            if isinstance(value, torch.Tensor):
                self._live[value.untyped_storage()] = value.untyped_storage().nbytes()
        self.peak = max(self.peak, sum(self._live.values()))
        return result
