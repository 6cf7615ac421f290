"""The fields with which a form sends runs to Slurm. They are offered where `sbatch` is."""

import shutil
from collections.abc import Mapping

from ..errors import InputError
from ..runs.slurm import Request, require_cluster
from .forms import Values, WordSuggester, options
from .inputs import Field

_PLACES = ("here", "slurm")
_HINTS = {
    "where": "here, or slurm",
    "partition": "the cluster's default",
    "account": "your default",
    "time": "1h; out of time, a job saves and queues again",
    "gpus": "0 or 1 for each run",
    "memory": "the cluster's default, or as in 8G",
}
_SLURM_FIELDS = tuple(_HINTS)[1:]


def cluster_fields(values: Mapping[str, str]) -> list[Field]:
    if shutil.which("sbatch") is None:
        return []
    fields = [Field(name, values.get(name, ""), hint) for name, hint in _HINTS.items()]
    fields[0].suggester = WordSuggester(lambda: _PLACES)
    for field in fields[1:]:
        field.applies = on_slurm
    return fields


def cluster_values(values: Values) -> dict[str, str]:
    return {name: values[name] for name in _HINTS if name in values}


def on_slurm(values: Values) -> bool:
    typed = values.get("where", "").lower()
    return bool(typed) and "slurm".startswith(typed)


def placement(values: Values) -> list[str]:
    """The options of `train` and `resume` that put a run in the queue that the form names."""
    if not on_slurm(values):
        if not "here".startswith(values.get("where", "").lower()):
            raise InputError(f"Where is '{values['where']}'. Give here or slurm.")
        return ["--detach"]
    if values["gpus"] not in ("", "0", "1"):
        raise InputError("A run takes 0 or 1 GPUs.")
    asked = {
        "mem" if name == "memory" else name: values[name] for name in _SLURM_FIELDS if values[name]
    }
    gpus = asked.pop("gpus", "")
    require_cluster()
    Request(gpus_per_run=int(gpus or 0), **asked).check()
    return ["--slurm", *options(**asked, **{"gpus-per-run": gpus})]
