"""Finding presets, ours and the user's, and following their `extends`."""

from functools import cache
from pathlib import Path

from ..errors import InputError, did_you_mean
from .tables import Table, flatten, is_under, merge, nest, read_toml
from .tasks import normalize_name

PRESETS_DIR = Path(__file__).parent.parent / "presets"
DEFAULT_RECIPE = "recipes/tuned"
_MAX_CHAIN = 50
_OWN_TO_A_TASK = (
    *("published", "description", "episodes", "target_return", "agent.introspective.success"),
    *("env.action_repeat", "env.episode_limit", "env.reward", "env.kwargs", "eval.opponent"),
)


def preset_names() -> list[str]:
    """The shipped presets that name a task, plain ones first. Recipes are only for extending."""
    names = [name for name in _shipped() if not name.startswith(("recipes/", "sweeps/"))]
    return sorted(names, key=lambda name: (name.rpartition("/")[0], name))


@cache
def _shipped() -> list[str]:
    files = PRESETS_DIR.rglob("*.toml")
    return [file.relative_to(PRESETS_DIR).with_suffix("").as_posix() for file in files]


def is_file_name(name: str) -> bool:
    return name.strip().lower().endswith(".toml")


def find_preset(name: str, folder: Path = Path()) -> Path:
    """The file of a shipped preset, or of the user's own, relative to `folder`."""
    own = folder / Path(name.strip()).expanduser()
    if is_file_name(name):
        return own
    shipped = _shipped()
    if (clean := normalize_name(name)) in shipped:
        return PRESETS_DIR / f"{clean}.toml"
    hint = did_you_mean(clean, shipped)
    if Path(f"{own}.toml").is_file():
        hint = f" Did you mean '{name}.toml'?"
    raise InputError(f"Unknown preset '{name}'.{hint} `tdmpc presets` lists them.")


def load_preset(name: str, task: str | None = None) -> Table:
    """The preset's settings, laid over those of every preset that it extends.

    Once the task is replaced, by `task` or by a later file, what shipped presets say about
    their own task (such as its action repeat and published scores) no longer holds and is left out.
    """
    chain: dict[Path, Table] = {}
    path = find_preset(name)
    while True:
        if path.resolve() in chain:
            circle = " -> ".join(file.name for file in [*chain, path])
            raise InputError(f"Presets extend each other in a circle: {circle}.")
        if len(chain) == _MAX_CHAIN:
            raise InputError(f"'{name}' extends more than {_MAX_CHAIN} presets in a row.")
        table = chain[path.resolve()] = read_toml(path)
        if (parent := table.pop("extends", None)) is None:
            break
        if not isinstance(parent, str):
            raise InputError(f"{path}: extends names one preset or file, in quotes.")
        path = find_preset(parent, path.parent)

    final_task = task or next((table["task"] for table in chain.values() if "task" in table), "")
    merged: Table = {}
    for path, table in reversed(chain.items()):
        merged = merge(merged, table)
        shipped = path.is_relative_to(PRESETS_DIR.resolve())
        if (
            shipped
            and "task" in merged
            and normalize_name(merged["task"]) != normalize_name(str(final_task))
        ):
            flat = flatten(merged).items()
            merged = nest({key: value for key, value in flat if not is_under(key, _OWN_TO_A_TASK)})
    return merged


def summaries() -> list[Table]:
    """Each shipped preset's name, task, budget and description, without validating any."""
    tables = {name: load_preset(name) for name in preset_names()}
    defaults = {"task": "", "steps": "100k", "description": ""}
    return [
        {"name": name} | {key: table.get(key, default) for key, default in defaults.items()}
        for name, table in tables.items()
    ]
