"""Settling the `auto` values of `runtime` for the machine at hand."""

import ctypes
import os
import platform
from pathlib import Path

import psutil
import torch

from ..agents.common.acceleration import Accelerator
from ..config.schema import Config
from ..errors import InputError
from ..runs.resources import usable_cores, within_thread_cap
from ..runs.status import Runtime

# Compiling takes about a minute and saves about half a millisecond an update.
_UPDATES_THAT_REPAY_COMPILING = 100_000
_MALLOC_OPTIONS = {-3: 32 << 20, -1: 256 << 20}  # M_MMAP_THRESHOLD, M_TRIM_THRESHOLD


def resolve_runtime(config: Config, recorded: Runtime | None = None) -> Runtime:
    """What was `recorded` holds on the same hardware, since it decides the last bits of results."""
    asked = config.runtime
    device = _device(asked.device)
    hardware = _hardware(device)
    if recorded is None or recorded.hardware != hardware:
        updates = config.agent.updates_by(config.steps, config.steps // config.env.action_repeat)
        on_gpu = device.type == "cuda"
        threads = within_thread_cap(min(config.agent.useful_threads(), usable_cores()))
        recorded = Runtime(
            hardware=hardware,
            device=str(device),
            threads=1 if on_gpu else threads,
            precision="bf16" if has_fast_bf16(device) and config.agent.suits_bf16() else "fp32",
            compile=on_gpu and updates >= _UPDATES_THAT_REPAY_COMPILING,
        )
    return Runtime(
        hardware=hardware,
        device=str(device),
        threads=asked.threads or recorded.threads,
        precision=recorded.precision if asked.precision == "auto" else asked.precision,
        compile=recorded.compile if asked.compile == "auto" else asked.compile == "on",
    )


def activate(runtime: Runtime, config: Config) -> Accelerator:
    device = torch.device(runtime.device)
    torch.set_num_threads(runtime.threads)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    elif platform.libc_ver()[0] == "glibc":
        # By default each update's tensors go back to the kernel, and are paged in again.
        for option, size in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)
    dtype = torch.bfloat16 if runtime.precision == "bf16" else torch.float32
    graphs = device.type == "cuda" and config.runtime.cuda_graphs
    return Accelerator(device, dtype, runtime.compile, graphs)


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


def require_memory(needed: int, device: torch.device) -> None:
    on_gpu = device.type == "cuda"
    free = torch.cuda.mem_get_info(device)[0] if on_gpu else _free_main_memory()
    if needed > free:
        raise InputError(
            f"The replay would take {needed / 1e9:,.1f} GB, but {device} has {free / 1e9:,.1f} GB "
            "free. Lower agent.replay.capacity."
        )


def _free_main_memory() -> int:
    """Containers and Slurm jobs are killed at their cgroup's limit, well short of the host's."""
    limits = [psutil.virtual_memory().available]
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        group = Path("/sys/fs/cgroup", line.partition("::/")[2])
        for file in (folder / "memory.max" for folder in (group, *group.parents)):
            if file.exists() and (limit := file.read_text().strip()).isdecimal():
                limits.append(int(limit))
    return min(limits)


def _device(name: str) -> torch.device:
    cards = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    if name == "cpu" or (name == "auto" and not cards):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if index >= cards:
        valid = ", ".join(["cpu", *(f"cuda:{card}" for card in range(cards))])
        raise InputError(f"There is no device '{name}' here. This machine has {valid}.")
    return torch.device("cuda", index)


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    features = torch.backends.cpu.get_cpu_capability() + " bf16" * has_fast_bf16(device)
    return f"{platform.machine()} {features}, {os.cpu_count()} cores"
