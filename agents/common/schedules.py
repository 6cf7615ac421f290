"""Values that change with the env step."""


def linear(start: float, end: float, period: int, env_step: int) -> float:
    """From `start` to `end` over `period` env steps, and `end` from then on."""
    return end if env_step >= period else start + (end - start) * env_step / period
