"""The function that is exported: a decider between the task's spaces, with one flat memory."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...agents.core import Obs, State
from ...envs.spaces import Field, Spaces
from ...errors import InputError
from .deciders import Decider
from .spaces import legal, to_image, to_task, to_vector

ACTION, MASK, MEMORY, NEXT_MEMORY, NOISE = "action", "action_mask", "memory", "next_memory", "noise"


class Port(NamedTuple):
    """An input or an output, without its batch axis."""

    shape: tuple[int, ...]
    dtype: str


class PolicyGraph(nn.Module):
    """Takes `inputs` and returns `outputs`, each in order. Memory is zero as an episode begins."""

    def __init__(self, spaces: Spaces, decider: Decider, masked: bool) -> None:
        super().__init__()
        self.spaces, self.decider, self.masked = spaces, decider, masked
        self.fields = [field for group in spaces.fields.values() for field in group]
        self._memory = {**decider.memory, **_observer_memory(spaces)}
        self._sizes = [math.prod(shape) for shape in self._memory.values()]

        further, self.outputs = {}, {ACTION: Port(spaces.action.shape, spaces.action.dtype)}
        if self._memory:
            further[MEMORY] = self.outputs[NEXT_MEMORY] = Port((sum(self._sizes),), "float32")
        if decider.noise_size:
            further[NOISE] = Port((decider.noise_size,), "float32")
        self.inputs = {field.name: Port(field.shape, field.dtype) for field in self.fields}
        if taken := self.inputs.keys() & {*further, *self.outputs}:
            raise InputError(
                f"The observation's key '{min(taken)}' has a name that the ONNX file needs for "
                "itself. Rename it with a wrapper, or leave it out with env.keys."
            )
        if masked:
            self.inputs.setdefault(MASK, Port((sum(spaces.action.counts),), "int8"))
        self.inputs |= further

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        given, N = dict(zip(self.inputs, inputs, strict=True)), inputs[0].shape[0]
        parts = given[MEMORY].split(self._sizes, 1) if self._memory else ()
        shapes = self._memory.items()
        memory = {
            name: x.reshape(N, *shape) for (name, shape), x in zip(shapes, parts, strict=True)
        }

        obs = self._observe(given, memory)
        allowed = legal(self.spaces.action, given[MASK]) if self.masked else None
        action = self.decider(obs, memory, given.get(NOISE, torch.zeros(0)), allowed)
        native = to_task(self.spaces.action, action)
        if not memory:
            return (native,)

        if "begun" in memory:
            memory["begun"] = torch.ones_like(memory["begun"])
        if "shade" in memory:
            memory["shade"] = (255 * action // self.spaces.action.size).float()[:, None]
        return native, torch.cat([part.flatten(1) for part in memory.values()], 1)

    def _observe(self, given: State, memory: State) -> Obs:
        return {
            key: self._image(key, fields[0], given, memory)
            if fields[0].axes
            else torch.cat([to_vector(field, given[field.name]) for field in fields], 1)
            for key, fields in self.spaces.fields.items()
        }

    def _image(self, key: str, field: Field, given: State, memory: State) -> Tensor:
        """As `Observer` does, stack the frames oldest first. An episode's first fills the stack."""
        image, frames = to_image(field, given[field.name]), self.spaces.spec.obs[key].frames
        if "shade" in memory:
            image = torch.cat([image, memory["shade"].expand_as(image[:, :1])], 1)
        if frames > 1:
            name, channels = f"frames.{key}", image.shape[1]
            earlier = memory[name].where(memory["begun"] > 0, image.repeat(1, frames - 1, 1, 1))
            image = torch.cat([earlier, image], 1)
            memory[name] = image[:, channels:]
        return image.byte()


def _observer_memory(spaces: Spaces) -> dict[str, tuple[int, ...]]:
    """Return the shapes of what an `Observer` remembers within an episode."""
    shapes: dict[str, tuple[int, ...]] = {
        f"frames.{key}": (obs.shape[0] - obs.frame_shape[0], *obs.shape[1:])
        for key, obs in spaces.spec.obs.items()
        if obs.frames > 1
    }
    if shapes:
        shapes["begun"] = (1, 1, 1)
    if spaces.show_actions:
        shapes["shade"] = (1, 1, 1)
    return shapes
