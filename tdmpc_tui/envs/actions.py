"""A task's actions and masks, to and from the agent's: an index, or values in [-1, 1]."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .errors import ObservationError


@dataclass(frozen=True)
class ActionSpace:
    """A task's own actions: a Box from `low` to `high`, or else a choice for each element."""

    shape: tuple[int, ...]
    dtype: str
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    # The agent picks one index among all combinations, in which the last element varies fastest.
    counts: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()

    @classmethod
    def box(cls, low: np.ndarray, high: np.ndarray, unbounded: float) -> "ActionSpace":
        """An actuator with a bound at or beyond `unbounded` gets a range of 2."""
        has_low, has_high = low > -unbounded, high < unbounded
        start = np.where(has_low, low, np.where(has_high, high - 2, -1))
        end = np.where(has_high, high, start + 2)
        return cls(
            low.shape, low.dtype.name, tuple(start.ravel().tolist()), tuple(end.ravel().tolist())
        )

    @property
    def size(self) -> int:
        return math.prod(self.counts or self.shape)

    def to_task(self, action: np.ndarray) -> Any:
        """Map an index, or values in [-1, 1], to the action that the task takes."""
        if self.counts and not self.shape:
            return self.starts[0] + int(action)
        if self.counts:
            chosen = np.add(np.unravel_index(int(action), self.counts), self.starts)
            return chosen.astype(self.dtype).reshape(self.shape)
        low, span, high = self._range
        scaled = np.minimum(low + (action + 1) / 2 * span, high)
        whole = not self.dtype.startswith("float")
        return (np.rint(scaled) if whole else scaled).astype(self.dtype).reshape(self.shape)

    def from_task(self, actions: Any) -> np.ndarray:
        """Undo `to_task`, behind any leading axes. Values outside a Box are clipped to it."""
        actions = np.asarray(actions)
        axes = actions.shape[: max(0, actions.ndim - len(self.shape))]
        if actions.shape != axes + self.shape:
            raise ValueError(f"an action has the shape {self.shape}, not {actions.shape}")
        flat = actions.reshape(*axes, math.prod(self.shape))
        if self.counts:
            chosen = flat.astype(int) - self.starts
            if ((chosen < 0) | (chosen >= self.counts)).any():
                raise ValueError("an action is out of range")
            return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(chosen, -1, 0)), self.counts))
        low, span, _ = self._range
        return np.clip(2 * (flat - low) / np.where(span, span, 1) - 1, -1, 1).astype(np.float32)

    def legal(self, mask: Any) -> np.ndarray:
        """Map a task's mask to one over the agent's indices.

        For several elements it is a mask for each, in a sequence or joined end to end.
        """
        flat = (
            np.concatenate([np.ravel(part) for part in mask])
            if isinstance(mask, tuple | list)
            else mask
        )
        allowed = np.ravel(flat).astype(bool)
        if allowed.size != sum(self.counts):
            raise ObservationError(
                f"action_mask has {allowed.size} entries, not {sum(self.counts)}"
            )
        if len(self.counts) > 1:
            each = np.split(allowed, np.cumsum(self.counts)[:-1])
            allowed = np.logical_and.reduce(np.meshgrid(*each, indexing="ij")).ravel()
        return allowed if allowed.any() else ~allowed  # as at the end of an episode

    @cached_property
    def _range(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        dtype = "float32" if self.dtype == "float32" else "float64"
        low, high = np.array(self.low, dtype), np.array(self.high, dtype)
        return low, high - low, high


def find_action_mask(observation: Any, info: Mapping[str, Any]) -> Any:
    """Return the task's `action_mask`, from `info` or else from a Dict observation, or None."""
    mask = info.get("action_mask")
    return (
        observation.get("action_mask") if mask is None and isinstance(observation, dict) else mask
    )
