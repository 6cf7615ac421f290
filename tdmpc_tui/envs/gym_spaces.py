"""Reading Gymnasium's spaces: which arrays are images, and how actions are laid out."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from ..config.env import EnvConfig
from ..errors import InputError
from .actions import ActionSpace
from .spaces import Field, choose_keys

MIN_IMAGE_SIDE = 16  # a smaller grid is learned better as a vector
MAX_COMBINATIONS = 4096  # of a MultiDiscrete or MultiBinary action
_MAX_CHANNELS = 4  # of an image of signed numbers: with more it is a stack of tables

Path = tuple[str | int, ...]


def observation_fields(task: str, space: spaces.Space, config: EnvConfig) -> list[Field]:
    named = {Field(path, (), "").name: (path, leaf) for path, leaf in leaves(space, ())}
    fields = []
    for name in choose_keys(list(named), config.keys):
        path, leaf = named[name]
        if (categories := _categories(leaf)) and not isinstance(leaf, spaces.MultiBinary):
            fields.append(Field(path, leaf.shape or (), str(leaf.dtype), *categories))
        elif isinstance(leaf, spaces.Box | spaces.MultiBinary):
            field = Field(path, leaf.shape, str(leaf.dtype))
            is_box = isinstance(leaf, spaces.Box)
            fields.append(_as_image(field, leaf) if is_box and config.rules > 1 else field)
        else:
            others = ", ".join(f'"{other}"' for other in named if other != name)
            raise InputError(
                f"{task}: the observation's key '{name}' is {type(leaf).__name__}, not numbers of "
                "a fixed size. "
                + (
                    f"Leave it out with env.keys, as in --set 'env.keys=[{others}]'."
                    if others
                    else "Turn it into a Box with env.wrappers."
                )
            )
    if not any(field.size for field in fields):
        raise InputError(f"{task} has an empty observation.")
    return fields


def needs_flattening(space: spaces.Space) -> bool:
    """Whether a space holds more than arrays, such as Text, and Gymnasium can flatten it."""
    arrays = (isinstance(x, spaces.Box) or _categories(x) for _, x in leaves(space, ()))
    return not all(arrays) and space.is_np_flattenable


def action_space(task: str, space: spaces.Space, config: EnvConfig) -> ActionSpace:
    if isinstance(space, spaces.Box):
        # The largest number of a float type is a common way to write infinity.
        largest = float(np.finfo(space.dtype).max) if space.low.dtype.kind == "f" else math.inf
        low, high = (x if x.dtype.kind == "f" else x.astype(float) for x in (space.low, space.high))
        box = ActionSpace.box(low, high, 1e6 if config.rules == 1 else largest)
        return replace(box, dtype=str(space.dtype))
    if not (categories := _categories(space)):
        raise InputError(
            f"{task} has the action space {space}. Use Box, Discrete, MultiDiscrete or MultiBinary."
        )
    counts, starts = categories
    if len(counts) > 1 and math.prod(counts) > MAX_COMBINATIONS:
        raise InputError(
            f"{task}'s action space {space} has over {MAX_COMBINATIONS:,} combinations, which is "
            "the most that an agent can choose among."
        )
    return ActionSpace(space.shape or (), str(space.dtype), counts=counts, starts=starts)


def leaves(space: spaces.Space, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from leaves(part, (*path, key))
    else:
        yield path, space


def _categories(space: spaces.Space) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """Return how many values each element of a discrete space has, and the first of them."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),), (int(space.start),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist()), tuple(space.start.ravel().tolist())
    if isinstance(space, spaces.MultiBinary):
        return (2,) * math.prod(space.shape), (0,) * math.prod(space.shape)
    return None


def _as_image(field: Field, box: Any) -> Field:
    """Mark a Box as an image if it declares a grid of values that all have one range."""
    shape, axes = field.shape, "hw"
    if len(shape) in (3, 4):
        axes = "t" * (len(shape) - 3) + ("chw" if shape[-3] < shape[-1] else "hwc")
    if len(shape) != len(axes) or min(shape[axes.index(x)] for x in "hw") < MIN_IMAGE_SIDE:
        return field
    low, high = float(box.low.min()), float(box.high.max())
    if (box.low != low).any() or (box.high != high).any() or low == high:
        return field
    whole = box.dtype.kind != "f"
    open_ended = box.dtype.itemsize > 1 and high >= (np.iinfo if whole else np.finfo)(box.dtype).max
    if axes == "hw":
        # It may be a table, such as a window of prices, whose differences a byte would lose.
        is_grey = high <= 255 if whole else high in (1, 255)
        if low < 0 or not ((low == 0 and is_grey) or "depth" in field.name.lower()):
            return field
    elif low < 0 and (open_ended or math.isinf(low) or shape[axes.index("c")] > _MAX_CHANNELS):
        return field
    image = replace(field, axes=axes)  # type: ignore[arg-type]
    # Depth cameras give metres as floats, and millimetres as integers.
    return (
        replace(image, metre=1000 if whole else 1)
        if open_ended
        else replace(image, low=low, high=high)
    )
