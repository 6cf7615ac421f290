"""How the user wants a report's figures and LaTeX table to look."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..formatting import printable


@dataclass(frozen=True)
class Style:
    labels: Mapping[str, str] = field(default_factory=dict)  # by method, task or axis label
    size: tuple[float, float] | None = None  # of each figure, in inches
    font_size: float = 9.0
    columns: int = 4
    title: str = ""

    def label(self, text: str) -> str:
        return printable(self.labels.get(text, text))
