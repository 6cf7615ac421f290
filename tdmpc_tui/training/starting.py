"""Vetting a run before anything is written for it."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..config.history import Body, Origin
from ..config.resolve import sized_for, with_history
from ..config.schema import Config
from ..config.tasks import SUITE_TASKS
from ..errors import InputError
from ..formatting import printable
from ..runs.checkpoints import list_checkpoints
from ..runs.create import create_run, require_vacant, usual_folder
from ..runs.finding import find_run
from ..runs.folder import Run, full_path, is_run
from ..runs.resuming import changes_to_resume, check_resume, with_siblings_schedules

if TYPE_CHECKING:
    from ..agents.common.agent import Agent
    from ..envs import Env
    from ..envs.spaces import Spaces
    from ..runs.status import Runtime
    from .trainer import Trainer

_BODIES: dict[tuple[str, str], Body] = {}  # by task and its settings


@dataclass
class Start:
    """A run that is ready to train: a new one and its trainer, or an old one and changes."""

    run: Run
    trainer: Trainer | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    is_new: bool = False


def prepare(
    config: Config,
    folder: Path | None = None,
    resume_if_exists: bool = False,
    init_from: str | os.PathLike[str] | None = None,
    here: bool = True,
    demos: str | os.PathLike[str] | None = None,
) -> Start:
    """Find the run to go on with, or else vet a new one and then make its folder.

    A run that is to train `here`, and not on a cluster, comes with its trainer.
    """
    if resume_if_exists:
        folder = folder or usual_folder(config)
        if is_run(folder):
            run = Run(folder)
            overrides = changes_to_resume(run, config)
            _require_same_origin(run, init_from)
            _require_same_demos(run, demos)
            return Start(run, overrides=overrides)
        config = with_siblings_schedules(config, _neighbours(folder, config))
    if folder is not None:
        require_vacant(folder)
    donor = None if init_from is None else find_run(init_from)

    with contextlib.ExitStack() as undo:
        trainer = _sized_trainer(config) if here else None
        if trainer:
            undo.callback(trainer.close)
        config = trainer.config if trainer else sized(config)
        agent, initial = trainer.agent if trainer else _trial_agent(config), None
        if donor is not None:
            initial, origin = _initial_weights(agent, donor)
            config = with_history(config, init_from=origin)
        shown = None
        if demos is not None:
            from .demos.keeping import copy_demos

            spaces = trainer.spaces if trainer else _task_spaces(config)
            shown, record = copy_demos(demos, _demos_name(demos), agent, spaces, config)
            config = with_history(config, demos=record)
        run = create_run(config, folder, initial, shown)
        undo.pop_all()
    return Start(run, trainer, is_new=True)


def sized(config: Config) -> Config:
    """Return a new run's config at the size for its task, which is made once to see its spaces."""
    if not _has_unknown_size(config):
        return config
    key = config.task, config.env.model_dump_json()
    if key not in _BODIES:
        with _one_env(config) as env:
            _BODIES[key] = _body(env)
    return sized_for(config, _BODIES[key])


def _sized_trainer(config: Config) -> Trainer:
    """Most tasks have the expected size, and are then made no more often than training needs."""
    trainer = build_trainer(config)
    body = _body(trainer.envs.envs[0]) if _has_unknown_size(config) else None
    if (fitting := sized_for(config, body)) is config:
        return trainer
    trainer.close()
    return build_trainer(fitting)


def _has_unknown_size(config: Config) -> bool:
    return config.agent.name == "tdmpc" and config.task not in SUITE_TASKS


def _body(env: Env) -> Body:
    decisions = env.stated_limit / env.config.action_repeat
    longest = math.ceil(decisions) if math.isfinite(decisions) else None
    return Body(
        actions=env.spec.action_size, endings=env.spec.can_terminate, longest_episode=longest
    )


def build_trainer(config: Config, recorded: Runtime | None = None) -> Trainer:
    """Build a trainer, or refuse one that would run out of memory."""
    from . import memory
    from .trainer import Trainer

    with memory.refusing_what_cannot_be_allocated(), contextlib.ExitStack() as undo:
        update = memory.update_bytes(config)
        trainer = Trainer(config, recorded)
        undo.callback(trainer.close)
        free = memory.free_bytes(trainer.accelerator.device)
        memory.require_room(config, trainer.agent.replay, update, free)
        undo.pop_all()
    return trainer


def vet(configs: Iterable[Config], here: bool = True) -> None:
    """Refuse configs whose task cannot be made or learned, before any of them has a folder.

    If they are to run `here`, also refuse those that would never fit in this machine's memory.
    """
    from . import memory

    kinds, total = {}, memory.total_bytes()
    for config in configs:
        shaping = {key.partition(".")[0] for key in ("name", "batch_size", *config.agent.FIXED)}
        agent = config.agent.model_dump_json(include=shaping)
        kinds[config.task, config.env.model_dump_json(), config.steps, agent] = config
    for config in kinds.values():
        with memory.refusing_what_cannot_be_allocated():
            replay = _trial_agent(config).replay
            if here:
                memory.require_room(config, replay, memory.update_bytes(config), total)


def vet_resume(run: Run, overrides: Mapping[str, Any], here: bool = True) -> None:
    """Refuse a resume now, rather than once the queue has started it."""
    from .factory import check_shapes
    from .saving import load_weights

    with run.locked() as (_, status):
        config = check_resume(run, status, overrides)
        vet([config], here)
        if list_checkpoints(run):
            agent, weights = _trial_agent(config), load_weights(run)[0]
            with check_shapes("The checkpoint does not fit config.toml:"):
                agent.load_weights(weights)


def _trial_agent(config: Config) -> Agent:
    """Build the agent on the CPU, whichever device it is to train on."""
    from ..agents.common.acceleration import Accelerator
    from .factory import make_agent

    return make_agent(config, _task_spaces(config).spec, Accelerator())


def _one_env(config: Config) -> contextlib.closing[Env]:
    from .factory import make_envs

    return contextlib.closing(make_envs(config, 1)[0])


def _task_spaces(config: Config) -> Spaces:
    with _one_env(config) as env:
        return env.spaces


def _initial_weights(agent: Agent, donor: Run) -> tuple[bytes, Origin]:
    from .factory import check_shapes
    from .saving import load_weights
    from .serialization import to_bytes

    (weights, env_step), source = load_weights(donor), donor.config()
    with check_shapes("--init-from needs the same networks, but"):
        agent.load_weights(weights)
    name = printable(donor.name)
    origin = Origin(run=name, preset=source.preset, task=source.task, env_step=env_step)
    return to_bytes(agent.weights()), origin


def _require_same_origin(run: Run, init_from: str | os.PathLike[str] | None) -> None:
    """The other run may be gone by now, so only its name is compared."""
    origin = run.config().history.init_from
    name = None if init_from is None else printable(full_path(init_from).name)
    if name != (origin and (origin.run or name or "")):
        raise InputError(f"{run.path} holds another run: it differs in --init-from.")


def _require_same_demos(run: Run, demos: str | os.PathLike[str] | None) -> None:
    """The data set too may be gone."""
    record = run.config().history.demos
    if (None if demos is None else _demos_name(demos)) != (record and record.name):
        raise InputError(f"{run.path} holds another run: it differs in --demos.")


def _demos_name(source: str | os.PathLike[str]) -> str:
    """A data set may be named by its `data` folder."""
    path = full_path(source)
    return printable((path.parent if path.name == "data" else path).name)


def _neighbours(folder: Path, config: Config) -> list[Run]:
    """Return the runs beside a new one that have its task and budget."""
    try:
        runs = [Run(path) for path in folder.parent.iterdir() if is_run(path)]
    except OSError:
        return []
    statuses = {run: run.recorded_status() for run in runs}
    wanted = config.task, config.steps
    return [run for run, status in statuses.items() if (status.task, status.steps) == wanted]
