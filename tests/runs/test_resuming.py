"""Resuming a run whose files are damaged or edited. A refused resume changes nothing."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
import torch

import tdmpc_tui
from tdmpc_tui import RunError
from tdmpc_tui.runs.checkpoints import list_checkpoints
from tdmpc_tui.runs.control import prune
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.runs.metrics import MetricsReader, read_metrics
from tdmpc_tui.training.saving import Saver
from tdmpc_tui.training.trainer import Trainer

from ..support import assert_same_run, files, invoke, logged
from .tasks import At, train


def leave_alone(run):
    pass


def lose_checkpoints(run):
    shutil.rmtree(run.checkpoints)


def lose_checkpoints_and_status(run):
    lose_checkpoints(run)
    (run.path / "status.json").unlink()


def lose_checkpoints_of_format_1(run):
    lose_checkpoints(run)
    run.write_status(run.status().model_copy(update={"has_saved": None}))


def damage_all_weights(run):
    for path in run.checkpoints.glob("*/weights.*"):
        path.write_bytes(b"")


def edit_config(old, new):
    def edit(run):
        path = run.path / "config.toml"
        path.write_text(path.read_text().replace(old, new))

    return edit


@pytest.mark.parametrize("how", ["resume", "resume --detach"])
@pytest.mark.parametrize(
    ("harm", "options", "code", "message"),
    [
        (lose_checkpoints, "", 2, "are gone"),
        (lose_checkpoints_and_status, "", 2, "are gone"),
        (lose_checkpoints_of_format_1, "", 2, "are gone"),
        (prune, "", 2, "pruned"),
        (damage_all_weights, "", 1, "No checkpoint is whole"),
        (edit_config("Lottery-v0", "Nope-v0"), "", 2, "Nope"),
        (edit_config("latent = 8", "latent = 16"), "", 2, "does not fit"),
        (leave_alone, "--device cuda:9", 2, "cuda:9"),
        (leave_alone, "--set seed=2", 2, "seed cannot change"),
    ],
)
def test_a_refused_resume_changes_nothing(done, how, harm, options, code, message):
    harm(done)
    before = files(done)
    result = invoke(*how.split(), "done", "--steps", 200, *options.split())
    assert (result.exit_code, message in result.stderr) == (code, True), result.stderr
    assert files(done) == before


def test_a_run_that_died_before_its_first_checkpoint_begins_again(_done, runs):
    def copy(event):
        shutil.copytree(event.run.path, runs / "crashed")

    train(callbacks=[At(10, copy)])
    assert Run(runs / "crashed").status().state == "crashed"
    assert_same_run(tdmpc_tui.resume("crashed"), _done)


def test_a_damaged_old_chunk_costs_only_its_rows_and_the_run_says_so(done):
    def rows():
        trainer = Trainer(done.config())
        Saver(done, 2, trainer.agent.replay).load()
        return trainer.agent.replay.export_rows(0, trainer.agent.replay.end)

    whole, lost = rows(), list_checkpoints(done)[0].manifest.replay[1]
    lost.path(done).write_bytes(b"damaged")
    mended, prize = rows(), next(name for name in whole if name.startswith("obs"))
    kept = torch.ones(len(whole[prize]), dtype=torch.bool)
    kept[lost.start : lost.end] = False
    assert torch.equal(mended[prize][kept], whole[prize][kept])
    assert torch.isin(mended[prize], whole[prize][kept]).all()
    # The prize is the same throughout an episode, so no transition may join two prizes.
    joined = mended["age"][1:] > 0
    assert torch.equal(mended[prize][1:][joined], mended[prize][:-1][joined])

    result = invoke("resume", "done", "--steps", 120, "--json")
    assert lost.name in json.loads(result.stdout)["inexact"]
    assert (done.status().state, done.status().env_step) == ("finished", 120)
    assert "not exact" in done.log_path.read_text()


@pytest.mark.parametrize("name", ["manifest.json", "weights", "rows-0", "checkpoints", "status"])
def test_an_error_in_reading_is_not_taken_for_damage(done, monkeypatch, name):
    def failing(real):
        def call(path, *arguments, **options):
            if Path(str(path)).name.startswith(name):
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return real(path, *arguments, **options)

        return call

    before = files(done)
    with monkeypatch.context() as patch, pytest.raises(RunError, match="Input/output error"):
        for owner, function in [(os, "stat"), (os, "scandir"), (Path, "read_bytes")]:
            patch.setattr(owner, function, failing(getattr(owner, function)))
        tdmpc_tui.resume(done, steps=100)
    assert files(done) == before


def test_an_error_in_reading_does_not_cost_the_best_checkpoint(done, monkeypatch):
    read, (*_, oldest) = Path.read_bytes, list_checkpoints(done)

    def failing(path):
        if path.parent.name == oldest.path.name:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", failing)
    assert tdmpc_tui.resume(done, steps=120).status().state == "finished"
    assert oldest.path.exists()


def damaged_lines(run, mentioning=""):
    reader = MetricsReader(run.metrics_path, mentioning=mentioning)
    reader.poll()
    reader.finish()
    return reader.damaged


CONVERSIONS = {
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "bom": lambda content: b"\xef\xbb\xbf" + content,
    "no last newline": bytes.rstrip,
    "compact": lambda content: content.replace(b": ", b":"),
    "blank line": lambda content: content + b"\n",
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_a_converted_log_is_read_and_resumed_as_the_original(done, _done, convert):
    done.metrics_path.write_bytes(convert(done.metrics_path.read_bytes()))
    assert read_metrics(done.metrics_path) == read_metrics(_done.metrics_path)
    assert damaged_lines(done) == []
    shutil.rmtree(list_checkpoints(done)[0].path)
    assert_same_run(tdmpc_tui.resume(done), _done)


def test_a_damaged_last_line_is_named(done, caplog):
    lines = logged(done)
    done.metrics_path.write_bytes(done.metrics_path.read_bytes()[:-100])
    assert damaged_lines(done, "eval/return") == [len(lines)]
    tdmpc_tui.resume(done, steps=100)
    assert f"Line {len(lines)} of metrics.jsonl is damaged" in caplog.text
    assert logged(done)[: len(lines) - 1] == lines[:-1]


def test_a_strangers_module_in_the_working_folder_is_not_imported_by_a_resume(done):
    Path("planted.py").write_text("open('sprung', 'w')")
    edit_config("tests.runs.tasks", "planted")(done)
    for how in ([], ["--detach"]):
        assert "tdmpc trust" in invoke("resume", "done", "--steps", 100, *how).stderr
    assert not Path("sprung").exists()
