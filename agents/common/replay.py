"""The replay buffer: a ring of rows on the device, each holding one step of all N environments.

A row records an arrival: the observation, and the action and reward that led to it. So the true
last observation of an episode has a row like any other, and data can be sampled at once. Rows are
numbered for ever and never change, so a checkpoint saves each only once.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core import Obs, Spec, State, Step
from .acceleration import TensorWriter
from .state import Component, counter, mark

Columns = Mapping[str, tuple[tuple[int, ...], torch.dtype]]  # each one's shape and dtype

MAX_AGE = 255
_SMALL_BYTES = 1 << 30


class Slices(NamedTuple):
    """B runs of H consecutive transitions."""

    obs: Obs  # [H + 1, B, ...]
    columns: dict[str, Tensor]  # [H, B, ...] reward, terminal and the agent's own
    valid: Tensor  # [H, B] 0 from where a slice runs off its episode or off the data


class ReplayBuffer(Component):
    def __init__(
        self,
        spec: Spec,
        num_envs: int,
        capacity: int,
        columns: Columns,
        device: torch.device,
        budget: int | None = None,
    ) -> None:
        """`capacity` and `budget` are in env steps. `columns` are the agent's own."""
        self.num_envs, self.device, self._spec = num_envs, device, spec
        self.extra_columns = tuple(columns)
        # Each frame is kept once, so a stack reaches this many rows back.
        self.history = max(obs.frames for obs in spec.obs.values()) - 1
        self._layout: Columns = {
            **{f"obs.{k}": (x.frame_shape, getattr(torch, x.dtype)) for k, x in spec.obs.items()},
            "age": ((), torch.uint8),  # decisions since the episode began
            "reward": ((), torch.float32),
            "terminal": ((), torch.bool),
            **columns,
        }
        entry = sum(math.prod(shape) * dtype.itemsize for shape, dtype in self._layout.values())
        self._row_bytes, self.rows = num_envs * entry, self._rows_for(capacity)
        # A small one keeps its size, so that runs of any budget share their compiled steps.
        if budget is not None and self.rows * self._row_bytes > _SMALL_BYTES:
            most = 2 * self._rows_for(budget * spec.action_repeat)  # if each step ends an episode
            self.rows = min(self.rows, most)
        self.end = 0  # rows ever written
        self.decisions = counter()
        # The rows that a slice may use, on the device for steps to read.
        self.span = mark(torch.tensor([0, 1], device=device), "scratch")
        self._age = mark(torch.zeros(num_envs, dtype=torch.long), "scratch")
        self._data: State = {}

    @property
    def start(self) -> int:
        """The oldest row still held."""
        return max(0, self.end - self.rows)

    def bytes_needed(self, env_steps: int) -> int:
        """Return the memory in use after that much training. Main memory is claimed as it fills."""
        rows = min(self.rows, self._rows_for(env_steps)) if self.device.type == "cpu" else self.rows
        return rows * self._row_bytes

    def allocate(self) -> None:
        """Claim the memory. Until then, one that is too large can still be refused."""
        if self._data:
            return
        for name, (shape, dtype) in self._layout.items():
            column = torch.empty(self.rows, self.num_envs, *shape, dtype=dtype, device=self.device)
            column[0] = 0  # what a warm-up reads before there is any data
            self._data[name] = mark(column, "data")
        self._writer = TensorWriter(self._data | {"span": self.span})

    def release(self) -> None:
        """Give the memory back now. The garbage collector might wait until the next run."""
        self._writer = TensorWriter({})
        for column in self._data.values():
            column.set_(column.new_empty(0).untyped_storage())
        self._data = {}

    def add(self, step: Step, **own: Any) -> None:
        self.allocate()
        continues, age = ~step.first, self._age.numpy()
        age[:] = np.minimum(age + 1, MAX_AGE) * continues
        self.decisions += np.count_nonzero(continues)
        row = {f"obs.{k}": step.obs[k][:, -x.frame_shape[0] :] for k, x in self._spec.obs.items()}
        row |= {"age": age, "reward": step.reward, "terminal": step.terminal}
        self._writer.write(row | own, self.end % self.rows)
        self._advance(self.end + 1)

    def complete(self, **own: Any) -> None:
        """Fill in columns of the row just added that depend on the row itself."""
        self._writer.write(own, (self.end - 1) % self.rows)

    def slices(self, row: Tensor, env: Tensor, horizon: int) -> Slices:
        """Return the slices that begin at [B] rows of [B] environments."""
        rows, valid = self.window(row, env, horizon)
        places = self.place(rows[1:], env)
        names = ("reward", "terminal", *self.extra_columns)
        columns = {name: self._at(name, places) for name in names}
        return Slices(self.observations(rows, env), columns, valid)

    def window(self, row: Tensor, env: Tensor, horizon: int) -> tuple[Tensor, Tensor]:
        """Return those slices' [H + 1, B] rows, and which of their [H, B] transitions are valid."""
        rows = row + torch.arange(horizon + 1, device=self.device)[:, None]
        written = rows[1:] < self.span[1]
        rows = torch.minimum(rows, self.span[1] - 1)
        return rows, (written & (self.take("age", rows[1:], env) > 0)).float().cumprod(0)

    def take(self, name: str, rows: Tensor, env: Tensor) -> Tensor:
        """Return a column at [..., B] rows of [B] environments."""
        return self._at(name, self.place(rows, env))

    def observations(self, rows: Tensor, env: Tensor) -> Obs:
        """Return them with their earlier frames, but with none from before their episode."""
        obs = {}
        for key, spec in self._spec.obs.items():
            if spec.frames == 1:
                obs[key] = self.take(f"obs.{key}", rows, env)
                continue
            back = torch.arange(spec.frames - 1, -1, -1, device=self.device)
            back = torch.minimum(back, self.take("age", rows, env)[..., None])
            obs[key] = self.take(f"obs.{key}", rows[..., None] - back, env[:, None]).flatten(-4, -3)
        return obs

    def place(self, row: Tensor, env: Tensor) -> Tensor:
        """Return an entry's index among all rows x N."""
        return row % self.rows * self.num_envs + env

    def newest(self, name: str, count: int) -> Tensor:
        """Return up to `count` of a column's latest rows."""
        return self._data[name][self._slots(max(self.start, self.end - count), self.end)]

    def export_rows(self, start: int, end: int) -> State:
        self.allocate()
        return {name: column[self._slots(start, end)] for name, column in self._data.items()}

    def import_rows(self, start: int, rows: State) -> None:
        self.allocate()
        end = start + len(rows["age"])
        for name, column in self._data.items():
            column[self._slots(start, end)] = rows[name].to(self.device)
        self._age.copy_(rows["age"][-1])
        self._advance(end)

    def _slots(self, start: int, end: int) -> Tensor:
        return torch.arange(start, end, device=self.device) % self.rows

    def _at(self, name: str, places: Tensor) -> Tensor:
        entries = self._data[name].flatten(0, 1).index_select(0, places.flatten())
        return entries.unflatten(0, places.shape)

    def _advance(self, end: int) -> None:
        self.end = end
        self._writer.write({"span": (max(0, end - self.rows + self.history), end)})

    def _rows_for(self, env_steps: int) -> int:
        decisions = math.ceil(env_steps / (self._spec.action_repeat * self.num_envs))
        return decisions + 1 + self.history
