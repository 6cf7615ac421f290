"""Figures and users' text as a terminal should show them."""

import math
from collections.abc import Mapping

from .config.tasks import GOAL_TASKS


def printable(text: str) -> str:
    """Return text with its control codes spelt out, so that none reaches the terminal."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text
    )


def duration(seconds: float | None) -> str:
    """Return a time such as `42s`, `3m05s`, `2h10m` or `3d04h`."""
    if seconds is None or not math.isfinite(seconds):
        return "-"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def score(mean: float, std: float) -> str:
    """A single episode has no spread to show."""
    digits = _digits(mean)
    return f"{mean:.{digits}f} ± {std:.{digits}f}" if std else f"{mean:.{digits}f}"


def outcome(task: str, eval_return: float | None, success_rate: float | None = None) -> str:
    """Describe an evaluation in a few words. A goal task has no reward, so it shows success."""
    if eval_return is None:
        return ""
    if task in GOAL_TASKS:
        return f"eval success {eval_return:.0%}"
    success = "" if success_rate is None else f", success {success_rate:.0%}"
    return f"eval return {eval_return:.{_digits(eval_return)}f}{success}"


def headline(task: str, latest: Mapping[str, float]) -> str:
    """Describe the latest episodes in a few words."""
    formats = {
        "train/return": "return {:.1f}",
        "train/success_rate": "success {:.0%}",
        "train/intrinsic_reward": "intrinsic {:.3g}",
        "train/mpc_ratio": "MPC {:.0%}",
    }
    if task in GOAL_TASKS:  # which pay no reward
        del formats["train/return"]
    return "  ".join(text.format(latest[tag]) for tag, text in formats.items() if tag in latest)


def _digits(score: float) -> int:
    """Wins and successes are averaged between -1 and 1, which needs another digit."""
    return 2 if abs(score) <= 1 else 1
