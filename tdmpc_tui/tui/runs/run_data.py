"""The config and curves of a run that is being looked at."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...errors import InputError
from ...runs.evaluations import SavedEvaluation, evaluations_path, read_evaluations
from ...runs.folder import CONFIG, Run
from ...runs.metrics import Curve, MetricsReader
from .stamps import Stamp, stamp

if TYPE_CHECKING:
    from ...analysis.grouping import Experiment
    from ...config.schema import Config

_MAX_POINTS = 20_000
_SLICE_BYTES = 32_000  # a few milliseconds' work, so that keys never wait for a long file


class RunData:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.experiment: Experiment | None = None
        self.evaluations: list[SavedEvaluation] = []
        self.config_error = ""
        self._config_stamps: object = None
        self._metrics_stamp: Stamp | bool = False  # as of when all of it had been read
        self._metrics = MetricsReader(run.metrics_path, _MAX_POINTS)

    @property
    def config(self) -> Config | None:
        return self.experiment.config if self.experiment else None

    @property
    def curves(self) -> dict[str, Curve]:
        return self._metrics.curves

    @property
    def share_read(self) -> float:
        return self._metrics.share_read

    @property
    def revision(self) -> object:
        return self, self._metrics.revision, self._config_stamps

    def is_current(self) -> bool:
        stamps = self._stamps(), stamp(self.run.metrics_path)
        return stamps == (self._config_stamps, self._metrics_stamp)

    def read_config(self) -> None:
        """Read the config and the saved evaluations, if either has changed."""
        from ...analysis.grouping import Experiment  # the first paint skips the config schema

        if (current := self._stamps()) != self._config_stamps:
            self._config_stamps, self.evaluations = current, read_evaluations(self.run)
            try:
                self.experiment, self.config_error = Experiment(self.run.config()), ""
            except InputError as error:
                self.experiment, self.config_error = None, str(error)

    def read_more(self) -> bool:
        """Read a little more, and say whether more remains."""
        before = stamp(self.run.metrics_path)
        self._metrics.poll(_SLICE_BYTES)
        self._metrics_stamp = before if self.share_read == 1 else False
        return self.share_read < 1

    def _stamps(self) -> tuple[Stamp, Stamp]:
        return stamp(self.run.path / CONFIG), stamp(evaluations_path(self.run))
