"""Making tensor-only code fast without changing it: whole-step compiling and CUDA graphs."""

import gc
import logging
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .state import Component, mark, rollback, walk

log = logging.getLogger(__name__)

_WARM_UP_CALLS = 2  # lazy set-up in cuBLAS, cuDNN and autograd must be over before a capture

# A compiler sets this while it records a step.
tracing = ContextVar("tracing", default=False)


@dataclass
class Accelerator:
    """Where and how an agent computes."""

    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    dtype: torch.dtype = torch.float32
    graphs: bool = False  # whether steps are captured as CUDA graphs; it turns off if that fails

    def zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def scratch(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """Return a fixed tensor through which a step is given an input."""
        return mark(self.zeros(*shape, dtype=dtype), "scratch")


class CompiledStep[Result: (Tensor, None)]:
    """A function of no arguments that reads and writes only tensors of the state tree.

    It runs eagerly until `run` is replaced by a compiled form or by a CUDA graph. Noise and
    schedules reach it through tensors, so neither freezes them. Its result is valid until the
    next call. A `minor` one is too small a share of a run to repay its build on a CPU.
    """

    def __init__(self, function: Callable[[], Result], minor: bool = False) -> None:
        self.minor = minor
        self.function: Callable[[], Result] = function
        self.run: Callable[[], Result] = function

    def __call__(self) -> Result:
        return self.run()


def compiled_steps(root: Component) -> dict[str, CompiledStep]:
    return {name: node for name, node in walk(root) if isinstance(node, CompiledStep)}


def capture_graphs(root: Component, accelerator: Accelerator) -> None:
    """Replay each step under `root` as a CUDA graph from now on, if the accelerator asks for it."""
    if not accelerator.graphs:
        return
    stream, collecting = torch.cuda.Stream(), gc.isenabled()
    gc.disable()  # freeing an old graph during a capture would invalidate it
    try:
        with rollback(root):
            for step in compiled_steps(root).values():
                step.run = _captured(step.run, stream)
    except Exception as error:  # a fault of our own comes back when the plain code runs
        log.warning("Capturing a CUDA graph failed, so the run goes on without: %.300s", error)
        accelerator.graphs = False
    finally:
        if collecting:
            gc.enable()


def _captured(function: Callable[[], Any], stream: torch.cuda.Stream) -> Callable[[], Any]:
    graph = torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_CALLS):
                function()
            with torch.cuda.graph(graph, stream=stream):
                result = function()
    finally:
        torch.cuda.current_stream().wait_stream(stream)

    def replay() -> Any:
        graph.replay()
        return result

    return replay


class TensorWriter:
    """Writes arrays into fixed tensors. In main memory numpy does it, which costs far less."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self._targets: dict[str, Any] = {
            k: x.numpy() if x.is_cpu else x for k, x in tensors.items()
        }

    def write(self, values: Mapping[str, Any], index: int | EllipsisType = ...) -> None:
        for name, value in values.items():
            target = self._targets[name]
            target[index] = value if isinstance(target, np.ndarray) else torch.as_tensor(value)
