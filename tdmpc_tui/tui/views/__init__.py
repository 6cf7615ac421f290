"""What can fill the space under the table."""

from .compare import CompareView
from .config import ConfigView
from .log import LogView
from .metrics import MetricsView
from .notices import NoticesView
from .overview import Overview
from .rollout import RolloutView
from .system import SystemView

VIEWS = (
    *(Overview, MetricsView, CompareView, RolloutView),
    *(ConfigView, LogView, SystemView, NoticesView),
)
