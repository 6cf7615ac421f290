"""A task that fails or hangs: the run is kept, and says what happened."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tdmpc_tui
from tdmpc_tui import RunError
from tdmpc_tui.runs.checkpoints import list_checkpoints
from tdmpc_tui.runs.control import request_stop
from tdmpc_tui.runs.folder import Run

from ..support import assert_same_run, invoke, wait_for
from .tasks import At, train

HANGING = """
import sys
from pathlib import Path
from tdmpc_tui.runs import supervisor
from tests.runs.tasks import At, train

def hang(event):
    supervisor.STALL_SECONDS = 0.5
    Path("fault").write_text(sys.argv[1])

supervisor._KILL_SECONDS = 0.5 if sys.argv[1] == "deadlock" else 100
train("Flaky", name="a", callbacks=[At(50, hang)])
"""


@pytest.mark.parametrize(
    ("fault", "cause"), [("oserror", "/dev/ttyUSB0"), ("exit", "SystemExit"), ("shape", "shape")]
)
def test_a_fault_of_the_task_saves_the_run_and_fails_it_by_name(fault, cause, runs):
    with pytest.raises(RunError, match="Flaky-v0"):
        train("Flaky", name="a", callbacks=[At(50, lambda _: Path("fault").write_text(fault))])
    run = Run(runs / "a")
    assert (run.status().state, list_checkpoints(run)[0].env_step) == ("failed", 54)
    assert "Traceback" in run.log_path.read_text()
    assert cause in run.log_path.read_text()
    assert invoke("resume", "a").exit_code == 1
    Path("fault").unlink()
    assert_same_run(tdmpc_tui.resume(run), train("Flaky"))


def test_the_log_and_the_status_say_when_a_resume_was_not_exact():
    run = train(overrides={"runtime.precision": "fp32"})
    assert tdmpc_tui.resume(run, steps=100).status().inexact == ""
    tdmpc_tui.resume(run, steps=120, overrides={"runtime.precision": "bf16"})
    assert "Resumed at 100" in tdmpc_tui.resume(run, steps=140).status().inexact
    assert run.log_path.read_text().count("not exact") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "way", "code"),
    [("sleep", "signal", 143), ("sleep", "stop", 143), ("deadlock", "signal", -signal.SIGKILL)],
)
def test_a_hung_run_shows_as_stalled_and_a_second_request_ends_it(fault, way, code, runs):
    run, process = Run(runs / "a"), subprocess.Popen([sys.executable, "-c", HANGING, fault])

    def ask():
        process.terminate() if way == "signal" else request_stop(run)
        return process.poll() is not None

    try:
        wait_for(Path("faulted").exists)
        if fault == "sleep":
            wait_for(lambda: "stalled" in invoke("runs").stdout)
            assert json.loads(invoke("runs", "--json").stdout)[0]["stalled"]
        wait_for(ask)
    finally:
        process.kill()
    assert process.wait() == code
    assert run.status().state == ("stopped" if fault == "sleep" else "crashed")
    assert fault != "sleep" or "time.sleep(0.05)" in run.log_path.read_text()
    Path("fault").unlink()
    assert tdmpc_tui.resume(run).status().state == "finished"


def test_one_request_that_arrives_as_two_signals_still_saves(runs):
    def twice(event):
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        run = train(callbacks=[At(50, twice)])
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (run.status().state, list_checkpoints(run)[0].env_step) == ("stopped", 50)
