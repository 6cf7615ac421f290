"""Task names, known here without importing a simulator."""

import re
import sys
from collections.abc import Callable
from typing import Any

from ..agents.settings import parse_steps
from ..errors import InputError, did_you_mean
from .history import Body

GYM_PREFIX, GAME_PREFIX, GOALS_PREFIX = "gym:", "spiel:", "goals:"
ATARI_PREFIX = f"{GYM_PREFIX}ALE/"
DM_PREFIX, PYTHON_PREFIX = "dm:", "python:"
MODULE = r"[^\W\d]\w*(\.\w+)*"
MAX_OPPONENT_SIMULATIONS = 1_000_000

# dm_control's domain -> its tasks. A test holds this to the installed suite.
_SUITE = {
    "acrobot": "swingup swingup_sparse",
    "ball_in_cup": "catch",
    "cartpole": "balance balance_sparse swingup swingup_sparse two_poles three_poles",
    "cheetah": "run",
    "dog": "stand walk trot run fetch",
    "finger": "spin turn_easy turn_hard",
    "fish": "upright swim",
    "hopper": "stand hop",
    "humanoid": "stand walk run run_pure_state",
    "humanoid_CMU": "stand walk run",
    "lqr": "lqr_2_1 lqr_6_2",
    "manipulator": "bring_ball bring_peg insert_ball insert_peg",
    "pendulum": "swingup",
    "point_mass": "easy hard",
    "quadruped": "walk run escape fetch",
    "reacher": "easy hard",
    "stacker": "stack_2 stack_4",
    "swimmer": "swimmer6 swimmer15",
    "walker": "stand walk run",
}
_ACTION_REPEATS = {
    "cartpole": 8,
    "dog": 2,
    "finger": 2,
    "humanoid": 2,
    "humanoid_CMU": 2,
    "walker": 2,
}
_USUAL_ACTION_REPEAT = 4
# How many actions a domain or a task has. A test holds this to the installed suite.
_ACTIONS = {
    "acrobot": 1,
    "ball_in_cup": 2,
    "cartpole": 1,
    "cheetah": 6,
    "dog": 38,
    "finger": 2,
    "fish": 5,
    "hopper": 4,
    "humanoid": 21,
    "humanoid_CMU": 56,
    "lqr_2_1": 1,
    "lqr_6_2": 2,
    "manipulator": 5,
    "pendulum": 1,
    "point_mass": 2,
    "quadruped": 12,
    "reacher": 2,
    "stacker": 5,
    "swimmer6": 5,
    "swimmer15": 14,
    "walker": 6,
}
# Each goal task, with its action repeat.
GOAL_TASKS = {"goals:walker": 2, "goals:quadruped": 2, "goals:point-mass": 20}
# The functions that this process was given as tasks, by their names.
FUNCTIONS: dict[str, Callable[..., Any]] = {}


def normalize_name(name: str) -> str:
    """Return the canonical name of a suite task or preset: `Ball_In_Cup-catch` is `cup-catch`."""
    return re.sub(r"[\s_-]+", "-", name.strip().lower()).replace("ball-in-cup", "cup")


SUITE_TASKS = {
    normalize_name(f"{domain}-{task}"): (domain, task)
    for domain, tasks in _SUITE.items()
    for task in tasks.split()
}


def normalize_task(task: str) -> str:
    """Return a task's canonical name. Gymnasium ids are case-sensitive and stay as typed."""
    task = task.strip()
    if task.lower().startswith(GYM_PREFIX):
        address = task[len(GYM_PREFIX) :].strip()
        if not re.fullmatch(rf"({MODULE}:)?[\w./-]+", address):
            raise ValueError("expected gym:ID or gym:module:ID, such as gym:Pendulum-v1")
        return GYM_PREFIX + address
    if task.lower().startswith(GAME_PREFIX):
        game, bracket, parameters = task[len(GAME_PREFIX) :].partition("(")
        game = re.sub(r"[\s-]+", "_", game.strip().lower()) + bracket + parameters.replace(" ", "")
        if not re.fullmatch(r"\w+(\([\w=,.-]*\))?", game):
            raise ValueError("expected spiel:GAME, such as spiel:othello or spiel:go(board_size=9)")
        return GAME_PREFIX + game
    name = normalize_name(task)
    if name in SUITE_TASKS or name in GOAL_TASKS:
        return name
    prefix, colon, address = (part.strip() for part in task.partition(":"))
    prefix = prefix.lower() + colon
    if prefix in (DM_PREFIX, PYTHON_PREFIX):
        if not re.fullmatch(rf"{MODULE}:[\w<>-]+", address):
            raise ValueError(f"expected {prefix}module:function")
        return prefix + address
    # Another package's kind of task. A run of it opens where that package is not installed.
    if prefix != GOALS_PREFIX and re.fullmatch(r"[a-z][\w-]*:", prefix) and address.isprintable():
        return prefix + address
    if re.search(r"-v\d+$", task):
        raise ValueError(f"unknown task. Did you mean '{GYM_PREFIX}{task}'?")
    raise ValueError("unknown task." + did_you_mean(name, [*SUITE_TASKS, *GOAL_TASKS]))


def default_action_repeat(task: str) -> int:
    if task not in SUITE_TASKS:
        return _USUAL_ACTION_REPEAT if names_atari(task) else GOAL_TASKS.get(task, 1)
    return _ACTION_REPEATS.get(SUITE_TASKS[task][0], _USUAL_ACTION_REPEAT)


def expected_body(task: str) -> Body:
    """Return a suite task's body, and for any other the likeliest until it has been made."""
    if task not in SUITE_TASKS:
        return Body(actions=1, endings=True)
    domain, name = SUITE_TASKS[task]
    return Body(actions=_ACTIONS.get(domain) or _ACTIONS[name], endings=domain == "lqr")


def names_atari(task: str) -> bool:
    """Whether the name alone tells that the task is one of ale-py's games."""
    return bool(re.match(r"gym:(ale_py:|(.*:)?(ALE/|\w+NoFrameskip-v\d))", task))


def name_task(task: str | Callable[..., Any] | None, name: str | None = None) -> str | None:
    """Return a task's name. A function that makes an environment is registered under it.

    `name` is the one that a run already has for that function.
    """
    if task is None or isinstance(task, str):
        return task
    if not callable(task):
        raise InputError(
            f"task is {task!r:.80}. Give a name, or a function that makes a new environment."
        )
    if name is None:
        name = _function_name(task)
    elif not name.startswith(PYTHON_PREFIX):
        raise InputError(f"The run's task is {name}, which no function stands for.")
    FUNCTIONS[name] = task
    return name


def _function_name(task: Callable[..., Any]) -> str:
    """Return `python:module:function`, or `python:module:<function>` if it cannot be imported."""
    function = getattr(task, "func", task)  # of a functools.partial
    module, title = function.__module__, getattr(function, "__name__", "call")
    if getattr(sys.modules.get(module), title, None) is task:
        return f"{PYTHON_PREFIX}{module}:{title}"
    # Lambdas and partials share their names, so each further one gets a number.
    name = first = f"{PYTHON_PREFIX}{module}:<{title.strip('<>')}>"
    number = 1
    while FUNCTIONS.get(name, task) is not task:
        number += 1
        name = f"{first}-{number}"
    return name


def is_game(task: str) -> bool:
    return task.startswith(GAME_PREFIX)


def normalize_opponent(opponent: str) -> str:
    """Any name but those of the built-in opponents is a run's, and stays as typed."""
    name = opponent.lower().replace(" ", "")
    if name.partition(":")[0] != "mcts":
        return name if name in ("", "random", "perfect") else opponent
    count = parse_steps(name[5:]) if re.fullmatch(r"mcts:\d.*", name) else 0
    if not 2 <= count <= MAX_OPPONENT_SIMULATIONS:
        raise ValueError(f"expected mcts:N, with 2 to {MAX_OPPONENT_SIMULATIONS:,} simulations")
    return f"mcts:{count}"


def opponent_simulations(opponent: str) -> int:
    """Return the N of `mcts:N`, or else 0."""
    return int(opponent[5:]) if opponent.startswith("mcts:") else 0
