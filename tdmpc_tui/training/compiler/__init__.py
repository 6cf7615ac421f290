"""Compiling each step of an agent whole, from the same code that runs eagerly.

`tracing` records a step as a graph. On a CPU, `worker` builds that into a library ahead of time,
which `cache` keeps for later runs. On a GPU `torch.compile` takes it, ahead of a CUDA graph.
"""

from .steps import warm_up

__all__ = ["warm_up"]
