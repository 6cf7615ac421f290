"""Run folders: reusing them, changing them, and taking them from strangers."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch

import tdmpc_tui
from tdmpc_tui import InputError, RunError
from tdmpc_tui.runs.checkpoints import WEIGHTS, list_checkpoints
from tdmpc_tui.runs.folder import Run

from ..support import TINY, evaluations, invoke, logged, saved_tensors


def test_a_folder_is_reused_only_by_its_own_run_and_only_when_asked(finished):
    before = logged(finished)
    with pytest.raises(InputError, match="--resume-if-exists"):
        tdmpc_tui.train(TINY, name="tiny")
    with pytest.raises(InputError, match="differs in seed"):
        tdmpc_tui.train(TINY, name="tiny", seed=2, resume_if_exists=True)
    tdmpc_tui.train(TINY, name="tiny", resume_if_exists=True)
    assert logged(finished) == before
    tdmpc_tui.train(TINY, name="tiny", steps=800, resume_if_exists=True)
    assert (finished.status().env_step, finished.config().agent.warmup) == (800, 64)


@pytest.mark.parametrize("change", ["seed=2", "agent.model.width=8", "task=cup-catch", "steps=100"])
def test_a_resume_refuses_what_its_state_contradicts(finished, change):
    before = finished.config()
    result = invoke("resume", "tiny", "--set", change)
    assert (result.exit_code, change.partition("=")[0] in result.stderr) == (2, True)
    assert (finished.config(), finished.status().state) == (before, "finished")


def test_a_resume_applies_what_it_accepts(finished, runs):
    other = Run(shutil.copytree(finished.path, runs / "other"))
    tdmpc_tui.resume(finished, steps=800)
    tdmpc_tui.resume(other, steps=800, overrides={"agent.learning_rate": 0.1})
    assert other.config().agent.learning_rate == 0.1
    assert logged(other)[-2]["loss/value"] != logged(finished)[-2]["loss/value"]


def test_init_from_starts_with_the_weights_and_outlives_their_run(finished):
    donated = saved_tensors(finished)[WEIGHTS]
    run = tdmpc_tui.train(TINY, seed=2, steps=16, init_from="tiny")
    shutil.rmtree(finished.path)
    name = "actor.weights.net.layers.0.weight"
    assert torch.equal(saved_tensors(run)[WEIGHTS][name], donated[name])
    with pytest.raises(InputError, match="same networks"):
        tdmpc_tui.train("fish-swim", init_from=run)


def test_the_best_and_the_newest_checkpoints_are_kept():
    run = tdmpc_tui.train(TINY, overrides={"eval.every": 80, "checkpoint.keep": 2})
    scores = evaluations(run)
    del scores[0]
    best = max(scores, key=scores.get)
    assert {saved.env_step for saved in list_checkpoints(run)} == {best, 560, 640}
    assert tdmpc_tui.evaluate(run, checkpoint=best).mean == scores[best]


def test_prune_asks_first_and_leaves_a_run_that_evaluates(finished):
    assert invoke("prune", "tiny", input="n\n").exit_code == 1
    assert finished.replay.exists()
    assert invoke("prune", "runs", input="y\n").exit_code == 0
    assert json.loads(invoke("eval", "tiny", "--json").stdout)["env_step"] == 640
    assert "--init-from" in invoke("resume", "tiny", "--steps", 800).stderr


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung").absolute(),)


def test_a_strangers_run_is_neither_unpickled_nor_imported(finished, monkeypatch):
    marker = Path("sprung").absolute()
    for saved in list_checkpoints(finished):
        (saved.path / WEIGHTS).write_bytes(pickle.dumps(Trap()))
    with monkeypatch.context() as patch, pytest.raises(RunError, match="damaged"):
        patch.setattr("tdmpc_tui.runs.checkpoints.read_checked", lambda path, _: path.read_bytes())
        tdmpc_tui.evaluate(finished)
    (finished.path / "planted.py").write_text(f"open({str(marker)!r}, 'w')")
    for folder, module in [(finished.path, "planted"), (marker.parent, "runs.tiny.planted")]:
        monkeypatch.chdir(folder)
        with pytest.raises(InputError, match="planted"):
            tdmpc_tui.train(TINY, task=f"gym:{module}:X-v0")
    assert not marker.exists()


def test_a_link_out_of_a_strangers_run_is_never_written_through(finished, tmp_path):
    precious = tmp_path / "thesis.tex"
    precious.write_text("x" * 100_000)
    finished.metrics_path.unlink()
    finished.metrics_path.symlink_to(precious)
    with pytest.raises(InputError, match="link out of the run folder"):
        tdmpc_tui.resume(finished, steps=800)
    assert len(precious.read_text()) == 100_000
