"""How the user wants a report's figures and LaTeX table to look."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..formatting import printable

RC: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "tdmpc",
    "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.titlesize": "medium",
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")


@dataclass(frozen=True)
class Style:
    labels: Mapping[str, str] = field(default_factory=dict)  # by method, task or axis label
    size: tuple[float, float] | None = None  # of each figure, in inches
    font_size: float = 9.0
    columns: int = 4
    title: str = ""

    def label(self, text: str) -> str:
        return printable(self.labels.get(text, text))
