"""The mapping from a task's observations to an agent's, and from an agent's actions to the task's.

It is plain data that needs no simulator. Every checkpoint records it, so that a trained policy can
be loaded or exported where the task is not installed.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from ..agents.core import OBSERVATION, ObsSpec, Spec
from ..errors import InputError, did_you_mean
from .errors import SimulationError

Obs = dict[str, np.ndarray]


class ObservationError(ValueError):
    """An observation does not fit the space that its task declares."""


@dataclass(frozen=True)
class Field:
    """One array of a task's observation, in the task's own shape and dtype."""

    path: tuple[str | int, ...]  # through Dicts and Tuples; empty for a plain array
    shape: tuple[int, ...]
    dtype: str
    # Of categories, which become one-hot: how many each element has, and the first of them.
    counts: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()
    # Of an image: its axes, where t is time, and the values that become 0 and 255. A depth with no
    # upper bound is shown as d / (d + metre), with `metre` in the image's own unit.
    axes: Literal["", "hw", "hwc", "chw", "thwc", "tchw"] = ""
    low: float = 0
    high: float = 255
    metre: float = 0

    @property
    def name(self) -> str:
        return "/".join(map(str, self.path)) or OBSERVATION

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def features(self) -> int:
        return sum(self.counts) or self.size

    @property
    def image_shape(self) -> tuple[int, int, int]:
        height, width = (self.shape[self.axes.index(axis)] for axis in "hw")
        return self.size // (height * width), height, width

    def describe(self) -> str:
        return (
            f"{self.name} {self.shape}"
            + f" of {self.counts} categories" * bool(self.counts)
            + f" from {self.low:g} to {self.high:g}" * bool(self.axes and not self.metre)
        )

    def to_vector(self, observation: Any) -> np.ndarray:
        values = self._pick(observation).ravel()
        if values.size != self.size:
            raise self._misfit(self._pick(observation))
        if not self.counts:
            return values
        chosen = values.astype(int) - self.starts
        if ((chosen < 0) | (chosen >= self.counts)).any():
            raise ObservationError(f"'{self.name}' is {values.tolist()}, which is out of range")
        one_hot = np.zeros(self.features, np.float32)
        one_hot[np.cumsum(self.counts) - self.counts + chosen] = 1
        return one_hot

    def to_image(self, observation: Any) -> np.ndarray:
        """Return a new array of [channels, height, width] bytes."""
        image = self._pick(observation)
        if image.shape != self.shape:
            raise self._misfit(image)
        if self.axes.endswith("c"):
            image = np.moveaxis(image, -1, -3)
        if self.metre:
            image = np.rint(255 - 255 * self.metre / (np.fmax(image, 0.0) + self.metre))
        elif (image.dtype, self.low, self.high) != (np.uint8, 0, 255):
            share = (image.astype(np.float32) - self.low) / (self.high - self.low)
            image = np.rint(255 * np.fmin(np.fmax(share, 0), 1))  # a camera's NaN becomes 0
        return image.astype(np.uint8, order="C").reshape(self.image_shape)

    def _pick(self, observation: Any) -> np.ndarray:
        try:
            for key in self.path:
                observation = observation[key]
            values = np.asarray(observation)
        except (LookupError, TypeError, ValueError):
            raise ObservationError(f"the observation has no array '{self.name}'") from None
        if values.dtype.kind not in "fiub":
            raise ObservationError(f"'{self.name}' is {observation!r:.60}, not an array of numbers")
        return values

    def _misfit(self, values: np.ndarray) -> ObservationError:
        return ObservationError(f"'{self.name}' has the shape {values.shape}, not {self.shape}")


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


@dataclass(frozen=True)
class Spaces:
    """A task's spaces, as the agent sees them and as the task has them."""

    spec: Spec
    fields: dict[str, tuple[Field, ...]]  # those that make up each key of `spec.obs`
    action: ActionSpace
    show_actions: bool = False

    @classmethod
    def of(
        cls,
        fields: Sequence[Field],
        action: ActionSpace,
        action_repeat: int,
        can_terminate: bool,
        frames: int = 1,
        show_actions: bool = False,
    ) -> "Spaces":
        """Give each image a key of its own, and join all other fields into one vector."""
        vectors = tuple(field for field in fields if not field.axes)
        groups = [(field,) for field in fields if field.axes] + [vectors] * bool(vectors)
        keyed, obs = {}, {}
        for group in groups:
            key = "+".join(field.name for field in group).replace(".", "_")
            key = key if len(groups) > 1 else OBSERVATION
            keyed[key] = group
            if group[0].axes:
                channels, *sides = group[0].image_shape
                obs[key] = ObsSpec(((channels + show_actions) * frames, *sides), "image", frames)
            else:
                obs[key] = ObsSpec((sum(field.features for field in group),))
        spec = Spec(obs, action.size, bool(action.counts), action_repeat, can_terminate)
        return cls(spec, keyed, action, show_actions)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Spaces":
        return TypeAdapter(cls).validate_python(record)

    @cached_property
    def json(self) -> dict[str, Any]:
        return TypeAdapter(Spaces).dump_python(self, mode="json")

    def difference(self, other: "Spaces") -> str | None:
        """Say why an agent that was trained on these spaces cannot act in `other`, if it cannot."""
        if self._seen() != other._seen() or self.spec.obs != other.spec.obs:
            return f"the agent sees {self._describe()}, and the task shows {other._describe()}"
        ours, theirs = (
            f"a choice among {x.counts}" if x.counts else f"{x.size} continuous values"
            for x in (self.action, other.action)
        )
        return None if ours == theirs else f"the agent gives {ours}, and the task takes {theirs}"

    def _seen(self) -> list[Field]:
        return [replace(field, dtype="") for group in self.fields.values() for field in group]

    def _describe(self) -> str:
        return ", ".join(field.describe() for field in self._seen())


class Observer:
    """Turns a task's observations into the agent's. It remembers an episode's latest frames."""

    def __init__(self, spaces: Spaces) -> None:
        self._spaces = spaces
        self._frames = {
            key: deque[np.ndarray](maxlen=x.frames) for key, x in spaces.spec.obs.items()
        }
        self._last_action = 0

    def reset(self) -> None:
        self._last_action = 0
        for frames in self._frames.values():
            frames.clear()

    def act(self, action: np.ndarray) -> Any:
        """Note the agent's action, and return it as the task takes it."""
        if self._spaces.show_actions:
            self._last_action = int(action)
        return self._spaces.action.to_task(action)

    def __call__(self, observation: Any) -> Obs:
        return {
            key: self._image(key, fields[0], observation)
            if fields[0].axes
            else self._vector(key, fields, observation)
            for key, fields in self._spaces.fields.items()
        }

    def stack(self, key: str, frame: np.ndarray) -> np.ndarray:
        """Add a frame and return the stack, oldest first. An episode's first frame fills it."""
        frames, count = self._frames[key], self._spaces.spec.obs[key].frames
        if count == 1:
            return frame
        frames.extend([frame] * (1 if frames else count))
        return np.concatenate(frames)

    def _image(self, key: str, field: Field, observation: Any) -> np.ndarray:
        frame = field.to_image(observation)
        if self._spaces.show_actions:
            shade = 255 * self._last_action // self._spaces.action.size
            frame = np.concatenate([frame, np.full_like(frame[:1], shade)])
        return self.stack(key, frame)

    def _vector(self, key: str, fields: Sequence[Field], observation: Any) -> np.ndarray:
        joined = isinstance(observation, np.ndarray) and fields[0].path
        if joined and observation.shape == self._spaces.spec.obs[key].shape:
            vector = observation.astype(np.float32)
        else:
            parts = [field.to_vector(observation) for field in fields]
            vector = np.concatenate(parts, dtype=np.float32)
        if not np.isfinite(vector).all():
            raise SimulationError("the observation is not finite")
        return vector


def choose_keys(names: Sequence[str], keys: Sequence[str]) -> list[str]:
    """Return the names that `env.keys` picks, in the task's order. A Dict's key picks all of it."""

    def picks(key: str, name: str) -> bool:
        return name == key or name.startswith(f"{key}/")

    for key in keys:
        if not any(picks(key, name) for name in names):
            raise InputError(
                f"env.keys: the observation has no key '{key}'.{did_you_mean(key, names)} "
                f"It has {', '.join(names)}."
            )
    return [name for name in names if not keys or any(picks(key, name) for key in keys)]


def find_action_mask(observation: Any, info: Mapping[str, Any]) -> Any:
    """Return the task's `action_mask`, from `info` or else from a Dict observation, or None."""
    mask = info.get("action_mask")
    return (
        observation.get("action_mask") if mask is None and isinstance(observation, dict) else mask
    )
