"""The rows of an episode's figure. Each has a plot over time, and most have a summary beside it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..analysis.style import COLOURS
from .hindsight import Hindsight, by_depth
from .readings import OPPONENT

BLUE, RED, GREEN, PINK, YELLOW, SKY, _, GREY = COLOURS
_MOST_MOVES = 12  # beyond which visits are shown by rank
_MOST_LINES, _MOST_ACTUATORS = 4, 2
_TRUSTED = 0.1  # the most weight that the last value may have in a return that is drawn solid

Plot = Callable[[Axes, Hindsight], None]


class Row(NamedTuple):
    applies: Callable[[Hindsight], object]
    over_time: Plot
    beside: Plot | None = None


def rows_for(episode: Hindsight) -> list[Row]:
    return [row for row in _ROWS if row.applies(episode)]


def source_colour(episode: Hindsight, source: str) -> str:
    sources = episode.probe.config.SOURCES
    return COLOURS[sources.index(source) % len(COLOURS)] if source in sources else GREY


def _reward(axes: Axes, episode: Hindsight) -> None:
    _line(axes, episode, episode.rewards, "real", None)
    depth = len(episode.predicted_rewards) * _known(episode.predicted_rewards)
    for k, colour in {depth - 1: RED, 0: BLUE}.items() if depth else ():
        _line(axes, episode, episode.predicted_rewards[k], f"predicted {k + 1} ahead", colour)
    _head(axes, "Reward")


def _reward_by_depth(axes: Axes, episode: Hindsight) -> None:
    if _known(errors := episode.reward_errors()):
        _over_depth(axes, "Reward's mean error", {BLUE: errors})
    else:
        axes.set_axis_off()


def _value(axes: Axes, episode: Hindsight) -> None:
    guessed = episode.borrowed > _TRUSTED
    if not guessed.all():
        real = np.where(guessed, np.nan, episode.returns)
        _line(axes, episode, real, "return that followed", None)
    if guessed.any():
        rest = np.where(np.append(guessed[1:], True), episode.returns, np.nan)
        axes.plot(
            episode.steps, rest, ":", color=GREY, label="return, leaning on the last value", lw=1.8
        )
    _line(axes, episode, episode.values, "value", BLUE)
    _head(axes, "Value")


def _value_against_return(axes: Axes, episode: Hindsight) -> None:
    colours = np.where(episode.borrowed > _TRUSTED, GREY, BLUE)
    axes.scatter(episode.returns, episode.values, 8, colours, linewidths=0, zorder=3)
    both = np.append(episode.returns, episode.values)
    axes.plot(*[(both.min(), both.max())] * 2, color=GREY, linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set_xlabel("return")
    _head(axes, "Value against return")


def _model_error(axes: Axes, episode: Hindsight) -> None:
    k = int(np.isfinite(episode.errors).any(1).sum()) - 1
    _line(axes, episode, episode.errors_of_no_change[k], "predicting no change", GREY)
    _line(axes, episode, episode.errors[k], "model", BLUE)
    axes.set_ylim(bottom=0)
    _head(axes, f"Error in the {episode.probe.COMPARES}, {k + 1} ahead")


def _model_error_by_depth(axes: Axes, episode: Hindsight) -> None:
    unchanged, errors = by_depth(episode.errors_of_no_change), by_depth(episode.errors)
    _over_depth(axes, "Mean squared error", {GREY: unchanged, BLUE: errors})


def _spread(axes: Axes, episode: Hindsight) -> None:
    spread = episode.column("spread").mean(2)  # [T, H]
    for k, colour in {spread.shape[1] - 1: RED, 0: BLUE}.items():
        _line(axes, episode, spread[:, k], f"action {k + 1} of the plan", colour)
    axes.set_ylim(0, 1.2 * spread.max() or None)
    _head(axes, "Planner's spread")


def _spread_by_depth(axes: Axes, episode: Hindsight) -> None:
    _over_depth(axes, "Mean spread", {BLUE: episode.column("spread").mean((0, 2))})


def _choices(axes: Axes, episode: Hindsight) -> None:
    """Both Q values, above a strip in the colour of whoever chose."""
    sources = np.array([reading.source for reading in episode.readings])
    for name in episode.readings[0].q:
        colour, values = source_colour(episode, name), [x.q[name] for x in episode.readings]
        label = f"{name}, chose {episode.shares().get(name, 0):.0%}"
        _line(axes, episode, np.array(values), label, colour)
        axes.bar(
            *(episode.steps[sources == name], 0.1, _stride(episode)),
            color=colour,
            linewidth=0,
            transform=axes.get_xaxis_transform(),
        )
    low, high = min(min(x.q.values()) for x in episode.readings), axes.get_ylim()[1]
    axes.set_ylim(low - 0.2 * (high - low), high)
    _head(axes, "Q of each offer, and who chose")


def _advantage(axes: Axes, episode: Hindsight) -> None:
    if len(names := list(episode.readings[0].q)) != 2:
        axes.set_axis_off()
        return
    gaps = [
        [x.q[names[0]] - x.q[names[1]] for x in episode.readings if x.source == name]
        for name in names
    ]
    low, high = np.quantile(np.concatenate(gaps), (0.02, 0.98))  # the end bars take the rest
    colours = [source_colour(episode, name) for name in names]
    axes.hist([np.clip(x, low, high) for x in gaps], 21, stacked=True, color=colours)
    axes.set_xlabel(f"Q({names[0]}) - Q({names[1]})")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    _head(axes, "Decisions, by who chose")


def _visits(axes: Axes, episode: Hindsight) -> None:
    """Each move's share of the visits, or with many moves that of the most visited."""
    readings = episode.readings
    moves = sorted({move for x in readings for move in x.visits}, key=lambda x: (len(x), x))
    if by_move := len(moves) <= _MOST_MOVES:
        table = [[x.visits.get(move, np.nan) for move in moves] for x in readings]
    else:
        moves = [f"#{rank + 1}" for rank in range(_MOST_MOVES)]
        ranked = (sorted(x.visits.values(), reverse=True) for x in readings)
        table = [[*visits, *[np.nan] * _MOST_MOVES][:_MOST_MOVES] for visits in ranked]
    totals = [[sum(x.visits.values())] for x in readings]
    _heat(axes, episode, np.divide(table, totals), "Blues", (0, 1))
    axes.set_yticks(range(len(moves)), moves, fontsize="small")
    for source in episode.shares() if by_move and readings[0].move else ():
        made = [(x.env_step, moves.index(x.move)) for x in readings if x.source == source]
        marker, size = "x" if source == OPPONENT else "o", np.clip(300 / len(readings), 1, 5)
        axes.plot(*zip(*made, strict=True), marker, color=RED, ms=size, label=f"played by {source}")
    _head(axes, "The search's visits")


def _visits_by_rank(axes: Axes, episode: Hindsight) -> None:
    shares: Counter[int] = Counter()
    for reading in episode.readings:
        visits = sorted(reading.visits.values(), reverse=True)
        shares.update({rank: x / sum(visits) for rank, x in enumerate(visits[:_MOST_MOVES], 1)})
    axes.bar(list(shares), np.divide([*shares.values()], len(episode.readings)), color=BLUE)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("rank of the action")
    _head(axes, "Mean share of the visits")


def _action_values(axes: Axes, episode: Hindsight) -> None:
    """Less their mean, since they differ by far less than they vary."""
    moves = sorted(_valued_moves(episode))
    table = np.array([[x.action_values.get(m, np.nan) for m in moves] for x in episode.readings])
    for move, values, colour in zip(moves, table.T - np.nanmean(table, 1), COLOURS, strict=False):
        _line(axes, episode, values, f"action {move}", colour)
    _head(axes, "Each action's advantage")


def _valued_moves(episode: Hindsight) -> set[str]:
    return {move for x in episode.readings if x.move for move in x.action_values}


def _imagined_state(axes: Axes, episode: Hindsight) -> None:
    """The features that move most. A dashed line breaks off where the model looks again."""
    real, imagined = episode.column("real"), episode.column("imagined")
    looks = np.flatnonzero(episode.column("depth") == 0)[1:]
    steps, imagined = (np.insert(x, looks, np.nan, 0) for x in (episode.steps, imagined))
    for feature, colour in zip(np.argsort(-real.std(0))[:_MOST_LINES], COLOURS, strict=False):
        axes.plot(episode.steps, real[:, feature], color=colour, label=f"feature {feature}")
        axes.plot(steps, imagined[:, feature], "--", color=colour)
    _head(axes, "State: real, and imagined (dashed)")


def _actions(axes: Axes, episode: Hindsight) -> None:
    actions = episode.column("action")
    if few := actions[0].size <= _MOST_ACTUATORS:
        axes.set_prop_cycle(color=COLOURS)
        axes.step(episode.steps, actions, where="mid")
        axes.set_ylim((-1.1, 1.1) if actions.ndim > 1 else None)
    else:
        _heat(axes, episode, actions, "RdBu_r", (-1, 1))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    _head(axes, "Action" if few else "Each actuator, from -1 (blue) to 1 (red)")


def _line(axes: Axes, episode: Hindsight, y: np.ndarray, label: str, colour: str | None) -> None:
    """What really happened has no `colour`, and is drawn wider, behind the predictions."""
    look: dict[str, Any] = {
        "color": colour or axes.xaxis.label.get_color(),
        "linewidth": 1.0 if colour else 1.8,
    }
    axes.plot(episode.steps, y, marker="." * (len(y) < 40), label=label, **look)


def _heat(
    axes: Axes, episode: Hindsight, table: np.ndarray, colours: str, limits: tuple[float, float]
) -> None:
    half = _stride(episode) / 2
    extent = episode.steps[0] - half, episode.steps[-1] + half, table.shape[1] - 0.5, -0.5
    axes.imshow(
        table.T, colours, aspect="auto", interpolation="nearest", extent=extent, clim=limits
    )
    axes.grid(False)


def _over_depth(axes: Axes, title: str, curves: dict[str, np.ndarray]) -> None:
    for colour, y in curves.items():
        axes.plot(np.arange(len(y)) + 1, y, ".-", color=colour)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlabel("decisions ahead")
    axes.set_title(title, loc="left", weight="bold")


def _head(axes: Axes, title: str) -> None:
    """Put the title and the legend on one line above the plot, where they hide nothing."""
    axes.set_title(title, loc="left", weight="bold")
    if count := len(axes.get_legend_handles_labels()[1]):
        tight: dict[str, Any] = {
            "borderpad": 0,
            "borderaxespad": 0.5,
            "columnspacing": 1,
            "handletextpad": 0.4,
        }
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": count}
        axes.legend(fontsize="small", handlelength=1.4, **place, **tight).set_in_layout(False)


def _stride(episode: Hindsight) -> int:
    return episode.probe.model.spec.action_repeat


def _known(table: np.ndarray) -> bool:
    return bool(np.isfinite(table).any())


_ROWS = (
    Row(lambda x: not x.probe.config.REACHES_GOALS, _reward, _reward_by_depth),
    Row(lambda x: _known(x.values), _value, _value_against_return),
    Row(lambda x: x.readings[0].visits, _visits, _visits_by_rank),
    Row(lambda x: 0 < len(_valued_moves(x)) <= _MOST_LINES, _action_values),
    Row(lambda x: np.ndim(x.readings[0].imagined) == 1, _imagined_state),
    Row(lambda x: _known(x.errors), _model_error, _model_error_by_depth),
    Row(lambda x: x.readings[0].spread is not None, _spread, _spread_by_depth),
    Row(lambda x: x.readings[0].q, _choices, _advantage),
    Row(lambda x: not (x.readings[0].visits and x.readings[0].move), _actions),
)
