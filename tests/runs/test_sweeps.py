"""Sweeps and the local queue."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.runs.finding import runs_under
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.runs.resources import Limits, Machine, allocate, demand

from ..queues import dispatchers
from ..support import TINY, assert_same_run, invoke, wait_for

FAILING = "gym:tests.runs.tasks:Broken-v0"


def states(folder):
    return [run.status().state for run in runs_under(folder)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--seeds 1-9999 --set agent.beta=0,1", "at most 10,000"),
        ("--seeds 1-4000000000", "limit of 10,000"),
        ("--seeds 5-1", "not a seed"),
        ("--set eval.every=100,000", "thousands"),
        ("--set agent.beta=0.1,-1", "agent.beta = -1"),
        ("--set seed=1,2", "contradicts the seeds"),
        ("--set task=gym:Pendulum-v1,gym:Nope-v0", "Nope"),
        ("--task gym:CartPole-v1", "continuous"),
        ("--steps 900B --set agent.replay.capacity=900B", "agent.replay.capacity"),
        ("--gpus 99", "GPU 99"),
        ("--partition gpu", "needs --slurm"),
        ("figure-5", "Did you mean 'figure-"),
    ],
)
def test_a_bad_sweep_makes_no_folder(arguments, message, runs):
    result = invoke("sweep", "--preset", "fish-swim", *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not runs.exists()


@pytest.mark.slow
def test_one_failure_spares_the_rest_and_a_second_call_does_only_what_is_left(runs, _finished):
    command = "sweep", "--preset", TINY, "--task", FAILING, "--task", "cartpole-swingup"
    result = invoke(*command, "--wait")
    assert (result.exit_code, states(runs)) == (1, ["failed", "finished"])
    assert "the port is closed" in result.stdout
    assert_same_run(runs_under(runs)[1], _finished)
    assert invoke(*command, "--dry-run").stdout.split()[6::3] == ["resume", "finished"]
    assert invoke(*command, "--dry-run", "--steps", "1k").stdout.split()[9] == "extend"


@pytest.mark.slow
def test_the_queue_keeps_to_its_limit_and_outlives_its_dispatcher(runs, spool):
    invoke("sweep", "--preset", TINY, "--seeds", "1-3", "--steps", "1M", "--jobs", 1)
    first, second, _ = runs_under(runs)
    wait_for(lambda: first.status().state == "running")
    assert invoke("stop", second.path).exit_code == 0
    for dispatcher in dispatchers(spool):
        dispatcher.kill()
    wait_for(lambda: not dispatchers(spool))
    assert states(runs) == ["running", "stopped", "queued"]
    invoke("stop", first.path)
    invoke("runs")
    wait_for(lambda: states(runs) == ["stopped", "stopped", "running"])


@pytest.mark.slow
def test_detach_returns_at_once_and_finds_the_users_module(runs):
    Path("mine.py").write_text("import tests.toys")
    options = "--task", "gym:mine:Constant-v0", "--steps", 40, "--detach", "--json"
    run = Run(Path(json.loads(invoke("train", "--preset", TINY, *options).stdout)["run_dir"]))
    wait_for(lambda: not run.status().is_active)
    assert run.status().state == "finished"


@given(cores=st.integers(1, 16), gpus=st.integers(0, 3), each=st.integers(1, 5), big=st.booleans())
def test_shares_fill_the_machine_and_never_exceed_it(cores, gpus, each, big):
    machine = Machine(cores, tuple(map(str, range(gpus))))
    config = resolve("paper/fish-swim" if big else "fish-swim")
    wanted, taken = demand(config, None, machine, Limits(runs_per_gpu=each), runs=3), []
    while share := allocate(wanted, cores, taken):
        taken.append(share)
    assert sum(share.threads for share in taken) == (min(cores, gpus * each) if gpus else cores)
    loads = [sum(share.gpu == gpu for share in taken) for gpu in machine.gpus] or [0]
    assert max(loads) - min(loads) <= 1
