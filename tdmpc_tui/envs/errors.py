"""The two ways in which a task can fail while it runs."""

from ..errors import RunError


class SimulationError(RuntimeError):
    """The simulation became unstable, which loses the current episode. A reset may well work."""


class TaskError(RunError):
    """The task has a fault that no reset will mend. Its own exception, if any, is the cause."""


class ObservationError(ValueError):
    """An observation does not fit the space that its task declares."""
