"""What a Gymnasium task carries from one episode to the next, as JSON values.

A task or wrapper with `state_dict` and `load_state_dict` says so itself. Of any other wrapper, it
is the numbers that have changed since it was made, such as running statistics. The numbers of the
task itself are only compared, never restored, since one may be the handle of a simulator.
"""

import base64
import copy
import json
import zlib
from collections import deque
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from .base import TaskState, warn_once

# Time limits and episode statistics, which every reset clears, and recorders.
_STATELESS = ("gymnasium.wrappers.common", "gymnasium.wrappers.rendering")
_NUMBER = int | float | np.number
_LONGEST_LIST = 10_000  # a longer one is a log, which would be copied at every episode
_ARRAY, _PAIRS, _TUPLE = "__array__", "__pairs__", "__tuple__"


def layers(env: gymnasium.Env) -> list[Any]:
    """Return the task and then its wrappers, from the innermost outwards."""
    return [*layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else [env]


class StateKeeper:
    def __init__(self, env: gymnasium.Env) -> None:
        self._task = env.unwrapped
        self._layers: dict[str, Any] = {}
        for layer in layers(env):
            own = layer is self._task and not _saves_itself(layer)
            if not own and type(layer).__module__ not in _STATELESS:
                name = "task" if layer is self._task else type(layer).__name__
                while name in self._layers:
                    name += "'"
                self._layers[name] = layer
        # A wrapper may point into the task. Those values are the task's, and must stay shared.
        self._shared = {id(x): x for x in _parts(self._task) if not isinstance(x, _NUMBER)}
        self._initial = {name: copy.deepcopy(self._own(name)) for name in self._layers}
        self._running = [x for x in self._layers if _updates_statistics(self._layers[x])]
        self._unsaved: set[str] = set()

    def state(self, begun: bool) -> TaskState:
        """Until the first episode has `begun`, a task may have no state to give."""
        state = {}
        for name, layer in self._layers.items():
            if not _saves_itself(layer):
                if changed := self._changed(name):
                    state[name] = _encode(changed)
                continue
            with suppress(*() if begun else (Exception,)):
                given = layer.state_dict()
                try:
                    state[name] = _encode(given)
                except TypeError as error:
                    self._unsaved.add(name)
                    warn_once(f"The state_dict of {type(layer).__name__} is not saved: {error}.")
        return state

    def load(self, state: TaskState, frozen: bool) -> None:
        for name in self._running:
            self._layers[name].update_running_mean = not (frozen and name in state)
        for name, layer in self._layers.items():
            if not _saves_itself(layer):
                initial = self._initial[name]
                undone = {x: copy.copy(initial[x]) for x in self._changed(name) if x in initial}
                _assign(layer, undone | _decode(state.get(name, {})))
            elif name in state:
                layer.load_state_dict(_decode(state[name]))

    def fingerprint(self) -> dict[str, int]:
        saved = _saves_itself(self._task) and "task" not in self._unsaved
        numbers = () if saved else _numbers(self._task, depth=1)
        return {name: zlib.crc32(np.asarray(value).tobytes()) for name, value in numbers}

    def _own(self, name: str) -> dict[str, Any]:
        numbers = _numbers(self._layers[name], without=self._shared)
        return {path: x for path, x in numbers if getattr(x, "base", None) is None}  # no views

    def _changed(self, name: str) -> dict[str, Any]:
        now, initial = self._own(name), self._initial[name]
        return {
            k: x for k, x in now.items() if k not in initial or not np.array_equal(x, initial[k])
        }


def _updates_statistics(layer: Any) -> bool:
    return getattr(layer, "update_running_mean", None) is True


def _saves_itself(layer: Any) -> bool:
    return all(hasattr(type(layer), name) for name in ("state_dict", "load_state_dict"))


def _numbers(
    holder: Any, depth: int = 2, without: Container[int] = ()
) -> Iterator[tuple[str, Any]]:
    """Yield by dotted path the numbers in an object, and in the objects and dicts that it holds."""
    for name, value in _members(holder).items():
        if not isinstance(name, str) or "." in name or id(value) in without:
            continue
        if _is_numeric(value):
            yield name, value
        elif depth and not isinstance(value, gymnasium.Env | gymnasium.Space | type | ModuleType):
            yield from ((f"{name}.{path}", x) for path, x in _numbers(value, depth - 1, without))


def _parts(task: Any) -> Iterator[Any]:
    for part in _members(task).values():
        yield from (part, *_members(part).values())


def _members(holder: Any) -> dict[Any, Any]:
    members = holder if isinstance(holder, dict) else getattr(holder, "__dict__", None)
    return members if isinstance(members, dict) else {}


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | deque):
        return len(value) <= _LONGEST_LIST and all(isinstance(x, _NUMBER) for x in value)
    return isinstance(value, _NUMBER | np.ndarray) and np.asarray(value).dtype.kind in "fiu"


def _assign(layer: Any, values: Mapping[str, Any]) -> None:
    for path, value in values.items():
        *owners, name = path.split(".")
        members = _members(layer)
        for owner in owners:
            members = _members(members.get(owner))
        old = members.get(name)
        members[name] = deque(value, old.maxlen) if isinstance(old, deque) else value


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.hasobject:
            raise TypeError("an array of objects cannot be saved")
        content = base64.b64encode(value.tobytes()).decode()
        return {_ARRAY: content, "dtype": value.dtype.str, "shape": list(value.shape)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {key: _encode(part) for key, part in value.items()}
        return {_PAIRS: [_encode(pair) for pair in value.items()]}
    if isinstance(value, tuple):
        return {_TUPLE: _encode(list(value))}
    if isinstance(value, list | deque):
        return [_encode(part) for part in value]
    return json.loads(json.dumps(value))  # which refuses whatever a checkpoint cannot hold


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(part) for part in value]
    if not isinstance(value, dict):
        return value
    if _ARRAY in value:
        flat = np.frombuffer(base64.b64decode(value[_ARRAY]), value["dtype"])
        return flat.reshape(value["shape"]).copy() if value["shape"] else flat[0]
    if _PAIRS in value:
        return dict(_decode(value[_PAIRS]))
    if _TUPLE in value:
        return tuple(_decode(value[_TUPLE]))
    return {key: _decode(part) for key, part in value.items()}
