"""Finding what makes a task: Gymnasium's registry, a user's function, or another package."""

import inspect
import logging
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium

from ..config.env import EnvConfig
from ..config.tasks import (
    ATARI_PREFIX,
    DM_PREFIX,
    FUNCTIONS,
    GYM_PREFIX,
    PYTHON_PREFIX,
    names_atari,
)
from ..errors import InputError, RunError, did_you_mean, import_extra
from ..runs.folder import inside_run
from . import gl
from .gym import GymEnv
from .isolation import GlobalGenerators, environment, sdl_settings

log = logging.getLogger(__name__)

ENTRY_POINTS = "tdmpc_tui.tasks"
_IMPORT_SEED = 0  # a module is imported once, whatever the seeds of the runs that follow

Maker = Callable[..., Any]


def make_gym_env(task: str, config: EnvConfig, seed: int) -> GymEnv:
    prefix, _, address = task.partition(":")
    kind = GymEnv
    with _making(task, _IMPORT_SEED):
        if f"{prefix}:" == GYM_PREFIX:
            maker, is_atari = _registered(task, config)
            if is_atari:
                from .atari import AtariEnv as kind
        elif f"{prefix}:" in (DM_PREFIX, PYTHON_PREFIX):
            maker = _function(task, seed)
        else:
            maker = partial(_plugin(prefix, task), address)
        wrappers = [_wrapper(table) for table in config.wrappers]

    def build(**extra: Any) -> gymnasium.Env:
        with _making(task, seed):
            env = _as_gymnasium(task, maker(**extra | config.kwargs))
            gl.offer_to_gymnasium()
            try:
                for wrap in wrappers:
                    env = wrap(env)
            except Exception:
                env.close()
                raise
            return env

    return kind(task, build, config, seed)


@contextmanager
def _making(task: str, seed: int) -> Iterator[None]:
    quiet = warnings.catch_warnings(action="ignore")
    try:
        with environment(sdl_settings()), GlobalGenerators(seed), quiet:
            yield
    except (InputError, RunError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot make {task}: {_describe(error)}") from error


def _describe(error: BaseException) -> str:
    """Return an exception in one line, with its place if that is in the working folder."""
    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == Path.cwd()]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def _registered(task: str, config: EnvConfig) -> tuple[Maker, bool]:
    """Return the maker of a `gym:` task, and whether it is an Atari game."""
    module, _, env_id = task.removeprefix(GYM_PREFIX).rpartition(":")
    if names_atari(task):
        import_extra("ale_py", "Atari games", "atari")
    if module:
        _import(module)
    entry_point = str(getattr(gymnasium.registry.get(env_id), "entry_point", ""))
    if not entry_point.startswith(("gymnasium.", "ale_py.")) or "mujoco" in entry_point:
        _prepare_mujoco()

    def make(**kwargs: Any) -> gymnasium.Env:
        options: dict[str, Any] = {"disable_env_checker": True, **kwargs}
        if config.episode_limit:
            options["max_episode_steps"] = config.episode_limit
        try:
            return gymnasium.make(env_id, **options)
        except gymnasium.error.UnregisteredEnv:
            hint = did_you_mean(env_id, gymnasium.registry)
            raise InputError(f"Gymnasium has no environment '{env_id}'.{hint}") from None

    by_entry_point = entry_point.startswith("ale_py.") and config.rules > 1
    return make, by_entry_point or task.startswith(ATARI_PREFIX)


def _function(task: str, seed: int) -> Maker:
    _prepare_mujoco()
    _, module, name = task.split(":")
    if task not in FUNCTIONS and (module == "__main__" or "<" in name):
        raise InputError(
            f"{task} was a function of the program that began the run, so it cannot be imported. "
            "Give it again from Python, as in tdmpc_tui.evaluate(run, task=make_env)."
        )
    function = FUNCTIONS.get(task) or _attribute(_import(module), name)
    # By these names dm_control's tasks take the seed of whatever they draw when they are built.
    takes = inspect.signature(function).parameters.keys()
    return partial(function, **dict.fromkeys(takes & {"random", "random_state"}, seed))


def _plugin(prefix: str, task: str) -> Maker:
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if prefix not in installed.names:
        kinds = ["gym", "dm", "python", "spiel", "goals", *sorted(installed.names)]
        hint = f" Did you mean '{GYM_PREFIX}{task}'?" if "-v" in task else ""
        raise InputError(
            f"No installed package provides tasks of the kind '{prefix}:'."
            f"{did_you_mean(prefix, [x for x in kinds if x[0] == prefix[0]]) or hint}"
        )
    _prepare_mujoco()
    return installed[prefix].load()


def _wrapper(table: Mapping[str, Any]) -> Callable[[gymnasium.Env], gymnasium.Env]:
    module, _, name = table["name"].rpartition(":")
    wrapper = _attribute(_import(module) if module else gymnasium.wrappers, name)
    if not (isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper)):
        raise InputError(f"env.wrappers: {table['name']} is not a subclass of gymnasium.Wrapper.")
    return partial(wrapper, **{key: value for key, value in table.items() if key != "name"})


def _as_gymnasium(task: str, env: Any) -> gymnasium.Env:
    if isinstance(env, gymnasium.Env):
        return env
    if not hasattr(env, "observation_spec"):
        raise InputError(f"{task} returned {env!r:.60}, not a Gymnasium or dm_env environment.")
    from .dm import DmAdapter

    return DmAdapter(env)


def _attribute(module: Any, name: str) -> Any:
    if not hasattr(module, name):
        raise InputError(f"{module.__name__} has no '{name}'.{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def _prepare_mujoco() -> None:
    """Any task but Gymnasium's own may use MuJoCo, and may draw with it from its first line."""
    gl.defer()
    mujoco = sys.modules["mujoco"]
    # Left alone, it prints a deprecation on every load, and leaves a log in the current folder.
    if mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(_log_warning)


def _log_warning(warning: str) -> None:
    if "deprecated" not in warning:
        log.warning("MuJoCo: %s", warning)


def _import(name: str) -> Any:
    """Import an installed module, or one in the current folder, but never one in a run folder."""
    if name != "ale_py":
        _prepare_mujoco()
    parts, folder = name.split("."), str(Path.cwd())
    # The folder stays on the path only for a module that is in it, which may import its neighbours.
    if added := not (inside_run(Path(folder)) or folder in sys.path or find_spec(parts[0])):
        sys.path.append(folder)
    for depth in range(1, len(parts) + 1):  # finding a.b imports a, so each is checked in turn
        if (found := find_spec(".".join(parts[:depth]))) is None:
            if added:
                sys.path.remove(folder)
            raise InputError(f"No module '{name}' is installed or lies in {folder}.")
        places = [found.origin] if found.has_location else found.submodule_search_locations
        if any(place and inside_run(Path(place)) for place in places or ()):
            raise InputError(f"'{name}' lies in a run folder, and nothing is imported from one.")
    try:
        return import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing '{name}' failed: {_describe(error)}") from error
