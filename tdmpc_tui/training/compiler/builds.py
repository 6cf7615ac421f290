"""Running workers, as many at a time as there are cores."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from ...runs.resources import usable_cores

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


class BuildError(RuntimeError):
    """A step could not be built."""


def require_compiler() -> str:
    name = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")
    if path := shutil.which(name):
        return path
    raise BuildError(f"there is no C++ compiler, as {name} is not on the PATH")


def build_all(jobs: list[dict[str, Any]], scratch: Path) -> None:
    """Build the longest first. If this is interrupted, so are the workers."""
    waiting = sorted(jobs, key=lambda job: len(job["code"]))
    running: dict[subprocess.Popen[bytes], Path] = {}
    try:
        while waiting or running:
            while waiting and len(running) < usable_cores():
                folder = scratch / str(len(waiting))
                running[_start(waiting.pop(), folder)] = folder
            time.sleep(_POLL_SECONDS)
            for worker in [worker for worker in running if worker.poll() is not None]:
                output = (running.pop(worker) / "output").read_text(errors="replace").strip()
                if worker.returncode:
                    log.info("%s", output, extra={"log_only": True})
                    raise BuildError(_cause(output) or f"exit status {worker.returncode}")
                log.info("Compiled %d of %d.", len(jobs) - len(waiting) - len(running), len(jobs))
    finally:
        for worker in running:
            if worker.poll() is None:
                os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()


def _start(job: dict[str, Any], folder: Path) -> "subprocess.Popen[bytes]":
    folder.mkdir()
    (folder / "job.json").write_text(json.dumps(job))
    own = dict.fromkeys(("TORCHINDUCTOR_CACHE_DIR", "TMPDIR"), str(folder))
    with (folder / "output").open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", str(folder)],
            env=os.environ | own | {"TORCHINDUCTOR_COMPILE_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )


def _cause(output: str) -> str:
    return next((line for line in reversed(output.splitlines()) if "Error" in line), "")
