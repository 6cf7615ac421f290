"""The settings that choose and weigh an exploration bonus."""

from typing import Literal

from ..settings import NonNegative, Settings


class BonusSettings(Settings):
    bonus: Literal["curiosity", "none"] = "curiosity"
    """The intrinsic reward."""
    beta: NonNegative = 0.01
    """The agent learns from the task's reward plus beta / 2 times the bonus."""
    normalize_bonus: bool = False
    """Whether the bonus is divided by its mean over the run so far, and capped at 10."""
