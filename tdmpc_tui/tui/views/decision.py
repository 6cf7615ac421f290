"""One decision as text: the action with the plan ahead, or the actions that were weighed."""

from typing import Any

import numpy as np
from rich.cells import set_cell_size
from rich.text import Text

from ..plots.chart import Chart, Line
from ..text import bar, format_number, shortened, sparkline
from ..theme import BLUE, FAINT, GREEN, MUTED, SERIES_COLOURS

Reading = dict[str, Any]  # a `Reading.summary`

_LIMITS = (-1.0, 1.0)
_LONGEST_PLAN, _LONGEST_NAME = 6, 7


def action_lines(reading: Reading, width: int, height: int) -> list[Text]:
    if reading["move"]:
        return _moves(reading, width)[:height]
    action, plan = np.ravel(reading["action"]), np.array(reading.get("plan", []))
    if len(action) < height:
        lines = _actuators(action, plan[:_LONGEST_PLAN], width)
    else:  # a cell for each actuator, and a line for each step of the plan
        steps = {"now": action} | {f"+{k}": x for k, x in enumerate(plan[1:], 1)}
        lines = [Text("actuators", MUTED)] + [
            Text.assemble((f"{name:4}", MUTED), (sparkline(x.tolist(), _LIMITS), BLUE))
            for name, x in steps.items()
        ]
    return lines + ([Text(), *_moves(reading, width)] if reading["visits"] else [])


def plan_chart(reading: Reading) -> Chart:
    """A band is the planner's deviation. Several would hide one another."""
    plan, spread = (np.transpose(reading[x])[: len(SERIES_COLOURS)] for x in ("plan", "spread"))
    ahead = np.arange(plan.shape[1], dtype=float)
    lines = [
        Line("", ahead, mean, (mean - std, mean + std) if len(plan) <= 2 else None)
        for mean, std in zip(plan, spread, strict=True)
    ]
    title = f"Plan ahead ±{np.mean(reading['spread']):.2f}"
    return Chart(title, lines, limits=_LIMITS, budget=ahead[-1], legend=False)


def history_chart(readings: list[Reading]) -> Chart:
    steps = np.array([reading["env_step"] for reading in readings], float)
    actions = np.transpose([reading["action"] for reading in readings])[: len(SERIES_COLOURS)]
    return Chart("Actions", [Line("", steps, x) for x in actions], limits=_LIMITS, legend=False)


def _actuators(action: np.ndarray, plan: np.ndarray, width: int) -> list[Text]:
    room = max(len(plan), 4) + 1 if plan.size else 0
    half = max(1, (width - room - 7) // 2)
    lines = [Text("action".ljust(2 * half + 8) + ("plan" if room else ""), MUTED)]
    for index, value in enumerate(action.tolist()):
        colour = SERIES_COLOURS[index % len(SERIES_COLOURS)]
        below, above = (round(np.nan_to_num(np.clip(x, 0, 1)) * half) for x in (-value, value))
        lines.append(
            Text.assemble(
                ("─" * (half - below), FAINT),
                ("━" * below + "┃" + "━" * above, colour),
                ("─" * (half - above), FAINT),
                f" {value:+.2f} ",
                (sparkline(plan[:, index].tolist(), _LIMITS) if room else "", colour),
            )
        )
    return lines


def _moves(reading: Reading, width: int) -> list[Text]:
    """The search's visits and values, the most visited first. Without a search, the values."""
    visits, values = reading["visits"], reading["action_values"]
    if not (weights := visits or values):
        return [Text.assemble(("action ", MUTED), shortened(reading["move"], width - 7))]
    low = 0 if visits else min(weights.values())
    span, room = max(weights.values()) - low or 1, max(1, width - _LONGEST_NAME - 11)
    visits_title = "visits" if visits else ""
    lines = [Text(f"{'action':{_LONGEST_NAME}}{visits_title:>{room + 4}}{'Q':>7}", MUTED)]
    for name in sorted(weights, key=lambda x: -visits[x]) if visits else weights:
        chosen, value = name == reading["move"], values.get(name)
        marker, style, colour = ("▶", "bold", GREEN) if chosen else ("", "", BLUE)
        label = set_cell_size(marker + shortened(name, _LONGEST_NAME - 2), _LONGEST_NAME)
        q = f"{value:.2f}" if value is not None and abs(value) < 10 else format_number(value)
        lines.append(
            Text.assemble(
                (label, style),
                bar((weights[name] - low) / span, room, colour),
                f"{visits[name]:4.0f}" if visits else " " * 4,
                q.rjust(7),
            )
        )
    return lines
