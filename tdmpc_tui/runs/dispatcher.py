"""The process that starts queued runs as shares come free. It exits when none is left.

All that it knows is in the spool, so a new one carries on where a killed one left off.
"""

import contextlib
import fcntl
import functools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from .files import open_to_append
from .folder import Run, try_lock
from .resources import Demand, Share, allocate, free_cores
from .spool import Batch, Slot, Spool
from .waiting import holds, release, start_command

_POLL_SECONDS = 0.25


class Dispatcher:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._batches: dict[Path, Batch] = {}
        self._waiting: dict[Path, dict[str, Demand]] = {}
        self._slots: dict[Path, Slot] = {}
        self._children: list[subprocess.Popen[bytes]] = []

    def step(self) -> None:
        self._reap()
        self._read_batches()
        for path, batch in self._batches.items():
            if not self._start_what_fits(batch, self._waiting[path]):
                break
        busy = {slot.batch for slot in self._slots.values()}
        for path, batch in self._batches.items():
            if not self._waiting[path] and batch.name not in busy:
                path.unlink(missing_ok=True)

    def _read_batches(self) -> None:
        known, self._batches = self._batches, {}
        for path in self._spool.batches():
            if path not in known:
                try:
                    known[path] = Batch.model_validate(json.loads(path.read_bytes()))
                except ValueError:
                    print(f"Dropped {path.name}, which this version cannot read.", flush=True)
                    path.unlink()
                    continue
                self._waiting[path] = dict(known[path].runs)
            self._batches[path] = known[path]
        self._waiting = {path: self._waiting[path] for path in self._batches}

    def _reap(self) -> None:
        self._children = [child for child in self._children if child.poll() is None]
        self._slots = {}
        for path in self._spool.slots():
            with path.open("rb") as file:
                ended = try_lock(file.fileno(), fcntl.LOCK_SH)
                with contextlib.suppress(ValueError):  # cut short by a power failure
                    slot = Slot.model_validate(json.load(file))
                    if ended:
                        self._fail(slot, "Its process ended before training began. See output.log.")
                    else:
                        self._slots[path] = slot
            if ended:
                path.unlink()

    def _start_what_fits(self, batch: Batch, waiting: dict[str, Demand]) -> bool:
        """Return False if a run waits for cores. None may pass it, or it could wait for ever."""
        members, no_gpu_for = {path for path, _ in batch.runs}, set()
        for path, wanted in list(waiting.items()):
            if wanted in no_gpu_for:
                continue
            run, slots = Run(Path(path)), self._slots.values()
            if not holds(run.recorded_status(), self._spool.ticket(batch.name, run)):
                del waiting[path]
                continue
            if batch.jobs and sum(slot.run in members for slot in slots) >= batch.jobs:
                break
            if any(slot.run == path for slot in slots):  # starting, or not quite gone
                continue
            taken = [slot.share for slot in slots]
            if share := allocate(wanted, batch.cores, taken):
                del waiting[path]
                self._start(batch, Slot(batch=batch.name, run=path, share=share), wanted.pinned)
            elif free_cores(batch.cores, taken) < wanted.min_threads:
                return False
            else:
                no_gpu_for.add(wanted)
        return True

    def _start(self, batch: Batch, slot: Slot, pinned: bool) -> None:
        path = self._spool.path / f"slot-{time.time_ns()}.json"
        with path.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            print(json.dumps(slot.model_dump()), file=lock, flush=True)
            try:
                self._children.append(_spawn(batch, slot, pinned, lock.fileno()))
                self._slots[path] = slot
            except OSError as error:
                self._fail(slot, f"It could not be started. {error.strerror}: {error.filename}.")

    def _fail(self, slot: Slot, error: str) -> None:
        """Fail the run, unless its process got far enough to write a status of its own."""
        run = Run(Path(slot.run))
        release(run, self._spool.ticket(slot.batch, run), "failed", error)


def _spawn(batch: Batch, slot: Slot, pinned: bool, lock: int) -> subprocess.Popen[bytes]:
    with open_to_append(Run(Path(slot.run)).log_path) as log:
        return subprocess.Popen(
            start_command(batch.python, slot.run),
            cwd=batch.folder,
            env=batch.environment | _share_environment(slot.share, pinned),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
            preexec_fn=functools.partial(_set_affinity, batch.affinity),
        )


def _share_environment(share: Share, pinned: bool) -> dict[str, str]:
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    gpu = {} if share.gpu is None or pinned else {"CUDA_VISIBLE_DEVICES": share.gpu}
    return dict.fromkeys(names, str(share.threads)) | gpu


def _set_affinity(cores: list[int]) -> None:
    """Give a run the cores of the command that queued it, which need not be the dispatcher's."""
    if cores:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, cores)


def serve(spool: Spool, lock: int) -> None:
    os.chdir("/")
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)  # runs would inherit an ignored one
    dispatcher = Dispatcher(spool)
    while spool.path.is_dir():
        dispatcher.step()
        with spool.editing(wait=False) as held:
            if held and spool.is_idle():
                os.close(lock)  # now, so that the next batch is sure to get a new dispatcher
                return
        time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    serve(Spool(Path(sys.argv[1])), int(sys.argv[2]))
