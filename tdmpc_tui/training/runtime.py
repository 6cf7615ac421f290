"""Resolving the `auto` values of `runtime` for the machine at hand."""

import ctypes
import os
import platform
from pathlib import Path

import psutil
import torch

from ..agents.common.acceleration import Accelerator
from ..config.schema import Config
from ..devices import resolve_device
from ..envs.egl import prefer_cuda_device
from ..errors import InputError
from ..runs.resources import usable_cores, within_thread_cap
from ..runs.status import Runtime
from .compiler import compile_steps

# Beside CUDA graphs, compiling saves a GPU far less than it saves a CPU.
_UPDATES_THAT_REPAY_COMPILING_ON_GPU = 100_000
_MALLOC_OPTIONS = {-3: 32 << 20, -1: 256 << 20}  # M_MMAP_THRESHOLD, M_TRIM_THRESHOLD


def resolve_runtime(config: Config, recorded: Runtime | None = None) -> Runtime:
    """What was `recorded` holds on the same hardware, since it decides the last bits of results."""
    asked = config.runtime
    device = resolve_device(asked.device)
    hardware = _hardware(device)
    if recorded is None or recorded.hardware != hardware:
        updates = config.agent.updates_by(config.steps, config.steps // config.env.action_repeat)
        on_gpu = device.type == "cuda"
        enough = config.agent.updates_to_repay_compiling()
        threads = within_thread_cap(min(config.agent.useful_threads(), usable_cores()))
        recorded = Runtime(
            hardware=hardware,
            device=str(device),
            threads=1 if on_gpu else threads,
            precision="bf16" if has_fast_bf16(device) and config.agent.suits_bf16() else "fp32",
            compile=updates >= (_UPDATES_THAT_REPAY_COMPILING_ON_GPU if on_gpu else enough),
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
        prefer_cuda_device(device.index)
        torch.backends.cudnn.allow_tf32 = False  # by default, fp32 convolutions are TF32
    elif platform.libc_ver()[0] == "glibc":
        # By default each update's tensors go back to the kernel, and are paged in again.
        for option, size in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)
    dtype = torch.bfloat16 if runtime.precision == "bf16" else torch.float32
    graphs = device.type == "cuda" and config.runtime.cuda_graphs
    return Accelerator(device, dtype, graphs, runtime.compile, compile_steps)


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def require_memory(needed: int, device: torch.device) -> None:
    on_gpu = device.type == "cuda"
    free = torch.cuda.mem_get_info(device)[0] if on_gpu else _free_main_memory()
    if needed > free:
        raise InputError(
            f"The replay buffer would take {needed / 1e9:,.1f} GB, but {device} has {free / 1e9:,.1f} GB "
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


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    features = torch.backends.cpu.get_cpu_capability() + " bf16" * has_fast_bf16(device)
    return f"{platform.machine()} {features}, {os.cpu_count()} cores"
