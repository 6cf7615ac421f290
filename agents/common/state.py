"""Nesting the flat name -> tensor tables in which everything is saved."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from torch import Tensor

from ..core import State


class InPlace(ABC):
    """Its `state` is the very tensors that it works with, so loading is copying into them."""

    @abstractmethod
    def state(self) -> State: ...

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)


def join(**parts: Mapping[str, Tensor]) -> State:
    return {f"{name}.{key}": value for name, part in parts.items() for key, value in part.items()}


def part(state: State, name: str) -> State:
    """What `join` was given as `name`."""
    prefix = f"{name}."
    return {key[len(prefix) :]: value for key, value in state.items() if key.startswith(prefix)}


def copy_into(destination: Mapping[str, Tensor], source: Mapping[str, Tensor]) -> None:
    """In place, since CUDA graphs hold the addresses. Nothing is copied unless all of it fits."""
    for name in sorted({*destination, *source}):
        ours, theirs = (tuple(side[name].shape) if name in side else "absent"
                        for side in (destination, source))  # fmt: skip
        if ours != theirs:
            raise ValueError(f"{name} is {theirs} in the saved agent and {ours} in this one")
    for name, tensor in destination.items():
        tensor.copy_(source[name])
