"""Steps that are really compiled, and the cache that keeps them."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
import torch

import tdmpc_tui
from tdmpc_tui.agents.common.acceleration import compiled_steps
from tdmpc_tui.agents.common.state import rollback, tensors
from tdmpc_tui.agents.core import ObsSpec, Spec
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.runs.checkpoints import WEIGHTS
from tdmpc_tui.training.compiler import cache
from tdmpc_tui.training.compiler.steps import ahead_of_time, just_in_time
from tdmpc_tui.training.compiler.tracing import trace
from tdmpc_tui.training.runtime import resolve_runtime

from ..agents.helpers import feed, losses_of_one_update, scramble, small_agent
from ..support import TINY, assert_same_run, logged, saved_tensors

SMALL = {"agent.horizon": 1, "agent.planner.iterations": 1, "runtime.precision": "fp32"}
ON, OFF = (SMALL | {"runtime.compile": switch} for switch in ("on", "off"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A run that began with an empty cache, and the folder in which it left that cache."""
    home = tmp_path_factory.mktemp("built")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        return tdmpc_tui.train(TINY, overrides=ON, run_dir=home / "run"), home / "cache"


@pytest.fixture
def cold(built, tmp_path, monkeypatch):
    """That run, with a copy of its cache in use."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(shutil.copytree(built[1], tmp_path / "cache")))
    return built[0]


def libraries():
    return sorted(cache.folder().glob("*.pt2"), key=lambda path: path.stat().st_size)


def assert_near_eager(run, overrides):
    eager = tdmpc_tui.train(TINY, overrides=overrides | OFF)
    assert (run.status().runtime.compile, eager.status().runtime.compile) == (True, False)
    ours, theirs = (saved_tensors(each)[WEIGHTS] for each in (run, eager))
    torch.testing.assert_close(ours, theirs, rtol=0.01, atol=1e-3)
    with pytest.raises(AssertionError):  # or the compiled steps were not what ran
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    losses = [[x["loss/value"] for x in logged(each) if "loss/value" in x] for each in (run, eager)]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


@pytest.mark.slow
def test_a_compiled_run_stays_near_the_eager_one(cold):
    assert "Compiled 2 of 2" in cold.log_path.read_text()
    assert_near_eager(cold, {})


@pytest.mark.slow
def test_images_are_moved_by_aten_and_learned_from_as_in_eager_mode(cold):
    spec = Spec({"camera": ObsSpec((6, 24, 20), "image", frames=2), "joints": ObsSpec((3,))}, 2)
    compiled, eager = (small_agent("fish-swim", {"horizon": 1}, spec) for _ in range(2))
    for agent in (compiled, eager):
        scramble(agent)
        feed(agent, 10)
    step, tree = compiled.learner.step, tensors(compiled)
    with rollback(compiled):
        code = trace(step.function, tree).graph.code
    assert all(f"tdmpc.{name}" in code for name in ("index_select", "pad", "cast", "channels_last"))
    step.run = ahead_of_time(compiled, {"step": step}, tree)["step"]
    for _ in range(2):
        assert losses_of_one_update(compiled) == pytest.approx(
            losses_of_one_update(eager), rel=1e-3
        )


@pytest.mark.slow
def test_a_full_cache_needs_no_compiler_and_a_resume_is_exact(cold, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    agent = cold.config().agent
    schedules = {f"agent.{x}": getattr(agent, x) for x in ("warmup", "epsilon_period", "annealing")}
    run = tdmpc_tui.train(TINY, steps=320, overrides=ON | schedules)
    assert_same_run(tdmpc_tui.resume(run, steps=640), cold)
    assert "Compil" not in run.log_path.read_text()


@pytest.mark.slow
def test_other_coefficients_share_the_build_and_take_effect(cold):
    before, changes = libraries(), {"agent.learning_rate": 0.004, "agent.discount": 0.5}
    assert_near_eager(tdmpc_tui.train(TINY, overrides=ON | changes), changes)
    assert libraries() == before


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["*.json", "*.pt2"])
def test_a_damaged_entry_is_made_again_and_gives_the_same_run(cold, entry):
    path = min(cache.folder().glob(entry), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    run = tdmpc_tui.train(TINY, overrides=ON)
    assert_same_run(run, cold)
    assert ("Compiled 1 of 1" in run.log_path.read_text()) == (entry == "*.pt2")


@pytest.mark.slow
def test_a_stale_build_is_not_used_and_with_no_compiler_the_run_is_eager(cold, monkeypatch, caplog):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(torch, "__version__", "99.0")
    with caplog.at_level(logging.WARNING):
        run = tdmpc_tui.train(TINY, overrides=ON)
    assert sum("no C++ compiler" in record.message for record in caplog.records) == 1
    assert_same_run(run, tdmpc_tui.train(TINY, overrides=OFF))
    assert not run.status().runtime.compile


@pytest.mark.slow
def test_a_signal_ends_compiling_and_its_workers(tmp_path):
    command = [sys.executable, "-m", "tdmpc_tui", "train", "--preset", TINY]
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with subprocess.Popen([*command, "--set=runtime.compile=on"], env=env) as trainer:
        workers = []
        while not workers and trainer.poll() is None:
            time.sleep(0.1)
            children = psutil.Process(trainer.pid).children()
            workers = [x for x in children if "compiler.worker" in " ".join(x.cmdline())]
        trainer.send_signal(signal.SIGTERM)
    assert trainer.returncode == 128 + signal.SIGTERM
    assert not any(worker.is_running() for worker in workers)
    assert not list((tmp_path / "cache").rglob("tmp*"))


def test_the_gpus_way_of_compiling_changes_nothing_until_a_step_runs(monkeypatch):
    compiling = torch.compile
    monkeypatch.setattr(torch, "compile", lambda graph, **_: compiling(graph, backend="aot_eager"))
    eager, agent = (small_agent("fish-swim", {"horizon": 1, "bonus": "none"}) for _ in range(2))
    for each in (eager, agent):
        scramble(each)
        feed(each, 10)
    compiled = just_in_time(agent, {"step": compiled_steps(agent)["learner.step"]}, tensors(agent))
    torch.testing.assert_close(agent.state(), eager.state(), rtol=0, atol=0)
    agent.learner.step.run = compiled["step"]
    agent.update(), eager.update()
    torch.testing.assert_close(agent.state(), eager.state(), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("steps", "compiles"), [("50k", True), ("5k", False)])
def test_auto_compiles_only_a_run_that_repays_it(steps, compiles):
    config = resolve("cartpole-swingup", {"steps": steps, "runtime.device": "cpu"})
    assert resolve_runtime(config).compile == compiles
