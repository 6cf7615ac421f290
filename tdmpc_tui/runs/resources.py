"""Sharing a machine's cores and GPUs among queued runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .gpus import is_slice, unusable_gpus, visible_gpus

if TYPE_CHECKING:
    from ..config.schema import Config
    from .status import Runtime

_RUNS_PER_GPU = {"state": 4, "pixels": 2}
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True)
class Limits:
    """How much of the machine some runs may take. `None` leaves it to the queue."""

    jobs: int | None = None  # at once
    gpus: tuple[int, ...] | None = None  # numbered as `cuda:N` is
    runs_per_gpu: int | None = None


@dataclass(frozen=True)
class Machine:
    """What the command that queued the runs was allowed to use."""

    cores: int
    gpus: tuple[str, ...]  # as CUDA_VISIBLE_DEVICES names them
    unusable: Mapping[str, str] = field(default_factory=dict)  # why torch cannot run on some


@dataclass(frozen=True)
class Demand:
    """The resources that a run asks for."""

    min_threads: int
    max_threads: int
    gpus: tuple[str, ...] = ()  # any one of these will do
    gpu_load: float = 0.0  # the fraction of that GPU
    pinned: bool = False  # by `cuda:N`, which holds only while the child sees every GPU


@dataclass(frozen=True)
class Share:
    """The resources that a run has been given."""

    threads: int
    gpu: str | None = None
    gpu_load: float = 0.0


def this_machine() -> Machine:
    gpus = visible_gpus()
    return Machine(usable_cores(), gpus, unusable_gpus(gpus))


def usable_cores() -> int:
    """Count the cores that this process may run on, or fewer under a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, _CPU_QUOTA.read_text().split())
    except (OSError, ValueError):
        return cores or 1
    return max(1, min(cores or 1, quota // period))


def within_thread_cap(threads: int) -> int:
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(threads, int(cap))) if cap.isdecimal() else threads


def demand(
    config: Config, recorded: Runtime | None, machine: Machine, limits: Limits, runs: int
) -> Demand:
    """Return what one run needs, out of `runs` that are queued together."""
    gpus = _gpus_for(config.runtime.device, machine, limits)
    if fixed := config.runtime.threads or (recorded.threads if recorded else 0):
        fewest = most = min(fixed, machine.cores)  # one that wants more than there is runs alone
    else:
        # More runs at once beat more threads for each.
        even_share = max(1, machine.cores // min(runs, limits.jobs or runs))
        fewest, most = 1, 1 if gpus else min(config.agent.useful_threads(), even_share)
        most = within_thread_cap(most)
    if not gpus:
        return Demand(fewest, most)
    load = 1 / (limits.runs_per_gpu or _RUNS_PER_GPU[config.env.observation])
    return Demand(fewest, most, gpus, load, pinned=":" in config.runtime.device)


def _gpus_for(device: str, machine: Machine, limits: Limits) -> tuple[str, ...]:
    count = len(machine.gpus)
    present = f"This machine has {', '.join(['cpu', *(f'cuda:{n}' for n in range(count))])}."
    allowed = limits.gpus or tuple(range(count))
    if missing := [index for index in allowed if index >= count]:
        raise InputError(f"--gpus names GPU {missing[0]}, which is not visible here. {present}")
    if device == "cpu":
        if limits.gpus:
            raise InputError("--gpus contradicts runtime.device = 'cpu'.")
        return ()
    if device != "auto":
        index = int(device.partition(":")[2] or 0)
        if index >= count:
            raise InputError(f"There is no device '{device}' here. {present}")
        if ":" in device:
            if index not in allowed:
                raise InputError(f"--gpus leaves out runtime.device = '{device}'.")
            if index and any(map(is_slice, machine.gpus)):
                raise InputError(
                    f"With MIG, a process sees one GPU, so '{device}' names none. "
                    f"Use --gpus {index} with the device 'cuda'."
                )
            allowed = (index,)
    usable = tuple(machine.gpus[n] for n in allowed if machine.gpus[n] not in machine.unusable)
    for index in allowed:
        # A GPU that was asked for is refused, and one that was left to us is passed over.
        asked_for = limits.gpus or (device != "auto" and not usable)
        if asked_for and (fault := machine.unusable.get(machine.gpus[index])):
            raise InputError(f"cuda:{index} cannot be used: {fault}. See `tdmpc doctor`.")
    return usable


def free_cores(cores: int, taken: Sequence[Share]) -> int:
    return cores - sum(share.threads for share in taken)


def allocate(wanted: Demand, cores: int, taken: Sequence[Share]) -> Share | None:
    """Return a share beside those `taken`, on the least busy GPU, or None if the run must wait."""
    threads = min(wanted.max_threads, free_cores(cores, taken))
    if threads < wanted.min_threads:
        return None
    if not wanted.gpus:
        return Share(threads)
    loads = {gpu: sum(s.gpu_load for s in taken if s.gpu == gpu) for gpu in wanted.gpus}
    gpu = min(loads, key=loads.__getitem__)
    fits = round(loads[gpu] + wanted.gpu_load, 6) <= 1
    return Share(threads, gpu, wanted.gpu_load) if fits else None
