"""The mapping from a task's observations to an agent's, and from an agent's actions to the task's.

It is plain data that needs no simulator. Every checkpoint records it, so that a trained policy can
be loaded or exported where the task is not installed.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from ..agents.core import OBSERVATION, ObsSpec, Spec
from ..errors import InputError, did_you_mean
from .actions import ActionSpace
from .errors import ObservationError

Obs = dict[str, np.ndarray]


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
