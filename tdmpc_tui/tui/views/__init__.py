"""What can fill the space under the table."""

from .compare import CompareView
from .metrics import MetricsView
from .overview import Overview
from .pages import ConfigView, LogView, NoticesView
from .rollout import RolloutView
from .system import SystemView

VIEWS = (
    *(Overview, MetricsView, CompareView, RolloutView),
    *(ConfigView, LogView, SystemView, NoticesView),
)
