"""Other trainers' results: CSV tables, Stable-Baselines3's logs, and TensorBoard's events."""

import json
import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..formatting import printable
from .curve_files import TRAINING_NOTE, choose_tag, notes_on, read_curves, seed_named
from .curves import RETURN, SUCCESS, Group, Trace
from .naming import match_task, read_file_name, task_named
from .sheets import read_sheet

_EVENTS = "events.out.tfevents."
_MONITOR_HEADINGS = {"return": ("r",), "length": ("l",), "time": ("t",), "success": ("is_success",)}
_OUTCOMES = {"true": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "0": 0.0, "0.0": 0.0}


def is_result_file(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".npz") or path.name.startswith(_EVENTS)


def read_results(path: Path, metric: str, known: Collection[str]) -> list[Group]:
    """Read a file's groups. A task that is one of the `known` ones takes that one's spelling."""
    if path.name.startswith(_EVENTS):
        return [_read_events(path, metric, known)]
    if path.suffix.lower() == ".npz":
        return [_read_evaluations(path, metric, known)]
    if _monitor_header(path):
        return [_read_monitor(path, metric, known)]
    return read_curves(path, metric, known)


def _one_seed(
    path: Path,
    known: Collection[str],
    *columns: ArrayLike,
    task: str = "",
    notes: tuple[str, ...] = (),
) -> Group:
    file = read_file_name(path, known)
    trace = Trace.of(seed_named(file.seed, path), *columns)
    if not trace.steps.size:
        raise InputError(f"{path} holds no scores yet.")
    task = printable(match_task(task_named(task), known) or file.task)
    return Group(printable(file.name), task, (trace,), source=str(path), notes=notes)


def _monitor_header(path: Path) -> dict:
    """Return the JSON comment that a `Monitor` log begins with, or nothing for any other file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            line = file.readline().strip().rstrip(",;")
        header = json.loads(line.removeprefix("#")) if line.startswith("#{") else {}
    except (OSError, ValueError):
        return {}
    return header if isinstance(header.get("t_start"), int | float) else {}


def _read_monitor(path: Path, metric: str, known: Collection[str]) -> Group:
    """`0.monitor.csv`, `1.monitor.csv`, ... are the environments of one run, whose steps add up."""
    if not metric.endswith(("/return", "/success_rate")):
        raise InputError(f"{path} has no {metric}, only returns and successes.")
    ranks = re.compile(r"\d+\.monitor\.csv")
    siblings = sorted(other for other in path.parent.iterdir() if ranks.fullmatch(other.name))
    files = siblings if ranks.fullmatch(path.name) else [path]
    starts = [_monitor_header(file).get("t_start", 0) for file in files]
    episodes = []
    for file, start in zip(files, starts, strict=True):
        sheet = read_sheet(file, _MONITOR_HEADINGS, needed=("return", "length", "time"))
        success = [_OUTCOMES.get(cell.lower(), np.nan) for cell in sheet.texts("success")]
        times = np.add(sheet.numbers("time"), start - min(starts))
        lengths = sheet.numbers("length", whole=True)
        if (incomplete := np.isnan(times + lengths)).any():
            raise sheet.error(int(incomplete.argmax()), "the episode has no length or time.")
        episodes.append(np.array([times, lengths, sheet.numbers("return"), success]))
    table = np.concatenate(episodes, axis=1)
    seconds, length, returns, successes = table[:, table[0].argsort(kind="stable")]
    scores = (returns, successes) if metric.endswith("/return") else (successes,)
    task = _monitor_header(path).get("env_id")
    return _one_seed(
        files[0],
        known,
        length.cumsum(),
        seconds,
        *scores,
        task="" if task in (None, "None") else str(task),
        notes=(TRAINING_NOTE,) if metric.startswith("eval/") else (),
    )


def _read_evaluations(path: Path, metric: str, known: Collection[str]) -> Group:
    """Read the `evaluations.npz` of Stable-Baselines3's `EvalCallback`."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            steps, means = arrays["timesteps"], {RETURN: arrays["results"].mean(axis=1)}
            if "successes" in arrays:
                means[SUCCESS] = arrays["successes"].mean(axis=1)
        scores = means[choose_tag(path, means, metric)]
        success = means.get(SUCCESS, np.nan) if metric == RETURN else np.nan
        return _one_seed(path, known, steps, np.nan, scores, success)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as an evaluations.npz: {error}") from None


def _read_events(path: Path, metric: str, known: Collection[str]) -> Group:
    """Read all the event files in a folder, since a run that was resumed has several."""
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    events = EventAccumulator(str(path.parent), size_guidance={"tensors": 0}).Reload()
    tag = choose_tag(path, events.Tags()["tensors"], metric)
    logged = events.Tensors(tag)
    steps, values = [x.step for x in logged], [make_ndarray(x.tensor_proto).item() for x in logged]
    first = min(path.parent.glob(f"{_EVENTS}*"))
    return _one_seed(first, known, steps, np.nan, values, notes=notes_on(tag, metric))
