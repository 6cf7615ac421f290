"""Taking Python overhead out of a Control Suite task, whose rewards stay dm_control's own code.

Looking up a body by name and calling `tolerance` on one number cost more than the physics of a
small task. Only the objects that are passed in change, so a caller's own dm_control does not.
"""

from collections.abc import Callable
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

import mujoco
import numpy as np
from dm_control.mujoco.index import FieldIndexer
from dm_control.utils import rewards

_FEW = 2  # values, up to which a loop is quicker than numpy's calls


def speed_up(task: Any, physics: Any) -> None:
    _remember_indices(physics.named)
    quick = SimpleNamespace(**vars(rewards) | {"tolerance": tolerance})
    for name in ("get_reward", "_get_reward"):
        if method := getattr(type(task), name, None):
            scope = method.__globals__ | {"rewards": quick}
            copy = FunctionType(
                method.__code__, scope, name, method.__defaults__, method.__closure__
            )
            setattr(task, name, MethodType(copy, task))


def stepper(env: Any) -> Callable[[], None]:
    """Return a function that makes the MuJoCo calls of one of the environment's steps."""
    model, data = env.physics.model.ptr, env.physics.data.ptr
    substeps = round(env.control_timestep() / model.opt.timestep)
    # dm_control ends a step halfway into the next, so that sensors are up to date.
    resumes = model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4

    def step() -> None:
        if resumes:
            mujoco.mj_step2(model, data)
        if substeps > resumes:
            mujoco.mj_step(model, data, substeps - resumes)
        mujoco.mj_step1(model, data)

    return step


def tolerance(
    x: Any,
    bounds: tuple[float, float] = (0.0, 0.0),
    margin: float = 0.0,
    sigmoid: str = "gaussian",
    value_at_margin: float = 0.1,
) -> Any:
    """Return what dm_control's `tolerance` does."""
    given = bounds, margin, sigmoid, value_at_margin
    if isinstance(x, np.ndarray) and x.ndim == 1 and len(x) <= _FEW:
        return np.array([tolerance(each, *given) for each in x.tolist()])
    if not isinstance(x, float):
        return rewards.tolerance(x, *given)
    lower, upper = bounds
    if lower <= x <= upper or not margin:
        return float(lower <= x <= upper)
    distance = (lower - x if x < lower else x - upper) / margin
    return float(rewards._sigmoids(distance, value_at_margin, sigmoid))


def _remember_indices(named: Any) -> None:
    known: dict[tuple[int, Any], Any] = {}

    class Remembering(FieldIndexer):
        __slots__ = ()

        def __getitem__(self, key: Any) -> Any:
            # Names come as lists too, and a list cannot be a key.
            parts = key if type(key) is tuple else (key,)
            frozen = id(self), tuple([("list", *x) if type(x) is list else x for x in parts])
            try:
                return self._field[known[frozen]]
            except KeyError:
                known[frozen] = self._convert_key(key)
            except TypeError:  # an array
                pass
            return super().__getitem__(key)

    for struct in (named.model, named.data):
        for name in dir(struct):
            if type(field := getattr(struct, name)) is FieldIndexer:
                field.__class__ = Remembering
