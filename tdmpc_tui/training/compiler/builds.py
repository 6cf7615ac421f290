"""Running workers, one for each core at most."""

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
    """If this is interrupted, so are the workers."""
    running: dict[subprocess.Popen[bytes], Path] = {}
    shown = 0
    try:
        for number, share in enumerate(_shares(jobs)):
            running[_start(share, scratch / str(number))] = scratch / str(number)
        while running:
            time.sleep(_POLL_SECONDS)
            for worker in [worker for worker in running if worker.poll() is not None]:
                output = (running.pop(worker) / "output").read_text(errors="replace").strip()
                if worker.returncode:
                    log.info("%s", output, extra={"log_only": True})
                    raise BuildError(_cause(output) or f"exit status {worker.returncode}")
            if (done := len(list(scratch.glob("*/*.done")))) > shown:
                log.info("Compiled %d of %d.", shown := done, len(jobs))
    finally:
        for worker in running:
            if worker.poll() is None:
                os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()


def _shares(jobs: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Deal the jobs evenly among the cores. A worker's second job is spared its start-up."""
    shares: list[list[dict[str, Any]]] = [[] for _ in range(min(len(jobs), usable_cores()))]
    for job in sorted(jobs, key=lambda job: -len(job["code"])):
        min(shares, key=lambda share: sum(len(each["code"]) for each in share)).append(job)
    return shares


def _start(jobs: list[dict[str, Any]], folder: Path) -> "subprocess.Popen[bytes]":
    folder.mkdir()
    (folder / "jobs.json").write_text(json.dumps(jobs))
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
