"""What cannot fit in memory is refused before the start, and nothing else is."""

import pytest

import tdmpc_tui
from tdmpc_tui.training import memory

from ..support import TINY, invoke


@pytest.fixture(params=["v1", "v2"])
def small_job(request, tmp_path, monkeypatch):
    """This process is in a step of a Slurm job that may take 100 MB."""
    line, file = {
        "v1": ("4:memory:/job/step", tmp_path / "memory/job/memory.limit_in_bytes"),
        "v2": ("0::/job/step", tmp_path / "job/memory.max"),
    }[request.param]
    file.parent.mkdir(parents=True)
    file.write_text("100000000\n")
    (tmp_path / "cgroup").write_text(f"3:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)


@pytest.mark.parametrize("command", ["train", "sweep", "bench"])
def test_a_replay_over_the_jobs_limit_is_refused(command, small_job, runs):
    sizes = "--set=steps=100M", "--set=agent.replay.capacity=100M"
    result = invoke(command, "--preset", TINY, *sizes)
    assert (result.exit_code, "Lower agent.replay.capacity" in result.stderr) == (2, True)
    assert not runs.exists()


def test_a_batch_over_the_jobs_limit_is_refused(small_job, runs):
    result = invoke("train", "--preset", TINY, "--set=agent.batch_size=100000")
    assert (result.exit_code, "Lower agent.batch_size" in result.stderr) == (2, True)
    assert not runs.exists()


@pytest.mark.parametrize("priority", [0, 0.6])
def test_a_replay_takes_only_what_the_budget_can_fill(priority, runs):
    replay = {"agent.replay": {"capacity": "900B", "priority_exponent": priority}}
    with pytest.raises(tdmpc_tui.InputError, match=r"agent\.replay\.capacity"):
        tdmpc_tui.train(TINY, steps="900B", overrides=replay)
    assert not runs.exists()
    run = tdmpc_tui.train(TINY, steps=192, overrides=replay)
    assert tdmpc_tui.resume(run, steps=320).status().env_step == 320
