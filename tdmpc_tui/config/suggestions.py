"""Guessing which setting an unknown key was meant to be."""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches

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


def suggest_setting(key: str, names: Sequence[str]) -> str:
    """Return a sentence that names the setting whose last word is nearest, or nothing.

    A shared table is no likeness, so it only decides between settings with the same last word.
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
