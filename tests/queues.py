"""What tests of the local queue and of Slurm share."""

import contextlib
import json
import subprocess
from pathlib import Path

import psutil

from tdmpc_tui.runs.control import request_stop
from tdmpc_tui.runs.folder import Run

from .support import wait_for


def slurm(*words):
    return subprocess.check_output(words, text=True).strip()


def dispatchers(spool):
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if str(spool.path) in (process.info["cmdline"] or ())]


def drain(spool):
    """Empty a test's queue, stop the runs that it started, and see its dispatcher out."""

    def emptied():
        for path in spool.batches():
            path.unlink(missing_ok=True)
        for path in spool.slots():
            with contextlib.suppress(OSError, ValueError):
                request_stop(Run(Path(json.loads(path.read_text())["run"])))
        return not dispatchers(spool)

    if spool.path.exists():
        wait_for(emptied)
