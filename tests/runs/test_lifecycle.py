"""Whatever is done to runs, in whatever order, no finished run loses its data."""

import contextlib
import itertools
import os
import shutil
import signal
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import tdmpc_tui
from tdmpc_tui import InputError
from tdmpc_tui.runs import control
from tdmpc_tui.runs.checkpoints import WEIGHTS, list_checkpoints
from tdmpc_tui.runs.finding import runs_under
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.runs.resuming import resume_point

from ..support import files
from .tasks import At, sweep, train

NO_UPDATES = {"agent.seed_steps": 1000, "eval.every": 0, "eval.episodes": 1}
seeds, budgets = st.sampled_from([1, 2]), st.sampled_from([20, 40, 60])


@dataclass
class Result:
    env_step: int
    log: bytes
    weights: bytes
    pruned: bool = False


class Workbench(RuleBasedStateMachine):
    """Commands are aimed at the folders of two seeds, whatever those hold at the time."""

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir="."), "runs").absolute()
        self.results = {}  # what each folder's run held when it last finished
        self.names = (self.root / f"moved-{number}" for number in itertools.count())

    def folder(self, seed):
        return self.root / f"tiny-Lottery-v0-s{seed}"

    @contextlib.contextmanager
    def maybe_refused(self):
        before = files(self.root)
        try:
            yield
        except InputError:
            assert files(self.root) == before

    def go(self, seed, steps, *callbacks):
        options = {"seed": seed, "steps": steps, "run_dir": self.folder(seed)}
        return train(overrides=NO_UPDATES, resume_if_exists=True, callbacks=callbacks, **options)

    @initialize(seed=seeds)
    def begin(self, seed):
        self.go(seed, 20)

    @rule(seed=seeds, steps=budgets)
    def train(self, seed, steps):
        with self.maybe_refused():
            assert self.go(seed, steps).status().state == "finished"

    @rule(seed=seeds, steps=budgets)
    def extend(self, seed, steps):
        with self.maybe_refused():
            assert tdmpc_tui.resume(self.folder(seed), steps=steps).status().env_step == steps

    @rule(seed=seeds, steps=budgets)
    def stop(self, seed, steps):
        with self.maybe_refused(), contextlib.suppress(KeyboardInterrupt):
            self.go(seed, steps, At(0, lambda _: signal.raise_signal(signal.SIGINT)))

    @rule(seed=seeds, steps=budgets, syncs=st.integers(0, 14))
    def kill(self, seed, steps, syncs):
        """A real process is killed, just before one of its writes reaches the disk."""
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if not child:
            try:
                count = itertools.count()
                os.fsync = lambda _: next(count) < syncs or os.kill(os.getpid(), signal.SIGKILL)
                self.go(seed, steps)
            finally:
                os._exit(0)
        os.waitpid(child, 0)

    @rule(seed=seeds)
    def prune(self, seed):
        with self.maybe_refused():
            control.prune(Run(self.folder(seed)))
            self.results[self.folder(seed)].pruned = True

    @rule(seed=seeds)
    def move(self, seed):
        if self.folder(seed).exists():
            moved = self.folder(seed).rename(next(self.names))
            if self.folder(seed) in self.results:
                self.results[moved] = self.results.pop(self.folder(seed))

    @rule(seed=seeds, deletes=st.booleans())
    def take_the_name_of_a_live_run(self, seed, deletes):
        def supplant(event):
            if deletes:
                shutil.rmtree(self.folder(seed))
                self.results.pop(self.folder(seed), None)
            self.move(seed)
            self.go(seed, 20)
            self.finished_runs_keep_their_data()

        with self.maybe_refused():
            try:
                self.go(seed, 80, At(0, supplant))
            except tdmpc_tui.RunError as error:
                assert deletes and "was deleted" in str(error)

    @rule(seed=seeds)
    def delete(self, seed):
        with self.maybe_refused():
            control.delete(Run(self.folder(seed)))
            self.results.pop(self.folder(seed), None)

    @rule(steps=budgets)
    def sweep(self, steps):
        with self.maybe_refused():
            members = sweep(self.root, [1, 2], steps, NO_UPDATES)
            assert [member.run.path for member in members] == [self.folder(1), self.folder(2)]

    @invariant()
    def finished_runs_keep_their_data(self):
        for path, result in self.results.items():
            run = Run(path)
            latest = list_checkpoints(run)[0]
            assert run.metrics_path.read_bytes().startswith(result.log)
            assert latest.env_step > result.env_step or latest.read(WEIGHTS) == result.weights
            if not result.pruned:
                point = resume_point(run, keep=2)
                assert (point.checkpoint, point.lost) == (latest, {})
        for run in runs_under(self.root):
            if (status := run.status()).state == "finished":
                latest, log = list_checkpoints(run)[0], run.metrics_path.read_bytes()
                assert latest.env_step == status.env_step == status.steps
                pruned = run.path in self.results and self.results[run.path].pruned
                self.results[run.path] = Result(latest.env_step, log, latest.read(WEIGHTS), pruned)


@pytest.mark.slow
def test_no_order_of_commands_loses_a_finished_runs_data():
    quick = settings(
        max_examples=8,
        stateful_step_count=12,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Workbench, settings=quick)
