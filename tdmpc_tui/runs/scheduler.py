"""One way to hand runs to whatever starts them: the local queue, or Slurm."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..config.schema import Config
from . import slurm
from .folder import Run
from .queue import enqueue
from .resources import Limits, Share, allocate, demand, this_machine

_SLURM_JOBS = 16


@dataclass(frozen=True)
class Scheduler:
    limits: Limits
    request: slurm.Request | None = None  # with one, runs go to Slurm

    def check(self, configs: Sequence[Config]) -> None:
        """Refuse a device that this machine lacks, unless the runs go elsewhere."""
        if self.request is None:
            machine = this_machine()
            for config in configs:
                demand(config, None, machine, self.limits, len(configs))

    def require_available(self) -> None:
        if self.request is not None:
            slurm.require_cluster()

    def capacity(self, config: Config) -> int:
        """Return how many runs of this config are worth having submitted at once."""
        if self.request is not None:
            return self.limits.jobs or _SLURM_JOBS
        machine = this_machine()
        wanted = demand(config, None, machine, self.limits, machine.cores)
        taken: list[Share] = []
        while share := allocate(wanted, machine.cores, taken):
            taken.append(share)
        return min(len(taken), self.limits.jobs or len(taken))

    def submit(self, runs: Sequence[Run]) -> list[str]:
        """Queue the runs, and return the ids of any Slurm jobs."""
        if runs and self.request is not None:
            return slurm.submit(runs, self.request, self.limits.jobs)
        if runs:
            enqueue(runs, self.limits)
        return []
