"""Resolving the `auto` values of `runtime` for the machine at hand, and setting the process up."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Iterator
from typing import Any

import torch

from ..agents.common.acceleration import Accelerator
from ..config.schema import Config
from ..devices import resolve_device
from ..envs.egl import prefer_cuda_device
from ..runs.resources import usable_cores, within_thread_cap
from ..runs.status import Runtime

# Beside CUDA graphs, compiling saves a GPU far less than it saves a CPU.
_UPDATES_THAT_REPAY_COMPILING_ON_GPU = 100_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MMAP_THRESHOLD, _TRIM_THRESHOLD = 32 << 20, 256 << 20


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
    else:
        # By default each update's tensors go back to the kernel, and are paged in again.
        _tune_malloc(_TRIM_THRESHOLD)
    dtype = torch.bfloat16 if runtime.precision == "bf16" else torch.float32
    graphs = device.type == "cuda" and config.runtime.cuda_graphs
    return Accelerator(device, dtype, graphs)


@contextlib.contextmanager
def restoring_process() -> Iterator[None]:
    """Undo what `activate` does meanwhile, for the sake of a program that calls the Python API."""
    cudnn: Any = torch.backends.cudnn
    threads = torch.get_num_threads()
    # Reading `allow_tf32` raises in a program that has set these two apart.
    conv, rnn = cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision
    card = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        if (conv, rnn) != (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision):
            cudnn.allow_tf32 = conv == "tf32"
            cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = conv, rnn
        if torch.cuda.is_initialized() and torch.cuda.current_device() != card:
            torch.cuda.set_device(card)
        # glibc cannot go back to raising its own thresholds, so they are left where that ends.
        _tune_malloc(2 * _MMAP_THRESHOLD)


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _tune_malloc(trim_threshold: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD)
        libc.mallopt(_M_TRIM_THRESHOLD, trim_threshold)
        libc.malloc_trim(0)


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    features = torch.backends.cpu.get_cpu_capability() + " bf16" * has_fast_bf16(device)
    return f"{platform.machine()} {features}, {os.cpu_count()} cores"
