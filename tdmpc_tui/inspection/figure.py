"""One figure for an episode."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from ..analysis.style import RC
from .hindsight import Hindsight
from .panels import Row, rows_for
from .readings import Reading

_WIDTH, _ROW_INCHES, _FILM_INCHES = 10.0, 1.6, 2.9
_FILM_FRAMES = 8


@contextlib.contextmanager
def styled() -> Iterator[None]:
    ours: dict[Any, Any] = RC | {"font.size": 9, "lines.linewidth": 1.1, "axes.axisbelow": True}
    with matplotlib.rc_context(ours), warnings.catch_warnings(action="ignore"):
        yield


def draw_figure(episode: Hindsight, title: str, kind: str) -> bytes:
    """Return the contents of a file of that `kind`: png, pdf or svg."""
    rows, has_film = rows_for(episode), np.ndim(episode.readings[0].imagined) == 3
    heights = [_FILM_INCHES] * has_film + [_ROW_INCHES * len(rows) + 0.3]
    with styled():
        figure = Figure((_WIDTH, sum(heights) + 0.3), layout="constrained")
        figure.suptitle(title)
        parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        if has_film:
            _draw_film(parts[0], episode.readings)
        grid = parts[-1].subplots(len(rows), 2, width_ratios=(3, 1), squeeze=False)
        draw_over_time(grid[:, 0], rows, episode)
        for axes, row in zip(grid[:, 1], rows, strict=True):
            if row.beside:
                row.beside(axes, episode)
            else:
                axes.set_axis_off()
        figure.savefig(file := io.BytesIO(), format=kind, dpi=150)
    return file.getvalue()


def draw_over_time(column: Sequence[Axes], rows: Sequence[Row], episode: Hindsight) -> None:
    """Draw the rows above one another, on one axis of time."""
    spec = episode.probe.model.spec
    for axes, row in zip(column, rows, strict=True):
        row.over_time(axes, episode)
        axes.set_xlim(-spec.action_repeat / 2, episode.steps[-1] + spec.action_repeat / 2)
        axes.locator_params("x", integer=True)
    column[-1].set_xlabel("moves" if spec.two_players else "env steps")


def _draw_film(figure: SubFigure, readings: Sequence[Reading]) -> None:
    """Real frames above imagined ones, from the stretch in which the picture changes most."""
    looks = [t for t, reading in enumerate(readings) if reading.depth == 0]
    stretches = [readings[a:b] for a, b in zip(looks, [*looks[1:], None], strict=True)]
    stretch = max(
        stretches, key=lambda x: np.abs(np.subtract(x[-1].real, x[0].real, dtype=int)).sum()
    )
    picked = np.unique(np.linspace(0, len(stretch) - 1, _FILM_FRAMES).round().astype(int))
    grid = figure.subplots(2, len(picked), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for (above, below), reading in zip(grid.T, (stretch[t] for t in picked), strict=True):
        above.imshow(reading.real, interpolation="nearest")
        below.imshow(reading.imagined, interpolation="nearest")
        above.set_title(
            f"{reading.depth} ahead" if reading.depth else f"seen at {reading.env_step}"
        )
    grid[0, 0].set_ylabel("real", weight="bold")
    grid[1, 0].set_ylabel("imagined", weight="bold")
