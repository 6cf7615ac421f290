"""Values that change with the env step."""


def linear(start: float, end: float, period: int, env_step: int) -> float:
    """Go from `start` to `end` over `period` env steps, and stay there."""
    return end if env_step >= period else start + (end - start) * env_step / period
