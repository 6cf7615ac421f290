"""What Watch draws: the picture, and beside it the agent's predictions and its next action."""

import base64

import numpy as np
from rich.text import Text
from textual.strip import Strip

from ...formatting import printable
from ..lines import Lines
from ..plots.chart import Chart, Line, PlotOptions
from ..plots.drawing import Drawing
from ..text import counted, format_number, plain
from ..theme import MUTED, SERIES_COLOURS
from .decision import Reading, action_lines, history_chart, plan_chart
from .picture import picture
from .player import Frame

_MIN_PLOT_WIDTH, _MIN_ACTIONS_WIDTH = 28, 22  # cells across
_MIN_WIDTH_FOR_PLOTS = 76
_PICTURE_SHARE, _SHARE_ALONE = 0.4, 0.75  # of the width, with plots and without
_MAX_ROWS = 45
_MIN_PLOT_ROWS = 8  # of a plot under the actions
_MAX_ACTUATORS = 3  # whose past is plotted
_DECISIONS_KEPT = 2000  # for the plots


class FrameDisplay(Lines):
    def __init__(self) -> None:
        super().__init__()
        self.sources: tuple[str, ...] = ()
        self.has_goals = False  # then there is no reward, and a return is 1 for a success
        self.is_game = False
        self._frame: Frame | None = None
        self._message = Text()
        self._past: list[Reading] = []  # of this episode
        self._earned = 0.0  # over the whole episode, which may be longer than `_past`

    def show_message(self, message: str, colour: str = MUTED) -> None:
        self._frame, self._message = None, Text(printable(message), colour)
        self.redraw()

    def show_frame(self, frame: Frame) -> None:
        if frame["env_step"]:
            self._past = [*self._past, *frame["done"]][-_DECISIONS_KEPT:]
            self._earned += sum(reading["reward"] for reading in frame["done"])
        else:
            self._past, self._earned = [], 0.0
        self._frame = frame
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text] | list[Strip]:
        if self._frame is None:
            wrapped = self._message.wrap(self.app.console, width, justify="center")
            return [*[Text()] * ((height - len(wrapped)) // 2), *wrapped]
        frame, rows = self._frame, height - 1
        readings = [*self._past, *filter(None, [frame["next"]])]
        has_charts = not self.has_goals and width >= _MIN_WIDTH_FOR_PLOTS
        charts = self._charts(readings) if has_charts else []
        has_actions = width >= 2 * _MIN_ACTIONS_WIDTH
        left = width
        if charts:
            left = min(width - _MIN_PLOT_WIDTH - _MIN_ACTIONS_WIDTH, round(width * _PICTURE_SHARE))
        elif has_actions:
            left = min(width - _MIN_ACTIONS_WIDTH, round(width * _SHARE_ALONE))
        columns = [self._pictures(frame, left, rows)]
        rest = width - columns[0][0].cell_length - 1
        if charts:
            wide = min(rest - _MIN_ACTIONS_WIDTH, round(rest * 0.6))
            columns.append(_stacked(charts, wide, rows))
            rest -= wide
        if has_actions and readings:
            columns.append(self._decision(readings, rest, rows))
        columns.insert(1, [Strip.blank(1)] * rows)
        body = [Strip.join(line) for line in zip(*(_filled(x, rows) for x in columns), strict=True)]
        return [self.fitted(self._status_line(frame), width), *body]

    def _status_line(self, frame: Frame) -> Text:
        returns = frame["returns"]
        facts = {
            "checkpoint": f"{frame['checkpoint']:,}",
            "episode": f"{frame['episode'] + 1}",
            "step": f"{frame['env_step']:<5,}",
        }
        if self.has_goals:
            facts["reached"] = f"{sum(returns):.0f} of {counted(len(returns), 'goal')}"
        else:
            facts["earned"] = f"{format_number(self._earned):5}"
            facts["last return"] = format_number(returns[-1] if returns else None)
        return Text("  ").join(Text.assemble((f"{k} ", MUTED), x) for k, x in facts.items())

    def _pictures(self, frame: Frame, width: int, height: int) -> list[Strip]:
        """The scene, and beside it what the model imagines, at one height."""
        images = list(filter(None, (frame["scene"], frame["imagined"])))
        aspects = [2 * x["size"][0] / x["size"][1] for x in images]  # a cell is 1 by 2
        names = ["now", "goal"] if self.has_goals else []
        names += [f"imagined, {frame['next']['depth']} ahead"] if frame["imagined"] else []
        rows = max(1, min(height - self.has_goals, _MAX_ROWS, int(width / sum(aspects))))
        drawn = [
            picture(
                base64.b64decode(image["rgb"]),
                tuple(image["size"]),
                max(1, int(rows * aspect)),
                rows,
                colour=not self.app.no_color,
            )
            for image, aspect in zip(images, aspects, strict=True)
        ]
        strips = [Strip.join(line) for line in zip(*drawn, strict=True)]
        across = strips[0].cell_length
        caption = Text("".join(name.center(across // len(names)) for name in names), MUTED)
        return [*strips, self.fitted(caption, across)]

    def _charts(self, readings: list[Reading]) -> list[Chart]:
        rewards = _lines(self._past, {"real": "reward", "predicted": "predicted_reward"})
        offers = [x | x["q"] for x in readings]
        names = {name: name for name in readings[-1]["q"]} if readings else {}
        values = _lines(offers, names or {"": "value"}, self.sources)
        limits = (-1, 1) if self.is_game else None
        charts = [Chart("Reward", rewards, limits=limits, when_empty="None yet.")]
        if values:
            charts.append(Chart("Q" if names else "Value", values, limits=limits))
        return charts

    def _decision(self, readings: list[Reading], width: int, height: int) -> list[Strip]:
        lines = self._source_lines(readings, width - 1)
        lines += action_lines(readings[-1], width - 1, height - len(lines))
        strips = [self.fitted(Text(" ") + line, width) for line in lines[:height]]
        charts = [plan_chart(readings[-1])] if "plan" in readings[-1] else []
        if np.size(readings[-1]["action"]) <= _MAX_ACTUATORS and not readings[-1]["move"]:
            charts.append(history_chart(readings))
        charts = charts[: (height - len(strips)) // _MIN_PLOT_ROWS]
        return strips + _stacked(charts[::-1], width, height - len(strips))

    def _source_lines(self, readings: list[Reading], width: int) -> list[Text]:
        """Who chooses now and, where several offer actions, who chose lately and how often."""
        chosen = [x["source"] for x in readings]
        colours = dict(zip(self.sources, SERIES_COLOURS, strict=False))
        if not chosen[-1]:
            return []
        now = plain(f" {chosen[-1]} ", f"bold reverse {colours.get(chosen[-1], '')}")
        lines = [Text.assemble(("chosen by ", MUTED), now)]
        if len(offers := readings[-1]["q"]) > 1:
            shares = (plain(f"{x} {chosen.count(x) / len(chosen):.0%}", colours[x]) for x in offers)
            lines.append(Text.assemble(*((x[0], colours[x]) for x in chosen[-width:])))
            lines.append(Text("  ").join(shares))
        return lines


def _lines(
    readings: list[Reading], fields: dict[str, str], pens: tuple[str, ...] = ()
) -> list[Line]:
    """A line that is named after a source has that source's colour."""
    steps = np.array([reading["env_step"] for reading in readings], float)
    return [
        Line(
            label,
            steps,
            np.array([x[key] for x in readings]),
            pen=pens.index(key) if key in pens else None,
        )
        for label, key in fields.items()
        if readings and key in readings[0]
    ]


def _stacked(charts: list[Chart], width: int, height: int) -> list[Strip]:
    heights = np.diff(np.linspace(0, height, len(charts) + 1).round().astype(int)).tolist()
    drawn = (Drawing(x, PlotOptions(), width, h) for x, h in zip(charts, heights, strict=True))
    return [strip for drawing in drawn for strip in drawing.strips]


def _filled(strips: list[Strip], height: int) -> list[Strip]:
    blank = Strip.blank(strips[0].cell_length if strips else 0)
    return strips[:height] + [blank] * (height - len(strips))
