"""Tensors as safetensors bytes, so that loading runs no code."""

import safetensors.torch

from ..agents.core import State
from ..runs.checkpoints import DamagedError


def to_bytes(state: State) -> bytes:
    return safetensors.torch.save(
        {name: value.to("cpu", copy=True) for name, value in state.items()}
    )


def from_bytes(content: bytes) -> State:
    try:
        state = safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise DamagedError(f"Saved tensors are damaged: {error}.") from None
    return {f"agent.{key}" if key.startswith("policy.") else key: x for key, x in state.items()}
