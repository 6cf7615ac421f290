"""The load on this machine's cores, memory and GPUs."""

import contextlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple


class Memory(NamedTuple):
    used: int
    total: int

    @property
    def share(self) -> float:
        return self.used / self.total if self.total else 0.0


class Gpu(NamedTuple):
    """A card may not report everything: under MIG it has no load."""

    name: str
    load: float | None
    memory: Memory | None


@dataclass(frozen=True)
class Reading:
    cores: list[float]
    memory: Memory
    gpus: list[Gpu]

    @property
    def cpu(self) -> float:
        return fmean(self.cores)


class Machine:
    def __init__(self) -> None:
        self.readings: deque[Reading] = deque(maxlen=200)
        self._times: list[Any] = []

    def read(self) -> Reading:
        """It can block on the GPU driver, so call it from a thread."""
        import psutil  # after the first paint

        # psutil's own percentages are kept for each thread, and any thread may call this.
        before, self._times = self._times, psutil.cpu_times(percpu=True)
        cores = list(map(_busy_share, self._times, before or [None] * len(self._times)))
        memory = psutil.virtual_memory()
        gpus = [_read_gpu(handle) for handle in self._gpu_handles]
        return Reading(cores, Memory(memory.total - memory.available, memory.total), gpus)

    @cached_property
    def _gpu_handles(self) -> list[Any]:
        import pynvml

        try:
            pynvml.nvmlInit()
            count = pynvml.nvmlDeviceGetCount()
        except pynvml.NVMLError:
            return []
        handles = (_query(pynvml.nvmlDeviceGetHandleByIndex, index) for index in range(count))
        return [handle for handle in handles if handle is not None]


def _busy_share(now: Any, before: Any) -> float:
    def busy(times: Any) -> float:
        return times.user + times.nice + times.system if times else 0.0

    worked, idled = busy(now) - busy(before), now.idle - (before.idle if before else 0.0)
    return worked / (worked + idled) if worked > 0 else 0.0


def _read_gpu(handle: Any) -> Gpu:
    import pynvml

    rates = _query(pynvml.nvmlDeviceGetUtilizationRates, handle)
    memory = _query(pynvml.nvmlDeviceGetMemoryInfo, handle)
    return Gpu(
        _query(pynvml.nvmlDeviceGetName, handle) or "GPU",
        None if rates is None else rates.gpu / 100,
        None if memory is None else Memory(memory.used, memory.total),
    )


def _query(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call an NVML function, and return None if it fails."""
    import pynvml

    with contextlib.suppress(pynvml.NVMLError):
        return function(argument)
    return None
