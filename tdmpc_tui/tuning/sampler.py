"""Proposing the next trial's settings, with Optuna's TPE.

Optuna's study is rebuilt from our own record for each proposal. So a search that was killed, or
whose ranges were edited, needs no repair.
"""

import logging
from collections.abc import Iterator, Sequence

import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from ..config.tables import Table
from ..errors import InputError
from .plan import Plan
from .study import Trial

log = logging.getLogger(__name__)

_RANDOM_TRIALS = 10
_TPE_DRAWS, _RANDOM_DRAWS = 5, 1000


class Sampler:
    def __init__(self, plan: Plan) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._plan, self._defaults = plan, plan.defaults()
        self._distributions = {key: one.distribution() for key, one in plan.space.items()}
        self._invalid: list[Table] = []
        self._reasons: set[str] = set()

    def propose(self, trials: Sequence[Trial]) -> Table | None:
        """Return valid settings that no trial has had, or None if there seem to be none left."""
        tried = [self._defaults | trial.settings for trial in trials]
        for settings in self._candidates(trials):
            if self._defaults | settings in tried or settings in self._invalid:
                continue
            try:
                self._plan.check(settings)
            except InputError as error:
                self._invalid.append(settings)
                if str(error) not in self._reasons:
                    log.warning("Skipped a combination that is invalid. %s", error)
                self._reasons.add(str(error))
            else:
                return settings
        return None

    def _candidates(self, trials: Sequence[Trial]) -> Iterator[Table]:
        yield from self._plan.starts
        seed = len(trials)
        study = optuna.create_study(
            sampler=TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True)
        )
        study.add_trials(frozen for trial in trials if (frozen := self._frozen(trial)))
        for draw in range(_TPE_DRAWS + _RANDOM_DRAWS):
            if draw == _TPE_DRAWS:  # it keeps to settings that are tried or invalid
                study = optuna.create_study(sampler=RandomSampler(seed))
            params = study.ask(self._distributions).params
            yield {key: one.to_setting(params[key]) for key, one in self._plan.space.items()}

    def _frozen(self, trial: Trial) -> FrozenTrial | None:
        """Return the trial as Optuna knows it, unless it is no point of the present space."""
        settings = self._defaults | trial.settings
        params = {key: one.to_param(settings.get(key)) for key, one in self._plan.space.items()}
        if None in params.values():
            return None
        # TPE ranks pruned trials below complete ones, by how far they got, and those with no
        # values last. It would ignore a failed one, and so go on trying what diverges.
        state, value, progress = TrialState.PRUNED, None, {}
        if trial.state == "complete":
            state, value = TrialState.COMPLETE, trial.cost
        elif trial.state == "running":
            state = TrialState.RUNNING
        elif trial.state == "pruned":
            progress = {len(trial.results): trial.cost}
        return create_trial(
            state=state,
            value=value,
            intermediate_values=progress,
            params=params,
            distributions=self._distributions,
        )
