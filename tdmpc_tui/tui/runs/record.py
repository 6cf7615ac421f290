"""The config and curves of a run that is being looked at."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...errors import InputError
from ...runs.folder import CONFIG, Run
from ...runs.metrics import Curve, MetricsReader
from .watcher import Stamp, stamp

if TYPE_CHECKING:
    from ...config.schema import Config

_MAX_POINTS = 20_000
_SLICE_BYTES = 32_000  # a few milliseconds' work, so that keys never wait for a long file


class Record:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.config: Config | None = None
        self.config_error = ""
        self._config_stamp: Stamp | bool = False
        self._metrics_stamp: Stamp | bool = False  # as of when all of it had been read
        self._metrics = MetricsReader(run.metrics_path, _MAX_POINTS)

    @property
    def curves(self) -> dict[str, Curve]:
        return self._metrics.curves

    @property
    def share_read(self) -> float:
        return self._metrics.share_read

    @property
    def revision(self) -> object:
        return self, self._metrics.revision, self._config_stamp

    def is_current(self) -> bool:
        stamps = stamp(self.run.path / CONFIG), stamp(self.run.metrics_path)
        return stamps == (self._config_stamp, self._metrics_stamp)

    def read_config(self) -> None:
        if (current := stamp(self.run.path / CONFIG)) != self._config_stamp:
            self._config_stamp = current
            try:
                self.config, self.config_error = self.run.config(), ""
            except InputError as error:
                self.config, self.config_error = None, str(error)

    def read_on(self) -> bool:
        """Read a little more, and say whether more remains."""
        before = stamp(self.run.metrics_path)
        self._metrics.poll(_SLICE_BYTES)
        self._metrics_stamp = before if self.share_read == 1 else False
        return self.share_read < 1
