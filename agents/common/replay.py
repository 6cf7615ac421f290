"""Experience on the device: a ring of rows, each holding one step of all N environments.

A row records an arrival: the observation, and the action and reward that led to it. So the true
last observation of an episode has a row like any other, and data can be sampled at once.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core import OBSERVATION, Spec, State, Step
from .acceleration import Inlet

Fields = Mapping[str, tuple[tuple[int, ...], torch.dtype]]

_MAX_AGE = 255


class Slices(NamedTuple):
    """B runs of H consecutive transitions."""

    obs: Tensor  # [H + 1, B, ...]
    fields: dict[str, Tensor]  # [H, B, ...] reward, terminal and the agent's own
    valid: Tensor  # [H, B] 0 from where a slice runs off its episode or off the data


class RingReplay:
    def __init__(
        self, spec: Spec, num_envs: int, capacity: int, fields: Fields, device: torch.device
    ) -> None:
        """`capacity` is in env steps. `fields` are the agent's own, such as the action."""
        self.num_envs, self.device = num_envs, device
        self._spec = spec
        # Each frame is kept once, so a stack reaches this many rows back.
        self.history = max(spec.frames - 1, 0)
        self.rows = self._rows_for(capacity)
        self._channels = spec.obs_shape[0] // (self.history + 1)
        self._fields: Fields = {
            "obs": (
                (self._channels, *spec.obs_shape[1:]),
                torch.uint8 if spec.pixels else torch.float32,
            ),
            "age": ((), torch.uint8),  # decisions since the episode began
            "reward": ((), torch.float32),
            "terminal": ((), torch.bool),
            **fields,
        }
        self.end = 0
        self.decisions = 0  # ever recorded, for the owner to save
        self._age = np.zeros(num_envs, int)
        # The rows that a slice may use, on the device for routines to read.
        self.span = torch.tensor([0, 1], device=device)
        self._span = Inlet(self.span)

    @property
    def start(self) -> int:
        return max(0, self.end - self.rows)

    def bytes_needed(self, env_steps: int) -> int:
        # Main memory is only claimed as it is written to.
        rows = min(self.rows, self._rows_for(env_steps)) if self.device.type == "cpu" else self.rows
        entry = sum(math.prod(shape) * dtype.itemsize for shape, dtype in self._fields.values())
        return rows * self.num_envs * entry

    def add(self, step: Step, **own: Tensor | np.ndarray) -> None:
        continues = ~step.first
        self._age = np.minimum(self._age + 1, _MAX_AGE) * continues
        self.decisions += int(np.count_nonzero(continues))
        obs = step.obs[OBSERVATION][:, -self._channels :]
        row = {"obs": obs, "age": self._age, "reward": step.reward, "terminal": step.terminal}
        for name, value in (row | own).items():
            self._inlets[name][self.end % self.rows] = value
        self._advance(self.end + 1)

    def slices(self, row: Tensor, env: Tensor, horizon: int) -> Slices:
        """The slices that begin at [B] rows of [B] environments."""
        rows, valid = self.window(row, env, horizon)
        places = self.place(rows[1:], env)
        names = [name for name in self._fields if name not in ("obs", "age")]
        fields = {name: self._at(name, places) for name in names}
        return Slices(self.observations(rows, env), fields, valid)

    def window(self, row: Tensor, env: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
        """Those slices' [H + 1, B] rows, and which of their [H, B] transitions are valid."""
        rows = row + torch.arange(horizon + 1, device=self.device)[:, None]
        written = rows[1:] < self.span[1]
        rows = torch.minimum(rows, self.span[1] - 1)
        return rows, (written & (self.take("age", rows[1:], env) > 0)).float().cumprod(0)

    def take(self, name: str, rows: Tensor, env: Tensor) -> Tensor:
        """A field at [..., B] rows of [B] environments."""
        return self._at(name, self.place(rows, env))

    def observations(self, rows: Tensor, env: Tensor) -> Tensor:
        """As the agent saw them: with their earlier frames, but none from before their episode."""
        if not self.history:
            return self.take("obs", rows, env)
        back = torch.arange(self.history, -1, -1, device=self.device)
        back = torch.minimum(back, self.take("age", rows, env)[..., None])
        return self.take("obs", rows[..., None] - back, env[:, None]).flatten(-4, -3)

    def place(self, row: Tensor, env: Tensor) -> Tensor:
        """An entry's index among all rows x N."""
        return row % self.rows * self.num_envs + env

    def export_rows(self, start: int, end: int) -> State:
        slots = torch.arange(start, end, device=self.device) % self.rows
        return {name: column[slots] for name, column in self._data.items()}

    def import_rows(self, start: int, rows: State) -> None:
        end = start + len(rows["age"])
        slots = torch.arange(start, end, device=self.device) % self.rows
        for name, column in self._data.items():
            column[slots] = rows[name].to(self.device)
        self._age = rows["age"][-1].cpu().numpy().astype(int)
        self._advance(end)

    def release(self) -> None:
        for cached in ("_data", "_inlets"):
            vars(self).pop(cached, None)

    @cached_property
    def _data(self) -> State:
        """Made on first use, so that an agent that only acts pays nothing."""
        data = {
            name: torch.empty(self.rows, self.num_envs, *shape, dtype=dtype, device=self.device)
            for name, (shape, dtype) in self._fields.items()
        }
        for column in data.values():
            column[0] = 0  # what a rehearsal reads before there is any data
        return data

    @cached_property
    def _inlets(self) -> dict[str, Inlet]:
        return {name: Inlet(column) for name, column in self._data.items()}

    def _at(self, name: str, places: Tensor) -> Tensor:
        entries = self._data[name].flatten(0, 1).index_select(0, places.flatten())
        return entries.unflatten(0, places.shape)

    def _advance(self, end: int) -> None:
        self.end = end
        self._span[...] = np.array([max(0, end - self.rows + self.history), end])

    def _rows_for(self, env_steps: int) -> int:
        decisions = math.ceil(env_steps / (self._spec.action_repeat * self.num_envs))
        return decisions + 1 + self.history
