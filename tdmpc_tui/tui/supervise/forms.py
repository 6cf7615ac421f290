"""The forms that resume, evaluate and render a run."""

from collections.abc import Sequence
from functools import partial

from ...config.resolve import named_overrides, override, override_for_acting, setting_names
from ...config.schema import Config
from ...config.tables import parse_value
from ...config.tasks import is_game
from ...errors import InputError
from ...runs.checkpoints import choose
from ...runs.resuming import resumed_config
from ..cluster import cluster_fields, on_slurm, placement
from ..forms import Form, Plan, Values, WordSuggester, assignments, options
from ..inputs import Field
from ..runs.row import Row, name_or_count
from ..text import counted, short_path

_CHECKPOINTS = "latest, best or an env step"


def resume_form(rows: Sequence[Row], cluster: Values) -> Form:
    config, subject = rows[0].run.config(), name_or_count(rows)
    finished = all(row.status.state == "finished" for row in rows)
    verb = "Extend" if finished else "Resume"
    steps = str(2 * max(row.status.steps for row in rows)) if finished else ""
    keys = WordSuggester(lambda: (f"{key}=" for key in setting_names(config.agent.name)))
    fields = [
        Field("steps", steps, "the new total, or else as before"),
        Field("device", hint="as before, or auto, cpu or cuda:N"),
        Field("overrides", hint="KEY=VALUE ...", suggester=keys),
        *cluster_fields(cluster),
    ]
    return Form(f"{verb} {subject}", verb, fields, partial(_plan_resume, rows))


def _plan_resume(rows: Sequence[Row], values: Values) -> Plan:
    words, overrides = assignments(values["overrides"])
    steps, device = values["steps"], values["device"]
    overrides = named_overrides(overrides, steps=steps or None, device=device or None)
    commands, queue = [], placement(values)
    where = ", on Slurm" if on_slurm(values) else ""
    for row in rows:
        config = resumed_config(row.run, row.status, overrides)
        if row.status.state == "finished" and config.steps <= row.status.env_step:
            raise InputError(
                f"{row.name} has finished its {row.status.env_step:,} env steps. Steps is the "
                "new total, so give more."
            )
        changes = options(steps=steps, device=device, set=words)
        commands.append(["resume", _argument(row), *changes, *queue])
    if len(rows) > 1:
        return Plan(f"{counted(len(rows), 'run')} will be queued{where}.", commands)
    return Plan(f"From {rows[0].status.env_step:,} to {config.steps:,} env steps{where}.", commands)


def evaluation_form(row: Row) -> Form:
    config = row.run.config()
    fields = [Field("episodes", str(config.eval.episodes)), *_acting_fields(config)]
    return Form(f"Evaluate {row.name}", "Evaluate", fields, partial(_plan, "eval", row, config))


def video_form(row: Row) -> Form:
    config = row.run.config()
    fields = [Field("episodes", "1"), *_acting_fields(config)]
    fields += [
        Field("size", hint="640x480, or 1280x720 with the overlay"),
        Field("overlay", hint="yes, to plot the agent's predictions beside the scene"),
    ]
    title = f"Render {row.name} as an MP4"
    return Form(title, "Render", fields, partial(_plan, "render", row, config))


def _acting_fields(config: Config) -> list[Field]:
    policies = ["default", *config.agent.POLICIES]
    fields = [
        Field("seed", hint="the run's own, or another for other episodes"),
        Field("checkpoint", "latest", _CHECKPOINTS, WordSuggester(lambda: ("latest", "best"))),
        Field("policy", hint=", ".join(policies), suggester=WordSuggester(lambda: policies)),
    ]
    if is_game(config.task):
        fields[2] = Field("opponent", config.eval.opponent, "random, perfect, mcts:N or a run")
    return fields


def _plan(command: str, row: Row, config: Config, values: Values) -> Plan:
    checkpoint = choose(row.run, values["checkpoint"] or "latest")[0]
    episodes = parse_value(values["episodes"] or "1")
    chosen = {name: values.get(name) or None for name in ("policy", "opponent")}
    acting = override_for_acting(config, named_overrides({}, episodes=episodes, **chosen))
    seed = values["seed"] and override(config, {"seed": parse_value(values["seed"])}).seed
    if (overlay := values.get("overlay", "").lower()) not in ("", "n", "no", "y", "yes"):
        raise InputError("Overlay is yes or no.")
    words = options(**{**values, "episodes": acting.eval.episodes, "seed": seed, "overlay": ""})
    if command == "eval":
        words.append("--save")
    if overlay.startswith("y"):
        words.append("--overlay")
    summary = (
        f"{counted(acting.eval.episodes, 'episode')} of the checkpoint at "
        f"{checkpoint.env_step:,} env steps."
    )
    return Plan(summary, [[command, _argument(row), *words]])


def _argument(row: Row) -> str:
    """Return the run's path, in a form that is not taken for an option or a home folder."""
    path = short_path(row.run.path)
    return f"./{path}" if path.startswith(("-", "~")) else path
