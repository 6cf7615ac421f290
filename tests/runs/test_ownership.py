"""A process owns the folder that it locked, and touches no other."""

import errno
import os
import shutil
import threading
import time

import pytest

import tdmpc_tui
from tdmpc_tui import InputError, RunError
from tdmpc_tui.runs import folder

from ..support import TINY, assert_same_run, files, invoke, wait_for
from .tasks import At, train


@pytest.mark.parametrize("when", ["between saves", "during a save"])
def test_a_moved_run_goes_on_in_its_new_place_and_spares_the_run_that_takes_its_name(
    when, done, _done, runs, monkeypatch
):
    sync, before = os.fsync, {}

    def swap(_=None):
        (runs / "a").rename(runs / "moved")
        done.path.rename(runs / "a")
        before.update(files(runs / "a"))

    def sync_and_swap(descriptor):
        sync(descriptor)
        if not before and (runs / "a/checkpoints/.saving").exists():
            swap()

    if when == "during a save":
        monkeypatch.setattr(os, "fsync", sync_and_swap)
    run = train(name="a", callbacks=[At(30, swap)] * (when == "between saves"))
    assert files(runs / "a") == before
    assert (run.path, run.status().state) == (runs / "moved", "finished")
    assert_same_run(run, _done)


@pytest.mark.parametrize("keeps_the_folder", [False, True])
def test_a_deleted_run_fails_and_spares_the_run_that_takes_its_place(keeps_the_folder, done, runs):
    before = {}

    def supplant(event):
        event.run.path.joinpath(".lock").unlink()
        if keeps_the_folder:
            for path in list(event.run.path.iterdir()):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            shutil.rmtree(event.run.path)
        before.update(files(shutil.copytree(done.path, runs / "a", dirs_exist_ok=True)))

    with pytest.raises(RunError, match="runs/a was deleted"):
        train(name="a", callbacks=[At(30, supplant)])
    assert files(runs / "a") == before


@pytest.mark.parametrize("offset", [-1e6, 1e6])
def test_liveness_does_not_trust_another_hosts_clock(done, monkeypatch, offset):
    status, dead = done.status(), threading.Event()
    status.state, status.host = "running", "elsewhere"

    def beat():
        while not dead.wait(0.02):
            status.heartbeat = time.time() + offset
            done.write_status(status)

    (thread := threading.Thread(target=beat)).start()
    try:
        wait_for(lambda: done.recorded_status().state == "running")
        assert done.status().state == "running"
        with pytest.raises(InputError, match="already running"):
            tdmpc_tui.resume(done)
    finally:
        dead.set()
        thread.join()
    monkeypatch.setattr(folder, "_HEARTBEAT_WAIT", 0.1)
    assert done.status().state == "crashed"
    assert tdmpc_tui.resume(done).status().state == "finished"


@pytest.mark.parametrize("function", ["mkdir", "fsync"])
def test_a_full_disk_at_creation_is_one_message_and_leaves_no_folder(function, monkeypatch, runs):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, function, full)
        result = invoke("train", "--preset", TINY, "--run-dir", runs / "deep" / "a")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "No space left" in result.stderr
    assert not runs.exists()
