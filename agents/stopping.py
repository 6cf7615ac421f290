"""How a search or an update that takes minutes learns that its run has to stop."""

from collections.abc import Callable
from contextvars import ContextVar

# Whether a request to stop has waited too long. The training loop sets it.
overdue: ContextVar[Callable[[], bool]] = ContextVar("overdue", default=lambda: False)
