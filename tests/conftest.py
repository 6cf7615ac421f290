import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import tdmpc_tui
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.runs.spool import Spool

from .queues import drain, slurm
from .support import TINY, wait_for

# Imported any later than absl, it would close the stream that pytest captures.
with contextlib.suppress(ImportError):
    import submitit  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# Tests run side by side, where threads that wait for each other would crawl.
torch.set_num_threads(1)
# A shell has its background jobs ignore Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


_NO_GPU = "no GPU"


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip(_NO_GPU)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """`.ci/run` installs all that the tests need, so there a skip would hide a fault."""
    report = yield
    if report.skipped and os.environ.get("TDMPC_NO_SKIPS") and _NO_GPU not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """Each test has its own working folder, and its own runs folder in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent), prepend=os.pathsep)  # toys
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("TDMPC_RUNS", str(tmp_path / "runs"))
    return tmp_path / "runs"


@pytest.fixture(scope="session")
def _finished(tmp_path_factory):
    return tdmpc_tui.train(TINY, run_dir=tmp_path_factory.mktemp("finished") / "tiny")


@pytest.fixture
def finished(_finished, runs):
    """A copy of one real, finished run of `tiny.toml`, named `tiny`."""
    return Run(shutil.copytree(_finished.path, runs / "tiny"))


@pytest.fixture(autouse=True)
def spool(tmp_path_factory, monkeypatch):
    """Each test has its own queue, and leaves nothing waiting or running in it."""
    monkeypatch.setenv("TDMPC_QUEUE", str(tmp_path_factory.mktemp("queue")))
    spool = Spool.of_user()
    yield spool
    drain(spool)


@pytest.fixture
def cluster():
    conf = Path(os.environ.get("SLURM_CONF", ""))
    if not (conf.is_file() and "ClusterName=tests" in conf.read_text()):
        pytest.skip("needs the single-node Slurm that .ci/slurm starts")
    yield
    slurm("scancel", "--me")
    wait_for(lambda: not slurm("squeue", "--noheader"))  # or the next test would see these jobs
