"""Per-seed curves as CSV: the field's result files, and the export of a report."""

import csv
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..formatting import printable
from .curves import RETURN, SUCCESS, Group, Seed, Trace, one_per_seed
from .naming import match_task, read_file_name, task_named
from .sheets import Sheet, heading, read_sheet, write_sheet

# Where a file has several of a column's headings, the earliest here is taken.
_HEADINGS = {
    "name": ("name", "group", "method", "algorithm", "algo", "agent", "exp_name", "experiment"),
    "task": ("task", "env", "environment", "env_name", "env_id", "task_name", "game"),
    "seed": ("seed", "run", "run_id", "trial", "dir_name"),
    "step": (
        *("env_step", "env_steps", "environment_steps", "frame", "frames", "global_step"),
        *("time/total_timesteps", "total_timesteps", "timesteps_total", "TotalEnvInteracts"),
        *("num_env_steps_sampled_lifetime", "timesteps", "timestep", "step", "steps"),
    ),
    "seconds": ("seconds", "time/time_elapsed", "time_total_s"),
    "config": ("config",),
    "variant": ("variant",),
    "metric": ("metric", "tag"),
}
_TRAINING_RETURNS = (
    *("train/return", "rollout/ep_rew_mean", "charts/episodic_return", "train/episode_reward"),
    *("episode_reward_mean", "env_runners/episode_return_mean", "AverageEpRet", "episode/score"),
)
_METRICS = {
    RETURN: (
        *(RETURN, "eval/mean_reward", "eval/episode_reward", "eval/episodic_return", "eval_return"),
        *("eval_reward", "AverageTestEpRet"),
        *("return", "reward", "episode_return", "episode_reward"),
        *("score", "avg_return", "mean_return", "mean_reward", "episodic_return"),
        *_TRAINING_RETURNS,
    ),
    "train/return": _TRAINING_RETURNS,
    SUCCESS: (SUCCESS, "success_rate", "success", "avg_success", "episode_success"),
    "train/success_rate": ("train/success_rate", "rollout/success_rate"),
}
TRAINING_NOTE = "is scored on its training episodes, since its file has no evaluations"

Point = tuple[float, float, float, float]  # step, seconds, value, success


def tags_for(metric: str) -> tuple[str, ...]:
    """What other trainers call one of our metrics, the best match first."""
    return _METRICS.get(metric, (metric,))


def choose_tag(path: Path, tags: Iterable[str], metric: str) -> str:
    present = {heading(tag): tag for tag in tags}
    for tag in map(heading, tags_for(metric)):
        if tag in present:
            return present[tag]
    raise InputError(f"{path} has no {metric}, only: {', '.join(present.values()):.300}.")


def notes_on(tag: str, metric: str) -> tuple[str, ...]:
    in_training = heading(tag) in map(heading, _TRAINING_RETURNS)
    return (TRAINING_NOTE,) if metric == RETURN and in_training else ()


def read_curves(path: Path, metric: str, known: Collection[str]) -> list[Group]:
    """Read a CSV file's groups. Its path gives the name, task and seed that no column does."""
    if columns := _wandb_columns(path, metric):
        return [
            replace(group, name=printable(name))
            for name, column in columns.items()
            for group in _read_table(path, metric, (column,), known)
        ]
    return _read_table(path, metric, (*tags_for(metric), "value"), known)


def write_curves(path: Path, groups: Iterable[Group], metric: str) -> None:
    column = "return" if metric == RETURN else metric
    header = ["name", "task", "seed", "step", "seconds", column, "config", "variant"]
    rows = [
        (g.name, g.task, x.seed, int(step), seconds, value, g.config, g.variant, success)
        for g in groups
        for x in g.traces
        for step, seconds, value, success in zip(
            x.steps, x.seconds, x.values, x.success, strict=True
        )
    ]
    if any(not math.isnan(row[-1]) for row in rows):
        header.append("success_rate")
    write_sheet(path, header, [row[: len(header)] for row in rows])


def _read_table(
    path: Path, metric: str, value_headings: Sequence[str], known: Collection[str]
) -> list[Group]:
    headings = _HEADINGS | {"score": value_headings}
    if metric == RETURN:
        headings["success"] = _METRICS[SUCCESS]
    sheet = read_sheet(path, headings, needed=("step", "score"), is_summary=_is_summary)
    sheet, tag = _rows_of_metric(sheet, metric)
    file = read_file_name(path, known)
    if exported := re.fullmatch(r"run-(.+)-tag-.+", path.stem):  # as TensorBoard names a download
        file = read_file_name(path.with_stem(exported[1]), known)
    names, seeds = _labels(sheet, "name"), _labels(sheet, "seed")
    tasks = _one_spelling([match_task(task_named(x), known) for x in _labels(sheet, "task")])
    configs, variants = sheet.texts("config"), sheet.texts("variant")
    names = names if any(configs) else _one_spelling(names)
    columns = [
        sheet.numbers("step", whole=True),
        *map(sheet.numbers, ("seconds", "score", "success")),
    ]

    points: dict[tuple[str, str, str, str], dict[Seed, list[Point]]] = {}
    values: dict[object, float] = {}
    # Episodes of parallel environments end on the same step.
    may_repeat = "wall time" in sheet.header or bool(notes_on(tag, RETURN))
    for row, (seed, point) in enumerate(
        zip(_one_spelling(seeds), zip(*columns, strict=True), strict=True)
    ):
        step, _, value, _ = point
        if math.isnan(value):
            continue
        if not (step >= 0 and step.is_integer()):
            cell = sheet.columns["step"][row]
            raise sheet.error(row, f"the step {cell!r} is not a whole number of env steps.")
        key = names[row] or file.name, tasks[row] or file.task, configs[row], variants[row]
        number = seed_named(seed or file.seed, path)
        if values.setdefault((key, number, step), value) != value and not may_repeat:
            raise sheet.error(
                row,
                f"a second return for the same seed at step {step:,.0f}. "
                "Tell the curves apart with a seed, name or task column.",
            )
        points.setdefault(key, defaultdict(list))[number].append(point)
    if not points:
        raise InputError(f"{path} has a header, but no rows with a value of {metric}.")
    return [
        Group(
            printable(name),
            printable(task),
            one_per_seed([Trace.of(seed, *zip(*x, strict=True)) for seed, x in curves.items()]),
            config=config,
            variant=variant,
            # An export may hold curves from several files that each named no task.
            source=f"{path}, {name}" if "task" in sheet.columns and not task else str(path),
            notes=notes_on(tag, metric),
        )
        for (name, task, config, variant), curves in points.items()
    ]


def seed_named(text: str, path: Path) -> Seed:
    """A file that names no seed is a seed of its own, whatever other files are read with it."""
    whole = re.fullmatch(r"(\d{1,20})([.,]0*)?", text)
    return int(whole[1]) if whole else printable(text or f"{path.parent.name}/{path.stem}")


def _rows_of_metric(sheet: Sheet, metric: str) -> tuple[Sheet, str]:
    """A `value` column holds whatever a `metric` column, or else the file's name, says."""
    if (tag := sheet.headings["score"]) != "value":
        return sheet, tag
    if "metric" in sheet.columns:
        tags = [heading(tag) for tag in sheet.texts("metric")]
        tag = choose_tag(sheet.path, sheet.texts("metric"), metric)
        return sheet.only([other == heading(tag) for other in tags]), tag
    named = re.fullmatch(r"run-.+-tag-(.+?)( ?\(\d+\))?", sheet.path.stem)
    return sheet, choose_tag(sheet.path, [named[1]], metric) if named else tag


def _wandb_columns(path: Path, metric: str) -> dict[str, str]:
    """W&B exports a chart with one column for each run, headed `RUN - TAG`."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file), [])
    except (OSError, ValueError, csv.Error):
        return {}  # reading it as a table reports the error
    cells = [cell.rpartition(" - ") for cell in header if " - " in cell]
    for wanted in map(heading, tags_for(metric)):
        if found := {run: run + dash + tag for run, dash, tag in cells if heading(tag) == wanted}:
            return found
    return {}


def _is_summary(cells: Mapping[str, str]) -> bool:
    """Whether a row is a spreadsheet's total or average of the others."""
    words = r"(.* )?(sub)?totals?|sum|mean|average|avg|median|std|stdev|overall|all"
    labels = (cells.get(column, "") for column in ("first", "name", "task", "seed", "step"))
    return not cells.get("config") and any(re.fullmatch(words, heading(x)) for x in labels if x)


def _labels(sheet: Sheet, column: str) -> list[str]:
    """A column that is filled in some rows only was probably merged cells, so it is refused."""
    labels = [" ".join(label.split()) for label in sheet.texts(column)]
    exported = "config" in sheet.columns and column == "task"
    if any(labels) and not all(labels) and not exported:
        raise sheet.error(labels.index(""), f"the {column} is empty. Give it in every row.")
    return labels


def _one_spelling(labels: list[str]) -> list[str]:
    """Labels that differ only in case, Unicode form or a final full stop take the commonest."""
    counts = Counter(labels)
    keys = {x: unicodedata.normalize("NFKC", x).casefold().strip(".\0\u200b") for x in counts}
    usual = {keys[label]: label for label, _ in reversed(counts.most_common())}
    return [usual[keys[label]] for label in labels]
