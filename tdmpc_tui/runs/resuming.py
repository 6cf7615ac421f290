"""Deciding whether a run can go on, from where, and with which config."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..config.history import Change
from ..config.migration import RETUNED
from ..config.resolve import (
    RESUMABLE,
    as_extended_from,
    chosen_keys,
    differences,
    override_for_resume,
    sized_for,
    to_table,
    with_history,
)
from ..config.schema import Config
from ..config.tables import flatten, is_under
from ..errors import InputError, RunError
from .checkpoints import (
    LEARNER,
    WEIGHTS,
    Checkpoint,
    DamagedError,
    list_checkpoints,
    list_folder,
    read_checked,
)
from .control import require_no_links
from .create import write_config
from .folder import Run
from .status import Status
from .trust import require_trust, trust

# A run that is otherwise the one asked for keeps its own values of these.
_KEPT = ("preset", "steps", "env.rules")


@dataclass(frozen=True)
class ResumePoint:
    checkpoint: Checkpoint
    passed_over: dict[str, str]  # what is wrong with each newer checkpoint, by its name
    lost: dict[int, str]  # what is wrong with each unusable replay chunk, by its first row


def resume_point(run: Run, keep: int) -> ResumePoint | None:
    """Choose the checkpoint to go on from, if the run has any.

    A whole one among the newest `keep` comes first, since training from it is exact. Otherwise it
    is the newest that has lost only some of its replay.
    """
    faults: dict[str, str] = {}
    partial = None
    for index, checkpoint in enumerate(list_checkpoints(run)):
        if partial and index >= keep:
            break
        try:
            checkpoint.read(WEIGHTS)
            checkpoint.read(LEARNER)
        except DamagedError as error:
            faults[checkpoint.path.name] = str(error)
            continue
        point = ResumePoint(checkpoint, dict(faults), _lost_chunks(run, checkpoint))
        if not point.lost:
            return point
        if not partial and len(point.lost) < len(checkpoint.manifest.replay):
            partial = point
        faults[checkpoint.path.name] = next(iter(point.lost.values()))
    if faults and not partial:
        raise RunError(
            f"No checkpoint is whole: {' '.join(dict.fromkeys(faults.values()))} "
            "If any weights are, --init-from starts a new run from them."
        )
    return partial


def _lost_chunks(run: Run, checkpoint: Checkpoint) -> dict[int, str]:
    lost = {}
    for chunk in checkpoint.manifest.replay:
        try:
            read_checked(chunk.path(run), chunk.crc)
        except DamagedError as error:
            lost[chunk.start] = str(error)
    return lost


def is_pruned(run: Run) -> bool:
    return bool(list_checkpoints(run)) and not list_folder(run.replay)


def is_complete(run: Run, status: Status, config: Config) -> bool:
    """Whether a run that was pruned is asked for no more than it has already done."""
    return status.state == "finished" and is_pruned(run) and config == run.config()


def require_resumable(run: Run, status: Status) -> None:
    """Refuse a run that is not safe to go on with, or that lacks what it would go on from."""
    require_no_links(run)
    require_trust(Run(run.location))
    if is_pruned(run):
        raise InputError(
            f"{run.name} has been pruned of its replay, so it cannot go on. "
            "Start a new run from its weights, with --init-from."
        )
    if run.config().history.demos and not run.demos.exists():
        raise InputError(f"{run.name} has lost {run.demos.name}, which it learns from.")
    if list_checkpoints(run):
        return
    if _has_saved(run, status):
        raise InputError(
            f"The checkpoints of {run.name} are gone, so it cannot go on. "
            f"Put them back in {Run(run.location).checkpoints}, or start a new run."
        )
    if run.config().history.init_from and not run.initial_weights.exists():
        raise InputError(f"{run.name} has lost {run.initial_weights.name}, so it cannot begin.")


def _has_saved(run: Run, status: Status) -> bool:
    """Only a run that died before its first checkpoint may begin again from step 0."""
    if status.has_saved is not None:
        return status.has_saved
    if not status.steps:  # the status is lost too
        return run.metrics_path.exists() and run.metrics_path.stat().st_size > 0
    if status.state in ("stopped", "finished"):
        return status.env_step > 0
    return status.eval_return is not None or 0 < run.config().checkpoint.every < status.env_step


def with_change_recorded(before: Config, config: Config, env_step: int) -> Config:
    """Return `config`, with a record that it replaced `before` at `env_step`."""
    if not env_step or not (keys := differences(before, config)):
        return config
    old, new = (
        {key: value for key, value in flatten(to_table(each)).items() if key in keys}
        for each in (before, config)
    )
    change = Change(env_step=env_step, before=old, after=new)
    return with_history(config, changes=[*before.history.changes, change])


def resumed_config(run: Run, status: Status, overrides: Mapping[str, Any]) -> Config:
    """Return the config that a resume with these overrides would have. It changes nothing."""
    before = run.config()
    config = override_for_resume(before, overrides)
    if config.steps < min(status.env_step, before.steps):
        raise InputError(
            f"--steps is the total, and {run.name} is already at {status.env_step:,} env steps."
        )
    return config


def check_resume(run: Run, status: Status, overrides: Mapping[str, Any]) -> Config:
    """Refuse whatever can be refused without building the agent, and return the new config."""
    config = resumed_config(run, status, overrides)
    require_resumable(run, status)
    point = resume_point(Run(run.location), config.checkpoint.keep)
    return with_change_recorded(run.config(), config, point.checkpoint.env_step if point else 0)


def reconfigure(run: Run, overrides: Mapping[str, Any]) -> Config:
    """Change the settings of a run that is not live, ahead of queueing it."""
    with run.locked() as (run, status):
        config = check_resume(run, status, overrides)
        write_config(run, status, config)
        status.has_saved = bool(list_checkpoints(run))
        run.write_status(status)
    return config


def changes_to_resume(run: Run, wanted: Config) -> dict[str, Any]:
    """Return the overrides that make an existing run the one `wanted`, if it is that same run.

    Its schedules stay shares of its first budget, however far that has been extended.
    """
    existing = run.config()
    wanted = sized_for(wanted, existing.history.body)
    wanted = as_extended_from(wanted, _first_steps(existing, wanted))
    values, kept = flatten(wanted.model_dump()), [*_KEPT]
    is_from_0_1 = not existing.history.first_steps
    if is_from_0_1 and existing.preset == wanted.preset:
        had, chosen = flatten(existing.model_dump()), chosen_keys(wanted)
        kept += [key for key, old in RETUNED.items() if had.get(key) in old and key not in chosen]
    keys = [key for key in differences(existing, wanted) if not is_under(key, kept)]
    if other := [key for key in keys if not is_under(key, RESUMABLE)]:
        raise InputError(f"{run.path} holds another run: it differs in {', '.join(other)}.")
    trust(wanted)  # the user has named the same code as the run does
    changes = {key: values[key] for key in keys if key in values}
    return changes | ({"steps": wanted.steps} if wanted.steps > existing.steps else {})


def with_siblings_schedules(config: Config, siblings: Iterable[Run]) -> Config:
    """Give a new seed the schedules of the other seeds, if they were extended to its budget."""
    budgets = set()
    for run in siblings:
        try:
            existing = run.config()
            changes_to_resume(run, config.model_copy(update={"seed": existing.seed}))
        except InputError:
            continue
        budgets.add(_first_steps(existing, config))
    return as_extended_from(config, max(budgets)) if budgets else config


def _first_steps(existing: Config, wanted: Config) -> int:
    """Format 1 did not record the first budget, so there the longest schedule tells it."""
    if existing.history.first_steps:
        return existing.history.first_steps
    whole, half = (as_extended_from(wanted, existing.steps // part or 1) for part in (1, 2))
    had, full = (flatten(to_table(config)) for config in (existing, whole))
    shares = [key for key in differences(whole, half) if is_under(key, ["agent"]) and had.get(key)]
    if not shares:
        return existing.steps
    key = max(shares, key=full.__getitem__)
    return min(existing.steps, max(1, round(existing.steps * had[key] / full[key])))
