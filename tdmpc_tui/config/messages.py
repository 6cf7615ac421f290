"""One-line messages for pydantic's validation errors, with a guess at what was meant."""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches

from pydantic_core import ErrorDetails

from ..errors import did_you_mean
from .tables import flatten

# What other libraries call our settings.
_SYNONYMS = {
    "lr": "learning_rate",
    "gamma": "discount",
    "bs": "batch_size",
    "buffer_size": "capacity",
    "timesteps": "steps",
    "total_timesteps": "steps",
    "n_envs": "num_envs",
    "frame_skip": "action_repeat",
    "frame_stack": "frames",
    "learning_starts": "seed_steps",
    "grad_clip": "max_grad_norm",
    "polyak": "tau",
    "num_samples": "samples",
    "num_elites": "elites",
}


def explain_error(error: ErrorDetails, names: Sequence[str]) -> str:
    """Return the message for an error in a config, whose valid keys are `names`."""
    key, value = error_key(error), error["input"]
    if error["type"] == "extra_forbidden":
        key = next(iter(flatten({key: value})), key)
        return f"Unknown setting '{key:.80}'." + _suggest_setting(key, names)
    if error["type"] == "missing":
        return f"No {key} is set. Set it, or extend a preset that does."
    reason = error_reason(error)
    if error["type"] == "model_type":
        reason = f"expected a table of settings, as in {key}.KEY=VALUE"
    if not reason.endswith((".", "?")):
        reason += "."
    if error["type"] == "literal_error":
        reason += did_you_mean(str(value).lower(), error["ctx"]["expected"].split("'")[1::2])
    if isinstance(value, dict):
        return f"{key}: {reason}" if key else reason
    return f"{key:.80} = {value!r:.80}: {reason}"


def error_key(error: ErrorDetails) -> str:
    return ".".join(map(str, error["loc"]))


def error_reason(error: ErrorDetails) -> str:
    return error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")


def _suggest_setting(key: str, names: Sequence[str]) -> str:
    """Return a sentence that names the setting whose last word is nearest, or nothing.

    Many unrelated settings share a table, so the table only breaks ties.
    """
    table, _, word = key[:200].lower().rpartition(".")
    word = _SYNONYMS.get(word, word)
    words = {name: name.rpartition(".")[2] for name in names}
    nearest = get_close_matches(word, set(words.values()), n=1, cutoff=0.7)
    found = [name for name in names if words[name] in nearest]
    found = found or [name for name in names if len(word) > 3 and word in words[name]]
    if not found:
        return ""
    best = max(
        found, key=lambda name: SequenceMatcher(None, table, name.rpartition(".")[0]).ratio()
    )
    return f" Did you mean '{best}'?"
