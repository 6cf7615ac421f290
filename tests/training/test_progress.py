"""The speed and the ETA, on a made-up clock."""

from types import SimpleNamespace

from tdmpc_tui.runs.manifest import Overhead
from tdmpc_tui.runs.status import Status
from tdmpc_tui.training.progress import Progress


def test_the_quick_random_steps_at_the_start_are_no_part_of_the_eta():
    status = Status(steps=10_000)
    progress = Progress(
        status, SimpleNamespace(seconds=lambda: status.seconds, overhead=Overhead())
    )
    progress.begin(updates=0)
    etas = []
    for status.env_step, status.seconds, updates in [
        *((1000, 0.1, 0), (2000, 0.2, 0)),
        *((3000, 30.2, 3000), (4000, 40.2, 4000), (5000, 50.2, 5000)),
    ]:
        progress.measure(updates)
        etas.append(status.eta and round(status.eta))
    assert etas == [None, None, 210, 60, 50]
