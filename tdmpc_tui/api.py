"""The Python API. It prints nothing but warnings; progress goes to the `tdmpc_tui` logger."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .config.resolve import named_overrides, resolve
from .config.schema import MAX_SEED
from .config.tasks import name_task
from .errors import InputError, import_extra
from .runs.checkpoints import held_out_seed, was_selected
from .runs.create import chosen_folder, require_vacant
from .runs.finding import find_run
from .runs.folder import Run, full_path, is_run
from .runs.supervisor import Interrupted
from .runs.trust import trust
from .training.callbacks import Callback
from .training.session import run_training
from .training.starting import Start, prepare

if TYPE_CHECKING:
    from .training.evaluation import Evaluation, Evaluator
    from .training.export.writing import Export
    from .training.inference import TrainedPolicy
    from .training.inspecting import Inspection

PathLike = str | os.PathLike[str]
Task = str | Callable[..., Any] | None  # a name, or a function that makes an environment
Overrides = Mapping[str, Any] | None

_MAX_SIDE = 4096


@contextlib.contextmanager
def _restoring_process() -> Iterator[None]:
    from .training.runtime import restoring_process  # only now, since it imports torch

    with restoring_process():
        yield


@_restoring_process()
def train(
    preset: PathLike | None = None,
    *,
    task: Task = None,
    steps: int | str | None = None,
    seed: int | None = None,
    device: str | None = None,
    threads: int | None = None,
    overrides: Overrides = None,
    name: str | None = None,
    run_dir: PathLike | None = None,
    resume_if_exists: bool = False,
    init_from: PathLike | None = None,
    demos: PathLike | None = None,
    callbacks: Iterable[Callback] = (),
) -> Run:
    """Train as `tdmpc train` does. `overrides` maps dotted keys to values, as `--set` does."""
    started, callbacks = time.monotonic(), _checked_callbacks(callbacks)
    named = {"steps": steps, "seed": seed, "device": device, "threads": threads}
    source = None if preset is None else os.fspath(preset)
    config = resolve(source, named_overrides(overrides, task=name_task(task), **named))
    start = prepare(config, chosen_folder(name, run_dir), resume_if_exists, init_from, demos=demos)
    with _passing_on_signals():
        run_training(start, started=started, callbacks=callbacks)
    return start.run


@_restoring_process()
def resume(
    run: PathLike,
    *,
    task: Callable[..., Any] | None = None,
    steps: int | str | None = None,
    device: str | None = None,
    threads: int | None = None,
    overrides: Overrides = None,
    callbacks: Iterable[Callback] = (),
) -> Run:
    """Go on with a run. `steps` is the new total.

    `task` is needed only for a run whose function cannot be imported, such as a lambda.
    """
    changes = named_overrides(overrides, steps=steps, device=device, threads=threads)
    start = Start(find_run(run), overrides=changes)
    if task is not None:
        _supply_function(start.run, task)
    with _passing_on_signals():
        run_training(start, callbacks=_checked_callbacks(callbacks))
    return start.run


@_restoring_process()
def load(
    run: PathLike,
    *,
    checkpoint: str | int = "latest",
    policy: str | None = None,
    seed: int | None = None,
    device: str | None = None,
    overrides: Overrides = None,
) -> TrainedPolicy:
    """Return a run's policy. Call `policy.reset()`, then `action = policy(observation)`.

    TD-MPC's also has its model's `encode`, `predict`, `value` and `plan`.
    """
    evaluator, seed = open_evaluator(run, checkpoint, seed, overrides, policy=policy, device=device)
    from .training.inference import TrainedPolicy
    from .training.world_model import TrainedTDMPC

    if evaluator.config.agent.name == "tdmpc":
        return TrainedTDMPC(evaluator, seed, find_run(run))
    return TrainedPolicy(evaluator, seed)


@_restoring_process()
def evaluate(
    run: PathLike,
    *,
    task: Task = None,
    episodes: int | None = None,
    seed: int | None = None,
    checkpoint: str | int = "latest",
    policy: str | None = None,
    opponent: PathLike | None = None,
    device: str | None = None,
    overrides: Overrides = None,
) -> Evaluation:
    """Score a checkpoint. By default that repeats the logged score, except for `best`."""
    named = {"episodes": episodes, "policy": policy, "opponent": opponent, "device": device}
    evaluator, seed = open_evaluator(run, checkpoint, seed, overrides, task=task, **named)
    with contextlib.closing(evaluator):
        return evaluator.evaluate(evaluator.config.eval.episodes, seed)


@_restoring_process()
def render(
    run: PathLike,
    output: PathLike | None = None,
    *,
    task: Task = None,
    episodes: int | None = None,
    size: tuple[int, int] | None = None,
    overlay: bool = False,
    camera: str | int | None = None,
    goal: PathLike | None = None,
    seed: int | None = None,
    checkpoint: str | int = "latest",
    policy: str | None = None,
    opponent: PathLike | None = None,
    device: str | None = None,
    overrides: Overrides = None,
) -> tuple[Path, Evaluation]:
    """Write an MP4, by default of one episode into `videos/`. Returns its path and score.

    With `overlay`, the plots of `inspect` run beside the scene.
    """
    size = size or ((1280, 720) if overlay else (640, 480))
    run = find_run(run)
    path = None if output is None else _output_path(output, "video", ".mp4")
    if not all(16 <= side <= _MAX_SIDE and side % 2 == 0 for side in size):
        raise InputError(
            f"Cannot render {size[0]}x{size[1]}: H.264 needs even sides, from 16 to {_MAX_SIDE}."
        )
    if overlay and (size[0] < 480 or size[1] < 270):
        raise InputError(f"{size[0]}x{size[1]} has no room for the overlay, which needs 480x270.")
    if episodes is None and "eval.episodes" not in (overrides or {}):
        episodes = 1
    named = {"episodes": episodes, "policy": policy, "opponent": opponent, "device": device}
    evaluator, seed = open_evaluator(run, checkpoint, seed, overrides, task=task, **named)
    from .training.inspecting import Inspector
    from .training.video import Shot, record_video

    if goal is not None:
        evaluator.choose_goal(os.fspath(goal))
    shot = Shot(*size, None if camera is None else str(camera))
    path = path or run.new_video(evaluator.actor.env_step)
    with contextlib.closing(evaluator):
        film = Inspector(run, evaluator).film if overlay else None
        count = evaluator.config.eval.episodes
        return path, record_video(evaluator, path, shot, count, seed, film=film)


@_restoring_process()
def inspect(
    run: PathLike,
    output: PathLike | None = None,
    *,
    task: Task = None,
    goal: PathLike | None = None,
    seed: int | None = None,
    checkpoint: str | int = "latest",
    policy: str | None = None,
    opponent: PathLike | None = None,
    device: str | None = None,
    overrides: Overrides = None,
) -> Inspection:
    """Draw one episode's predictions beside what happened, by default into `figures/`."""
    run = find_run(run)
    path = None if output is None else _output_path(output, "figure", ".png", ".pdf", ".svg")
    named = {"policy": policy, "opponent": opponent, "device": device}
    evaluator, seed = open_evaluator(run, checkpoint, seed, overrides, task=task, **named)
    from .training.inspecting import Inspector

    with contextlib.closing(evaluator):
        if goal is not None:
            evaluator.choose_goal(os.fspath(goal))
        return Inspector(run, evaluator).draw(
            path or run.new_figure(evaluator.actor.env_step), seed
        )


@_restoring_process()
def collect(
    run: PathLike,
    output: PathLike,
    *,
    task: Task = None,
    episodes: int | None = None,
    seed: int | None = None,
    checkpoint: str | int = "latest",
    policy: str | None = None,
    device: str | None = None,
    overrides: Overrides = None,
) -> tuple[Path, Evaluation]:
    """Write a checkpoint's episodes as a Minari data set. Returns its folder and their score.

    They are never episodes that a run is evaluated on, whatever its seed.
    """
    run, folder = find_run(run), full_path(output)
    if is_run(folder):
        raise InputError(f"{folder} is a run. Name a new folder for the data set.")
    require_vacant(folder)
    for module in ("minari", "h5py"):
        import_extra(module, "Demonstrations", "demos")
    named = {"episodes": episodes, "policy": policy, "device": device}
    evaluator, seed = open_evaluator(run, checkpoint, seed, overrides, task=task, **named)
    from .training.demos.collecting import collect_episodes

    with contextlib.closing(evaluator):
        return folder, collect_episodes(evaluator, folder, evaluator.config.eval.episodes, seed)


@_restoring_process()
def export(
    run: PathLike,
    output: PathLike,
    *,
    policy: str | None = None,
    checkpoint: str | int = "latest",
    overrides: Overrides = None,
) -> Export:
    """Write a policy as ONNX. Returns the file's path, inputs and outputs."""
    run, path = find_run(run), _output_path(output, "export", ".onnx")
    for module in ("onnxscript", "onnxruntime"):
        import_extra(module, "ONNX files", "export")
    overrides = {**(overrides or {}), "runtime.device": "cpu", "runtime.precision": "fp32"}
    evaluator, _ = open_evaluator(run, checkpoint, None, overrides, policy=policy)
    from .training.export.writing import export_policy

    with contextlib.closing(evaluator):
        return export_policy(evaluator, path)


def open_evaluator(
    run: PathLike, checkpoint: str | int, seed: int | None, overrides: Overrides, **named: Any
) -> tuple[Evaluator, int]:
    """Return a checkpoint that is ready to act, and its seed: by default the run's own.

    A checkpoint is never scored on the episodes that chose it as the best, or that ended its run.
    """
    run = find_run(run)
    if seed is not None and not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed = {seed}: expected a whole number from 0 to {MAX_SEED}.")
    from .training.inference import load_evaluator

    named["task"] = name_task(named.get("task"))
    named = {key: os.fspath(x) if isinstance(x, os.PathLike) else x for key, x in named.items()}
    evaluator = load_evaluator(run, checkpoint, named_overrides(overrides, **named))
    own = evaluator.config.seed
    if seed is not None and seed != own:
        return evaluator, seed
    return evaluator, held_out_seed(own) if was_selected(run, checkpoint) else own


def _output_path(output: PathLike, kind: str, *suffixes: str) -> Path:
    path = full_path(output)
    if path.suffix.lower() not in suffixes or path.is_dir():
        endings = " or ".join(", ".join(suffixes).rsplit(", ", 1))
        raise InputError(f"{path} cannot be the {kind}: name a file that ends in {endings}.")
    return path


def _supply_function(run: Run, function: Callable[..., Any]) -> None:
    if not callable(function):
        raise InputError("task cannot change once a run has begun.")
    config = run.config()
    name_task(function, config.task)
    trust(config, wrappers=False)


def _checked_callbacks(callbacks: Iterable[Callback]) -> list[Callback]:
    listed = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in listed:
        if not isinstance(callback, Callback):
            raise InputError(f"{callback!r} is not an instance of tdmpc_tui.Callback.")
    return listed


@contextlib.contextmanager
def _passing_on_signals() -> Iterator[None]:
    """Once the run is saved, a signal does what it would have done to the calling program."""
    try:
        yield
    except Interrupted as stop:
        if stop.signalled:
            signal.raise_signal(stop.signal_number)
