"""The benchmarks' bookkeeping and the race's protocol. Nothing here is timed."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import entrants, ledger, race
from tdmpc_tui.envs import gl

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "RESULTS", tmp_path / "results")


def test_the_entry_point_passes_options_on_and_the_benchmarks_load():
    command = [sys.executable, "-m", "benchmarks", "race", "--help"]
    assert "--entrants" in subprocess.check_output(command, cwd=ROOT, text=True)
    for name in ("decisions", "exploration", "kills", "large", "overhead", "release", "trials"):
        assert __import__(f"benchmarks.{name}", fromlist=["ledger"]).ledger is ledger


def test_a_row_is_reused_only_until_the_code_changes(monkeypatch):
    measured = []

    def complete(commit, code):
        monkeypatch.setattr(ledger, "stamp", lambda: {"commit": commit, "code": code})
        ledger.complete("x", [{"seed": 1}], lambda *_: measured.append(commit) or [{"score": 7}])

    complete("aaa", "first")
    complete("bbb", "first")
    complete("ccc", "second")
    assert measured == ["aaa", "ccc"]
    assert ledger.read("x") == [{"seed": "1", "score": "7", "commit": "ccc", "code": "second"}]
    assert [row["commit"] for row in ledger.read("superseded/x")] == ["aaa"]


def test_a_peers_rows_outlive_a_change_to_ours():
    for entrant, code in [("peer", "p"), ("ours", "first"), ("ours", "second")]:
        ledger.append("race", [{"entrant": entrant, "code": code}], within=["entrant"])
    assert [row["code"] for row in ledger.read("race")] == ["p", "second"]


@pytest.mark.parametrize(
    ("name", "matters"),
    [
        ("agents/tdmpc/losses.py", True),
        ("presets/default.toml", True),
        ("tdmpc_tui/training/loop.py", True),
        ("tdmpc_tui/tui/app.py", False),
    ],
)
def test_the_digest_follows_whatever_can_change_a_run(name, matters, tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "ROOT", tmp_path)
    (file := tmp_path / name).parent.mkdir(parents=True)
    digests = set()
    for text in ("x = 1", "x = 2"):
        file.write_text(text)
        digests.add(ledger.algorithm.__wrapped__())
    assert (len(digests) == 2) == matters


@pytest.mark.parametrize(("limit", "step", "censored"), [(100, 4000, 0), (2.5, 3000, 1)])
def test_only_training_is_on_the_clock(limit, step, censored, monkeypatch):
    class Steady:
        clock = step = 0

        def train_until(self, env_step):
            self.clock, self.step = self.clock + 1, env_step
            return env_step

        def evaluate(self, needed):
            self.clock += 50
            return self.step / 5

    entrant = Steady()
    monkeypatch.setattr(entrants, "cpu_seconds", lambda: entrant.clock)
    found = entrants.time_to_target(entrant, limit)
    assert (found["env_step"], found["seconds"], found["censored"]) == (step, step / 1000, censored)


def test_evaluations_are_at_most_a_thousand_steps_or_five_percent_apart():
    steps = [0, *itertools.islice(entrants.evaluation_steps(), 150)]
    assert all(0 < b - a <= max(1000, a / 20) for a, b in itertools.pairwise(steps))


def test_a_peers_evaluation_repeats_and_gives_up_only_when_it_must(monkeypatch):
    gl.defer()
    with gl.silence_absl():
        from benchmarks.entrants import suite
    monkeypatch.setattr(suite, "EPISODES", 2)
    heat = entrants.Heat("peer", "cartpole-balance", ("cartpole", "balance"), 8, 1, 0, "", {})
    evaluation = suite.Evaluation(heat)

    def idle(obs):
        return np.zeros((len(obs), 1))

    whole = evaluation(idle, needed=0)
    assert evaluation(idle, needed=whole) == whole
    assert evaluation(idle, needed=999) < whole < 999


def test_a_censored_median_is_shown_as_a_bound():
    def heats(entrant, task, *seconds):
        row = {"entrant": entrant, "task": task, "startup_seconds": 1, "compile_seconds": 2}
        return [row | {"seconds": str(x), "censored": str(int(x >= 100))} for x in seconds]

    rows = heats("tdmpc", "a", 4, 5, 100) + heats("peer", "a", 9, 10, 100)
    rows += heats("tdmpc", "b", 2, 2, 2) + heats("peer", "b", 50, 100, 100)
    assert race.summary(rows)[-1] == (
        "Against peer: >10.00x as a geometric mean (a 2.00x, b >50.00x)"
    )
