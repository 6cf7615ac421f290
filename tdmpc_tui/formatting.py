"""Figures and users' text as a terminal should show them."""

import math
from collections.abc import Mapping


def printable(text: str) -> str:
    """Text with its control codes spelt out, so that none reaches the terminal."""
    return "".join(
        char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text
    )


def duration(seconds: float | None) -> str:
    """`42s`, `3m05s`, `2h10m` or `3d04h`."""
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
    """Wins and successes are averaged between -1 and 1, which needs another digit."""
    digits = 2 if abs(mean) <= 1 else 1
    return f"{mean:.{digits}f} ± {std:.{digits}f}"


def headline(latest: Mapping[str, float]) -> str:
    """The latest episodes in a few words."""
    formats = {
        "train/return": "return {:.1f}",
        "train/intrinsic_reward": "intrinsic {:.3g}",
        "train/mpc_ratio": "MPC {:.0%}",
    }
    return "  ".join(text.format(latest[tag]) for tag, text in formats.items() if tag in latest)
