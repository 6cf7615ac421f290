"""Refusing a batch or a replay buffer that cannot fit in memory, before any training."""

import contextlib
import itertools
from collections.abc import Iterator

import torch

from ..config.resolve import override
from ..config.schema import Config
from ..errors import InputError
from .runtime import _free_main_memory
from .trainer import Trainer

_USUAL_BATCH = 1024  # up to here, a trial would cost more time than it is likely to save
_TRIAL_BATCHES = (16, 32)
_TRIAL_STEPS = 8


def update_bytes(config: Config) -> int:
    """Estimate what an unusually large batch takes, from trial updates with two small ones."""
    size = getattr(config.agent, "batch_size", 0)
    if size <= _USUAL_BATCH:
        return 0
    small, large = _TRIAL_BATCHES
    growth = _peak_bytes(config, large) - _peak_bytes(config, small)
    return size * growth // (large - small)


def free_bytes(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else _free_main_memory()


def require_room(config: Config, replay: int, update: int, available: int) -> None:
    if replay + update > available:
        what, key = (
            (f"A batch of {getattr(config.agent, 'batch_size', 0):,}", "batch_size")
            if update > replay
            else ("The replay", "replay.capacity")
        )
        raise InputError(
            f"{what} would take {max(replay, update) / 1e9:,.1f} GB, and this machine has "
            f"{available / 1e9:,.1f} GB for the run. Lower agent.{key}."
        )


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
        with torch.autograd.profiler.profile(profile_memory=True) as profile:
            trainer.update()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(itertools.accumulate(event.nbytes() for event in events))
