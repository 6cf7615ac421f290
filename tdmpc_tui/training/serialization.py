"""Tensors as safetensors bytes, so that loading runs no code."""

import safetensors.torch
import torch

from ..agents.core import State
from ..runs.checkpoints import DamagedError
from .format_1 import migrate

_FORMAT = "format"  # the name of a tensor that holds the version. Format 1 has none


def to_bytes(state: State) -> bytes:
    on_host = {name: value.cpu().contiguous() for name, value in state.items()}
    return safetensors.torch.save(on_host | {_FORMAT: torch.tensor(2)})


def from_bytes(content: bytes) -> State:
    """Return the tensors as the present format names them."""
    try:
        state = safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise DamagedError(f"Saved tensors are damaged: {error}.") from None
    return migrate(state) if state.pop(_FORMAT, None) is None else state
