import shutil

import pytest

from tdmpc_tui.runs.folder import Run

from .tasks import train


@pytest.fixture(scope="session")
def _done(tmp_path_factory):
    return train(run_dir=tmp_path_factory.mktemp("done") / "done")


@pytest.fixture
def done(_done, runs):
    """A copy of one finished run of 80 steps, named `done`."""
    return Run(shutil.copytree(_done.path, runs / "done"))
