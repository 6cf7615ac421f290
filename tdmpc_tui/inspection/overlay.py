"""A video's frames, with an episode's plots beside the scene and a cursor that follows it."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from ..formatting import printable
from .figure import draw_over_time, styled
from .hindsight import Hindsight
from .panels import YELLOW, rows_for, source_colour
from .readings import Reading

_PLOTS_SHARE = 0.5  # of the width
_MOST_ROWS = 5
_LEAST_INCHES = 6.0, 6.8  # of the plots, which sets the size of their text
_LINES = 30  # of the caption's text would fill the height


def scene_size(width: int, height: int) -> tuple[int, int]:
    """Return the size of the task's own picture. Any narrower than 4:3, it would lose its sides."""
    left = width - round(width * _PLOTS_SHARE)
    return left, min(height, left * 3 // 4)


class Overlay:
    """The plots are drawn once. Each frame adds only its scene, caption and cursor."""

    def __init__(self, episode: Hindsight, width: int, height: int) -> None:
        self._episode, self._left = episode, scene_size(width, height)[0]
        self._background = Image.new("RGB", (width, height))
        self._line = height / _LINES
        self._font = ImageFont.load_default(self._line)
        rows, size = rows_for(episode)[:_MOST_ROWS], np.array([width - self._left, height])
        dpi = float((size / _LEAST_INCHES).min())
        with styled():
            figure = Figure(tuple(size / dpi), dpi, layout="constrained")
            self._column = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
            draw_over_time(list(self._column), rows, episode)
            (canvas := FigureCanvasAgg(figure)).draw()
        plots = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        self._background.paste(plots.resize((width - self._left, height)), (self._left, 0))

    def frame(self, scene: Image.Image, env_step: int) -> np.ndarray:
        """`scene` shows what the decision that was made before `env_step` led to."""
        episode, image = self._episode, self._background.copy()
        t = max(0, int(np.searchsorted(episode.steps, env_step)) - 1)
        image.paste(scene, (0, (image.height - scene.height) // 2))
        draw, reading = ImageDraw.Draw(image), episode.readings[t]
        for axes in self._column:
            x = self._left + axes.transData.transform((reading.env_step, 0))[0]
            top, bottom = image.height - axes.bbox.y1, image.height - axes.bbox.y0
            draw.line([(x, top), (x, bottom)], YELLOW, max(1, image.height // 360))
        if reading.source:
            label = f"{reading.source} {reading.move}".strip()
            self._label(draw, label, 0.5, 0.5, source_colour(episode, reading.source))
        for line, text in enumerate(_figures(reading)):
            self._label(draw, text, 0.5, 2.1 + 1.5 * line)
        if np.ndim(reading.imagined) == 3:
            self._inset(image, episode.readings[min(t + 1, len(episode.readings) - 1)])
        return np.asarray(image)

    def _inset(self, image: Image.Image, reading: Reading) -> None:
        side = min(self._left // 2, image.height // 4)
        pictures = {"seen": reading.real, f"imagined +{reading.depth}": reading.imagined}
        for left, (name, pixels) in zip(
            (self._left // 2 - side, self._left // 2), pictures.items(), strict=True
        ):
            picture = Image.fromarray(np.asarray(pixels))
            image.paste(
                picture.resize((side, side), Image.Resampling.NEAREST), (left, image.height - side)
            )
            self._label(ImageDraw.Draw(image), name, left / self._line + 0.3, _LINES - 1.3)

    def _label(
        self, draw: ImageDraw.ImageDraw, text: str, x: float, y: float, colour: str = "black"
    ) -> None:
        """`x` and `y` are in heights of a line."""
        place, text, margin = (x * self._line, y * self._line), printable(text), self._line / 4
        right = place[0] + draw.textlength(text, self._font)
        draw.rectangle(
            (place[0] - margin, place[1] - margin / 2, right + margin, place[1] + 5 * margin),
            colour,
        )
        draw.text(place, text, "white", self._font)


def _figures(reading: Reading) -> list[str]:
    values = {f"Q {name}": value for name, value in reading.q.items()}
    if not values and reading.value is not None:
        values = {"value": reading.value * reading.sign}
    return [f"{name} {value:.4g}" for name, value in values.items()]
