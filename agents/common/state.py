"""The state tree: every tensor of an agent, found by walking its components.

Assigning a tensor or an array to an attribute of a `Component` registers it. Saving a checkpoint,
loading one, rolling back a warm-up and the inputs of a compiled step are all derived from that.
Change a registered tensor only in place, since compiled steps hold its address.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ..core import State

Role = Literal["saved", "padded", "scratch", "data"]


class Component:
    """A node of the state tree. Its attributes may be tensors, arrays, components or dicts of them.

    Whatever several components refer to belongs to the first that the walk reaches.
    """

    def refresh(self) -> None:
        """Recompute whatever is derived from the saved tensors, which have just been loaded."""


def mark(tensor: Tensor, role: Role) -> Tensor:
    """Give a tensor a role other than being saved whole.

    `padded` is saved without its trailing rows of zeros. `scratch` is written before it is read,
    or derived by `refresh`, and is not saved. `data` is a replay buffer's, which is saved in chunks
    and which steps only read.
    """
    vars(tensor)["role"] = role
    return tensor


def counter() -> np.ndarray:
    """Return a count that is saved. Advance it with `+=`."""
    return np.zeros((), np.int64)


def walk(node: Any, name: str = "", seen: set[int] | None = None) -> Iterator[tuple[str, Any]]:
    """Yield everything under `node` once, with its dotted name. Ids in `seen` are left out."""
    seen = set() if seen is None else seen
    if id(node) in seen:
        return
    seen.add(id(node))
    yield name, node
    children = vars(node) if isinstance(node, Component) else node
    if isinstance(children, dict):
        for key, child in children.items():
            yield from walk(child, f"{name}.{str(key).lstrip('_')}".lstrip("."), seen)


def tensors(root: Component, *roles: Role, without: Component | None = None) -> State:
    """Return the tensors that have these roles, or all. Arrays come as tensors on their memory."""
    found = {}
    for name, node in walk(root, seen={id(node) for _, node in walk(without)}):
        tensor = torch.from_numpy(node) if isinstance(node, np.ndarray) else node
        if isinstance(tensor, Tensor) and (not roles or _role(tensor) in roles):
            found[name] = tensor
    return found


def state_dict(root: Component, without: Component | None = None) -> State:
    """Return what a checkpoint holds of `root`. The tensors are not copies."""
    saved = tensors(root, "saved", "padded", without=without)
    return {name: _unpadded(x) if _role(x) == "padded" else x for name, x in saved.items()}


def load_state_dict(root: Component, state: State, without: Component | None = None) -> None:
    """Copy `state` into the tree. Nothing is copied unless all of it fits."""
    ours = tensors(root, "saved", "padded", without=without)
    padded = {name: x for name, x in ours.items() if _role(x) == "padded"}
    ours |= {name: x[: len(state.get(name, x))] for name, x in padded.items()}
    for name in sorted({*ours, *state}):
        here, there = (tuple(x[name].shape) if name in x else "absent" for x in (ours, state))
        if here != there:
            raise ValueError(f"{name} is {there} in the saved agent and {here} in this one")
    for tensor in padded.values():
        tensor.zero_()
    for name, tensor in ours.items():
        tensor.copy_(state[name])
    for _, node in walk(root):
        if isinstance(node, Component):
            node.refresh()


@contextmanager
def rollback(root: Component) -> Iterator[None]:
    """Undo whatever is done to the tree within."""
    before = [(x, x.clone()) for x in tensors(root, "saved", "padded", "scratch").values()]
    try:
        yield
    finally:
        for tensor, value in before:
            tensor.copy_(value)


def join(**parts: Mapping[str, Tensor]) -> State:
    """Merge tables, with each one's names under its keyword."""
    return {f"{name}.{key}": value for name, part in parts.items() for key, value in part.items()}


def part(state: State, name: str) -> State:
    """Return the table that `join` was given as `name`."""
    prefix = f"{name}."
    return {key[len(prefix) :]: value for key, value in state.items() if key.startswith(prefix)}


def _role(tensor: Tensor) -> Role:
    return vars(tensor).get("role", "saved")


def _unpadded(tensor: Tensor) -> Tensor:
    used = tensor.flatten(1).any(1).nonzero()
    return tensor[: int(used[-1]) + 1 if len(used) else 0]
