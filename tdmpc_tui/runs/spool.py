"""The queue's own folder, private to one user on one host.

How to start a run is kept here and never in the run's folder, which may be shared or a stranger's.

batch-*.json   the runs of one command, with its working folder and environment
slot-*.json    a started run's share, locked for as long as its process lives
"""

import fcntl
import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from ..errors import InputError
from .folder import Run, full_path, state_folder, try_lock
from .resources import Demand, Share
from .waiting import Ticket


class Batch(BaseModel):
    # `json` writes the files, since pydantic's own writer refuses names that are not UTF-8.
    model_config = ConfigDict(defer_build=True)

    name: str
    python: str
    folder: str
    environment: dict[str, str]
    cores: int
    affinity: list[int]
    jobs: int | None
    runs: list[tuple[str, Demand]]


class Slot(BaseModel):
    model_config = ConfigDict(defer_build=True)

    batch: str
    run: str
    share: Share


@dataclass(frozen=True)
class Spool:
    path: Path

    @classmethod
    def of_user(cls) -> "Spool":
        root = os.environ.get("TDMPC_QUEUE") or state_folder() / "queue"
        return cls(full_path(root) / socket.gethostname())

    @property
    def log_path(self) -> Path:
        return self.path / "dispatcher.log"

    @property
    def dispatcher_lock(self) -> Path:
        return self.path / "dispatcher.lock"

    def batch_path(self, name: str) -> Path:
        return self.path / f"batch-{name}.json"

    def batches(self) -> list[Path]:
        """Return the batch files, oldest first."""
        return sorted(self.path.glob("batch-*.json"))

    def slots(self) -> list[Path]:
        return sorted(self.path.glob("slot-*.json"))

    def is_idle(self) -> bool:
        return not (self.batches() or self.slots())

    def ticket(self, batch: str, run: Run) -> Ticket:
        """Return a ticket of digests, so that a shared run folder gives away no paths."""
        return {"spool": _digest(self.path), "batch": batch, "run": _digest(run.path)}

    def issued(self, ticket: Ticket) -> bool:
        return ticket.get("spool") == _digest(self.path)

    def honours(self, ticket: Ticket, run: Run) -> bool:
        """Whether the ticket's batch is still here, and the run is still where it was queued."""
        batch = str(ticket.get("batch"))
        return ticket == self.ticket(batch, run) and os.path.lexists(self.batch_path(batch))

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.path.stat().st_uid != os.getuid():
                raise PermissionError(0, "It belongs to another user")
            self.path.chmod(0o700)
        except OSError as error:
            raise InputError(
                f"Cannot keep the queue in {self.path}: {error.strerror}. "
                "Set TDMPC_QUEUE to a folder of your own."
            ) from None

    @contextmanager
    def editing(self, wait: bool = True) -> Iterator[bool]:
        """Hold the sole right to add a batch, or to conclude that there is none."""
        with (self.path / "edit.lock").open("ab") as file:
            if wait:
                fcntl.flock(file, fcntl.LOCK_EX)
            yield wait or try_lock(file.fileno(), fcntl.LOCK_EX)


def _digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
