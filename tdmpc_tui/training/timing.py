"""Timing a config on this machine, for `tdmpc bench`."""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..config.resolve import override
from ..config.schema import Config
from .loop import iterate
from .runtime import resolve_runtime
from .starting import build_trainer
from .trainer import Trainer


def measure(config: Config, seconds: float) -> dict[str, Any]:
    """Time a decision, an update, and the loop past its random phase."""
    with contextlib.closing(warmed_up(config)) as trainer:
        return measure_trainer(trainer, seconds)


def warmed_up(config: Config) -> Trainer:
    """Return a trainer with no random phase, and with its schedules at their ends."""
    trainer = build_trainer(override(config, {"agent.seed_steps": 0}), resolve_runtime(config))
    trainer.warm_up()
    trainer.envs.env_step = config.steps
    for _ in range(3):
        iterate(trainer)
    return trainer


def measure_trainer(trainer: Trainer, seconds: float) -> dict[str, Any]:
    device, before, started = trainer.accelerator.device, trainer.envs.env_step, time.perf_counter()
    seconds_per_call(partial(iterate, trainer), device, seconds / 2)
    speed = (trainer.envs.env_step - before) / (time.perf_counter() - started)
    update = seconds_per_call(trainer.update, device, seconds / 4)
    step = trainer.envs.step()
    act = seconds_per_call(lambda: trainer.agent.act(step), device, seconds / 4)
    figures = {"act_ms": 1000 * act / trainer.config.env.num_envs, "update_ms": 1000 * update}
    return figures | {"env_steps_per_second": speed} | trainer.runtime.model_dump()


def seconds_per_call(function: Callable[[], object], device: torch.device, budget: float) -> float:
    """Return the mean over about `budget` seconds, with the device idle at both ends."""
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    calls, started = 0, time.perf_counter()
    while calls < 2 or time.perf_counter() - started < budget:
        function()
        calls += 1
    synchronize()
    return (time.perf_counter() - started) / calls
