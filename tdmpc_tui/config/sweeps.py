"""A sweep: presets x tasks x arms x values x seeds, from a file and options, as named configs."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, did_you_mean
from .catalog import PRESETS_DIR
from .presets import is_file_name, locate_preset
from .resolve import resolve
from .schema import MAX_SEED, Config
from .tables import Table, flatten, parse_value, read_toml, split_assignment
from .tasks import normalize_name

MAX_RUNS = 10_000
_KEYS = ("description", "presets", "tasks", "seeds", "steps", "set", "arms")
_MAX_TAG = 100
_TOKEN = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)  # quoted text, or else one character


class Point(NamedTuple):
    """One run of a sweep."""

    config: Config
    tag: str  # what sets it apart from its preset, fit for a folder's name


@dataclass(frozen=True)
class Sweep:
    presets: tuple[str, ...] = ()
    seeds: tuple[int, ...] = (1,)
    steps: Any = None
    values: Mapping[str, list[Any]] = field(default_factory=dict)  # by dotted key
    arms: Mapping[str, Table] = field(default_factory=dict)
    unnamed: frozenset[str] = frozenset()  # a file's fixed keys, which stay out of runs' names

    def with_options(
        self,
        presets: Iterable[str],
        seeds: str | None,
        steps: str | None,
        sets: Iterable[str],
        tasks: Iterable[str] = (),
    ) -> "Sweep":
        """Return the sweep with the command line's options in place of what its file says."""
        values: dict[str, list[Any]] = {}
        for key, text in map(split_assignment, [*(f"task={task}" for task in tasks), *sets]):
            values.setdefault(key, []).extend(_split_values(key, text))
        return replace(
            self,
            presets=tuple(presets) or self.presets,
            seeds=self.seeds if seeds is None else parse_seeds(seeds),
            steps=self.steps if steps is None else steps,
            values={**self.values, **values},
            unnamed=self.unnamed.difference(values),
        )

    def points(self) -> list[Point]:
        """List the runs seed by seed, so that a sweep cut short has the same seeds in each arm."""
        if not self.presets and "task" not in self.values:
            raise InputError("Name a sweep file, a preset or a task, as in --preset fish-swim.")
        axes = [self.presets, self.arms, self.seeds, *self.values.values()]
        if (count := math.prod(max(1, len(axis)) for axis in axes)) > MAX_RUNS:
            raise InputError(f"That is {count:,} runs, and a sweep has at most {MAX_RUNS:,}.")
        self._check_conflicts()
        settings = {point.config.model_dump_json(): point for point in self._settings()}
        return [
            Point(config.model_copy(update={"seed": seed}), tag)
            for seed in self.seeds
            for config, tag in settings.values()
        ]

    def _settings(self) -> Iterator[Point]:
        arms, budget = self.arms or {"": {}}, {} if self.steps is None else {"steps": self.steps}
        for preset, arm, *chosen in itertools.product(
            self.presets or [None], arms, *self.values.values()
        ):
            values = dict(zip(self.values, chosen, strict=True))
            label = {"group": arm} if arm else {}
            config = resolve(preset, {**budget, **values, **arms[arm], **label})
            named = sorted(values.keys() - self.unnamed - {"task"})
            words = [f"{key.rpartition('.')[2]}-{values[key]}" for key in named]
            yield Point(config, _tag([arm, *words] if arms[arm] else words))

    def _check_conflicts(self) -> None:
        taken = {"seed": "the seeds", **({} if self.steps is None else {"steps": "the steps"})}
        for key in self.values:
            if key in taken:
                raise InputError(f"Setting {key} contradicts {taken[key]} of the sweep.")
        taken |= dict.fromkeys(self.values, "a value that is set for every arm")
        for arm, table in self.arms.items():
            for key in table:
                if key in taken:
                    raise InputError(f"{key} in the arm '{arm}' contradicts {taken[key]}.")


def shipped_sweeps() -> list[str]:
    return sorted(path.stem for path in (PRESETS_DIR / "sweeps").glob("*.toml"))


def read_sweep(name: str) -> Sweep:
    """Read a file of the user's, or a shipped sweep by its name."""
    path = Path(locate_preset(name, Path()))
    if not is_file_name(name):
        clean, shipped = normalize_name(name).removeprefix("sweeps/"), shipped_sweeps()
        if clean not in shipped:
            raise InputError(
                f"'{name}' is neither a .toml file nor one of {', '.join(shipped)}."
                f"{did_you_mean(clean, shipped)} For a preset, use --preset."
            )
        path = PRESETS_DIR / "sweeps" / f"{clean}.toml"
    try:
        return _from_table(read_toml(path), path.parent)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def _from_table(table: Table, folder: Path) -> Sweep:
    for key in table:
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS) or " Settings go under [set]."
            raise InputError(f"a sweep has no key '{key:.80}'.{hint}")
    values, arms = table.get("set", {}), table.get("arms", {})
    tables = [values, arms, *(arms.values() if isinstance(arms, dict) else ())]
    if not all(isinstance(part, dict) for part in tables):
        raise InputError("[set] and each [arms.NAME] are tables of settings.")
    lists = {key: _listed(value) for key, value in flatten(values).items()}
    if "tasks" in table:
        if "task" in lists:
            raise InputError("tasks contradicts the task under [set].")
        lists["task"] = _listed(table["tasks"])
    presets = [str(name) for name in _listed(table.get("presets", []))]
    for key, listed in lists.items():
        if not listed:
            raise InputError(f"{key} has no values.")
    return Sweep(
        presets=tuple(locate_preset(name, folder) for name in presets),
        seeds=read_seeds(table.get("seeds", 1)),
        steps=table.get("steps"),
        values=lists,
        arms={name: flatten(arm) for name, arm in arms.items()},
        unnamed=frozenset(key for key, listed in lists.items() if len(listed) == 1),
    )


def read_seeds(value: Any) -> tuple[int, ...]:
    """Read a file's seeds: a number, text as `--seeds` takes it, or a list of those."""
    return parse_seeds(",".join(map(str, _listed(value))))


def parse_seeds(text: str, at_most: int = MAX_RUNS) -> tuple[int, ...]:
    """Read `1-3,7` as (1, 2, 3, 7)."""
    seeds: dict[int, None] = {}
    joined = re.sub(r" ?(-|\u2013|\.\.) ?", "-", " ".join(text.split()))
    for part in joined.replace(",", " ").split() or [text]:
        match = re.fullmatch(r"(\d{1,10})(?:-(\d{1,10}))?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span[-1] > MAX_SEED:
            raise InputError(f"'{part:.40}' is not a seed or a range of seeds, as in 1-3,7.")
        if len(seeds) + len(span) > at_most:
            raise InputError(f"That is more seeds than the limit of {at_most:,} runs.")
        seeds |= dict.fromkeys(span)
    return tuple(seeds)


def _split_values(key: str, text: str) -> list[Any]:
    """Split `A,B` at the commas that lie outside quotes and brackets."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    parts = [part.strip() for part in parts if part.strip()]
    if not parts or any(re.fullmatch(r"0\d+", part) for part in parts):
        raise InputError(
            f"{key}={text:.80} is not a list of values, as in A,B. Numbers take a decimal point, "
            "and no thousands separators."
        )
    return [parse_value(part, key) for part in parts]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tag(words: list[str]) -> str:
    """Join words for a folder's name, adding a digest if any character had to be left out."""
    exact = "-".join(words).replace(" ", "-")
    safe = re.sub(r"[^\w.-]+", "-", exact).encode()[:_MAX_TAG].decode(errors="ignore")
    digest = hashlib.sha256(exact.encode(errors="replace")).hexdigest()[:6]
    return safe if safe == exact else f"{safe}-{digest}"
