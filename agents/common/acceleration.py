"""Making tensor-only code fast without changing it: `torch.compile` and CUDA graphs."""

import logging
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_REHEARSALS = 2  # lazy set-up in cuBLAS, cuDNN and autograd must be over before a capture


@dataclass
class Accelerator:
    """Where and how an agent computes. `compile` and `graphs` turn off if they fail."""

    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    dtype: torch.dtype = torch.float32
    compile: bool = False
    graphs: bool = False
    backend: str | Callable[..., Any] = "inductor"

    def compiled(self, function: Function) -> Function:
        """A pure function, compiled as one graph for as long as compiling works."""
        if not self.compile:
            return function
        fast = torch.compile(function, fullgraph=True, dynamic=False, backend=self.backend)
        return cast(Function, lambda *args: (fast if self.compile else function)(*args))


class Routine[Result]:
    """A function that reads and writes only fixed tensors, replayed as a CUDA graph on a GPU.

    Noise and schedules reach it through those tensors, so a graph freezes neither. What it
    returns is valid until the next call.
    """

    def __init__(
        self,
        accelerator: Accelerator,
        function: Callable[[], Result],
        changes: Callable[[], Iterable[Tensor]] = tuple,
    ) -> None:
        self._accelerator, self._function, self._changes = accelerator, function, changes
        self._ready = False
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> Result:
        self.warm_up()
        if self._graph is None:
            return self._function()
        self._graph.replay()
        return self._result

    def warm_up(self) -> None:
        """Compile and capture. The rehearsals are undone, so no update is applied twice."""
        accelerator = self._accelerator
        if self._ready or not (accelerator.compile or accelerator.graphs):
            return
        saved = [(tensor, tensor.clone()) for tensor in self._changes()]
        try:
            if accelerator.compile:
                with warnings.catch_warnings(action="ignore"):  # advice that is not for our user
                    accelerator.compile = _works("Compiling", self._function)
            if accelerator.graphs:
                accelerator.graphs = _works("Capturing a CUDA graph", self._capture)
        finally:
            for tensor, before in saved:
                tensor.copy_(before)
        self._ready = True

    def _capture(self) -> None:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(stream):
                for _ in range(_REHEARSALS):
                    self._function()
                with torch.cuda.graph(graph, stream=stream):
                    self._result = self._function()
        finally:
            torch.cuda.current_stream().wait_stream(stream)
        self._graph = graph


class Inlet:
    """Writes arrays into a tensor. In main memory numpy does it, which costs far less."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self._array = tensor.numpy() if tensor.is_cpu else None

    def __setitem__(self, index: int | EllipsisType, value: Tensor | np.ndarray) -> None:
        if self._array is None or isinstance(value, Tensor):
            self._tensor[index] = torch.as_tensor(value)
        else:
            self._array[index] = value


def _works(what: str, attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except Exception as error:  # a fault of our own comes back when the plain code runs
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        log.warning("%s failed, so the run goes on without it: %.300s", what, cause)
        return False
    return True
