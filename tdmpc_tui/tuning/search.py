"""The search: keep the scheduler supplied with trials' runs, and score those runs as they go."""

import time
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..config.sweeps import Point
from ..errors import RunError
from ..runs.control import request_stop, wait_until_stopped
from ..runs.finding import runs_under
from ..runs.folder import Run
from ..runs.queue import recover_queue
from ..runs.scheduler import Scheduler
from ..runs.status import Status
from ..runs.sweep import plan_runs, prepare
from .plan import Plan
from .sampler import Sampler
from .study import Study, Trial, load_study, save_study

_POLL_SECONDS, _RECOVERY_SECONDS, _STOP_SECONDS = 0.1, 10, 60
_POLLS_TO_REQUEUE = 30
_MAX_CRASHES = 3  # of one run, before its trial counts as failed
_MAX_FAILURES = 5  # trials in a row, before the fault is taken to lie outside their settings


@dataclass
class _Job:
    """A run that was handed to the scheduler, and still takes up a place there."""

    trial: Trial
    name: str
    run: Run
    metrics_bytes: int = -1  # when its evaluations were last read
    polls_stopped: int = 0


def check_search(plan: Plan, folder: Path, scheduler: Scheduler) -> None:
    """Refuse a search that cannot run here or in this folder. It makes nothing."""
    configs = [plan.config(task, {}) for task in plan.tasks]
    scheduler.check(configs)
    scheduler.require_available()
    plan_runs([Point(config, "trial") for config in configs], folder)
    load_study(plan, folder)


class Search:
    def __init__(self, plan: Plan, study: Study, folder: Path, scheduler: Scheduler) -> None:
        self._plan, self._study, self._folder, self._scheduler = plan, study, folder, scheduler
        self._sampler, self._runs = Sampler(plan), plan.runs()
        self._capacity = scheduler.capacity(plan.config(plan.tasks[0], {}))
        self._jobs: list[_Job] = []
        self._crashes: Counter[Run] = Counter()
        self.exhausted = False  # no untried, valid settings are left

    def run(self) -> Generator[Trial, None, None]:
        """Yield each trial as it ends. However this is left, the runs in progress are stopped."""
        failures, checked = 0, time.monotonic()
        self._stop_leftovers()
        try:
            while True:
                for trial in self._collect():
                    yield trial
                    failures = failures + 1 if trial.state == "failed" else 0
                    if failures == _MAX_FAILURES:
                        raise RunError(f"{failures} trials failed in a row. {trial.error}")
                self._fill()
                if not self._jobs:
                    return
                if time.monotonic() > checked + _RECOVERY_SECONDS:
                    recover_queue(
                        [job.run for job in self._jobs if job.run.status().state == "queued"]
                    )
                    checked = time.monotonic()
                time.sleep(_POLL_SECONDS)
        finally:
            stopping = [job.run for job in self._jobs if request_stop(job.run)]
            wait_until_stopped(stopping, _STOP_SECONDS)

    def _stop_leftovers(self) -> None:
        """Stop the runs that a kill left going just after their trial had ended."""
        ended = {_group(trial) for trial in self._study.trials if trial.state != "running"}
        for run in runs_under(self._folder):
            if run.status().is_active and run.config().group in ended:
                request_stop(run)

    def _fill(self) -> None:
        """Give each free place to the oldest trial's next run. Folders are made only now."""
        due, waiting = [], self._waiting()
        while len(self._jobs) < self._capacity and (found := next(waiting, None)):
            trial, name = found
            task, seed = self._runs[name]
            config = self._plan.config(task, trial.settings)
            config = config.model_copy(update={"seed": seed, "group": _group(trial)})
            members = plan_runs([Point(config, f"trial-{trial.number:03}")], self._folder)
            self._jobs.append(job := _Job(trial, name, members[0].run))
            # After a kill, it may have got far enough with nobody watching.
            if members[0].action == "start" or not self._score(job, ended=False):
                due += prepare(members)
        self._scheduler.submit(due)

    def _waiting(self) -> Iterator[tuple[Trial, str]]:
        """Yield the runs that open trials still need, and then those of new trials."""
        trials = self._study.trials
        busy = {(job.trial.number, job.name) for job in self._jobs}
        for trial in self._open_trials():
            for name in self._runs:
                if (trial.number, name) not in busy and not _is_final(trial, name):
                    yield trial, name
        while len(trials) < self._plan.trials and not self.exhausted:
            if (settings := self._sampler.propose(trials)) is None:
                self.exhausted = True
                return
            trials.append(trial := Trial(number=len(trials) + 1, settings=settings))
            self._save()  # before it has a run, so that no kill can leave a run without its trial
            yield from ((trial, name) for name in self._runs)

    def _collect(self) -> list[Trial]:
        """Take in what the runs have logged, and return the trials that this ends."""
        before = {trial.number: trial.model_copy(deep=True) for trial in self._open_trials()}
        self._jobs = [job for job in self._jobs if self._poll(job)]
        changed = [t for t in self._study.trials if before.get(t.number, t) != t]
        for trial in self._open_trials():
            self._update_state(trial, has_new_results=trial in changed)
        ended = [t for t in self._study.trials if t.number in before and t.state != "running"]
        if changed or ended:
            self._save()
        for job in self._jobs:
            if job.trial.state != "running" or _is_final(job.trial, job.name):
                request_stop(job.run)
        return ended

    def _poll(self, job: _Job) -> bool:
        """Bring a run's result up to date, and say whether it still takes up its place."""
        status, trial = job.run.status(), job.trial
        if trial.state != "running" or self._score(job, ended=status.state == "finished"):
            return status.is_active
        job.polls_stopped = job.polls_stopped + 1 if status.may_be_requeued else 0
        if status.is_active or 0 < job.polls_stopped < _POLLS_TO_REQUEUE:
            return True
        if status.state == "stopped":
            cause = status.error or "The same command goes on."
            raise RunError(f"{job.run.name} was stopped, so the search stops too. {cause}")
        self._crashes[job.run] += 1
        if status.state != "crashed" or self._crashes[job.run] == _MAX_CRASHES:
            trial.state, trial.error = "failed", f"{job.run.name}: {_cause(status)}"
        return False

    def _score(self, job: _Job, ended: bool) -> bool:
        """Record the run's result so far, and say whether it is final."""
        path, objective = job.run.metrics_path, self._plan.objective
        size = path.stat().st_size if path.exists() else 0
        if not _is_final(job.trial, job.name) and (ended or size != job.metrics_bytes):
            job.metrics_bytes, goal = size, self._runs[job.name][0].goal
            if result := objective.result(objective.evaluations(job.run), goal, ended):
                job.trial.results[job.name] = result
        return _is_final(job.trial, job.name)

    def _update_state(self, trial: Trial, has_new_results: bool) -> None:
        objective = self._plan.objective
        if all(_is_final(trial, name) for name in self._runs):
            trial.state, trial.value = "complete", objective.value(trial.cost)
        elif self._plan.prune and has_new_results:
            complete = [other.results for other in self._study.ranking()]
            if objective.should_prune(trial.results, complete):
                trial.state = "pruned"

    def _open_trials(self) -> list[Trial]:
        return [trial for trial in self._study.trials if trial.state == "running"]

    def _save(self) -> None:
        save_study(self._study, self._plan, self._folder)


def _group(trial: Trial) -> str:
    return f"trial {trial.number}"


def _is_final(trial: Trial, name: str) -> bool:
    return name in trial.results and trial.results[name].final


def _cause(status: Status) -> str:
    if status.state == "crashed":
        return f"It died {_MAX_CRASHES} times. See its output.log."
    return status.error or "It logged no score after step 0."
