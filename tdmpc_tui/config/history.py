"""What made a run differ from one that was trained from scratch, with its present settings."""

from typing import Any

from pydantic import Field, JsonValue

from ..agents.settings import Settings
from .tables import is_under

# The settings that bear on what a run learns, or on what its scores mean.
_CONSEQUENTIAL = ("agent", "env.episode_limit", "eval.policy", "eval.opponent")


class Body(Settings):
    """The facts about a task that decide a recipe's size."""

    actions: int
    endings: bool  # whether an episode can really end
    longest_episode: int | None = None  # in decisions, if the task states a limit


class Origin(Settings):
    """The run whose weights `--init-from` took. Format 1 did not record which it was."""

    run: str = ""
    preset: str = ""
    task: str = ""
    env_step: int = 0


class Demos(Settings):
    """The data set that `--demos` named. The run keeps a copy, which has this checksum."""

    name: str
    episodes: int
    crc: int


class Change(Settings):
    """The settings that a resume changed, by dotted key."""

    env_step: int
    before: dict[str, JsonValue]
    after: dict[str, JsonValue]


class History(Settings):
    """The `[history]` table of `config.toml`, which the program writes and users cannot set."""

    first_steps: int | None = None  # the budget that shares such as "10%" were taken of
    body: Body | None = None  # the task's, where that changed the recipe's size
    init_from: Origin | None = None
    demos: Demos | None = None
    changes: list[Change] = Field(default_factory=list)

    def distinctions(self) -> dict[str, Any]:
        """Return what keeps the run out of a group of ordinary seeds: nothing, if it is one."""
        found: dict[str, Any] = {}
        if origin := self.init_from:
            label = origin.preset if origin.task in origin.preset else origin.task
            found["init_from"] = f"{label}@{origin.env_step}" if origin.run else True
        if self.demos:
            found["demos"] = f"{self.demos.name}@{self.demos.episodes}"
        for change in self.changes:
            for key in change.before | change.after:
                if is_under(key, _CONSEQUENTIAL):
                    found.setdefault(f"{key} until {change.env_step}", change.before.get(key))
        return found
