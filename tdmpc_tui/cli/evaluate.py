"""`tdmpc eval`, `render`, `collect` and `inspect`, and the frames that the TUI plays."""

import json
import sys
from collections.abc import Callable
from typing import Any

import click

from ..formatting import score
from . import completion, options
from .output import say, say_json, say_table, sparing_stdout


def _acting_options(command: Callable[..., None]) -> Callable[..., None]:
    shared = [
        options.run,
        click.option("--seed", type=int, metavar="N", help="By default the run's own."),
        options.checkpoint,
        click.option(
            "--task",
            shell_complete=completion.tasks,
            help="A variant of the run's task, with the same observations and actions.",
        ),
        click.option(
            "--policy",
            metavar="dual|mpc|ddpg",
            shell_complete=completion.one_of("dual", "mpc", "ddpg"),
            help="Who acts; for LEXA, explorer or random.",
        ),
        click.option(
            "--opponent",
            metavar="random|perfect|mcts:N|RUN",
            shell_complete=completion.runs,
            help="In a board game.",
        ),
        options.device,
        options.overrides,
    ]
    for option in reversed(shared):
        command = option(command)
    return command


_episodes = click.option("--episodes", type=int, metavar="N", help="How many episodes to play.")
_goal = click.option(
    "--goal",
    metavar="NAME|IMAGE",
    shell_complete=completion.files,
    help="For LEXA. By default each in turn.",
)
_size = click.option(
    "--size",
    metavar="WxH",
    callback=lambda *given: given[-1] and options.parse_size(*given),
    help="By default 640x480, or 1280x720 with --overlay.",
)


@click.command("eval")
@_acting_options
@_episodes
@click.option("--save", is_flag=True, help="Keep the result with the run, in evaluations.jsonl.")
@options.as_json
def evaluate(as_json: bool, save: bool, **arguments: Any) -> None:
    """Score a checkpoint."""
    from .. import api
    from ..runs.evaluations import save_evaluation
    from ..runs.folder import find_run

    with sparing_stdout(as_json):
        result = api.evaluate(**_with_task(arguments))
    if save:
        asked = {key: x for key, x in arguments.items() if key != "run" and x not in (None, {})}
        save_evaluation(find_run(arguments["run"]), asked, _document(result))
    if as_json:
        say_json(_document(result))
        return
    say(_summary(result))
    if rows := [_row(name, x) for name, x in result.figures.items() if name != "success_rate"]:
        say_table(rows)
    if not result.figures.keys() & {"win_rate", "reached_rate"}:
        say("Returns: " + " ".join(f"{total:.1f}" for total in result.returns))


@click.command()
@_acting_options
@_episodes
@click.option(
    "-o",
    "--output",
    metavar="FILE.mp4",
    shell_complete=completion.files,
    help="By default in the run's videos/.",
)
@_size
@click.option("--overlay", is_flag=True, help="Run the plots of `inspect` beside the scene.")
@click.option("--camera", metavar="NAME|ID", help="One of the task's cameras.")
@_goal
@options.as_json
def render(as_json: bool, **arguments: Any) -> None:
    """Film a checkpoint as an MP4: by default one episode of the latest."""
    from .. import api

    with sparing_stdout(as_json):
        path, result = api.render(**_with_task(arguments))
    if as_json:
        say_json({"video": str(path), **_document(result)})
    else:
        say(f"{_summary(result)}\nWrote {path}")


@click.command()
@_acting_options
@_episodes
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    required=True,
    shell_complete=completion.folders,
    help="A new folder for the data set.",
)
@options.as_json
def collect(as_json: bool, opponent: str | None, **arguments: Any) -> None:
    """Record a checkpoint's episodes as a Minari data set, which `train --demos` takes."""
    from .. import api

    if opponent is not None:
        raise click.UsageError("--opponent is for board games, which cannot be collected.")
    with sparing_stdout(as_json):
        path, result = api.collect(**_with_task(arguments))
    if as_json:
        say_json({"path": str(path), **_document(result)})
    else:
        say(f"{_summary(result)}\nWrote {path}")


@click.command()
@_acting_options
@click.option(
    "-o",
    "--output",
    metavar="FILE.png",
    shell_complete=completion.files,
    help="Or .pdf or .svg. By default in the run's figures/.",
)
@_goal
@options.as_json
def inspect(as_json: bool, **arguments: Any) -> None:
    """Draw the model's predictions for an episode beside what happened."""
    from .. import api

    with sparing_stdout(as_json):
        found = api.inspect(**_with_task(arguments))
    if as_json:
        say_json({"figure": str(found.path), **_document(found.evaluation), **found.figures})
    else:
        say(f"{_summary(found.evaluation)}\nWrote {found.path}")


@click.command(hidden=True)
@options.run
@_episodes
@_size
def frames(run: str, episodes: int | None, size: tuple[int, int] | None) -> None:
    """Play for the TUI. Each line of stdin is a count of decisions, and gets a line of JSON."""
    from ..api import open_evaluator
    from ..runs.folder import find_run
    from ..training.inspecting import Inspector
    from ..training.video import Shot

    stdout, shot = sys.stdout, Shot(*size or ())
    with sparing_stdout(True):
        evaluator, seed = open_evaluator(run, "latest", None, {}, episodes=episodes, device="cpu")
        for reply in Inspector(find_run(run), evaluator).serve(shot, seed, map(int, sys.stdin)):
            click.echo(json.dumps(reply), file=stdout)


@click.command()
@options.run
def trust(run: str) -> None:
    """Agree to run the code that someone else's run names.

    That is a module in the current folder, or a function that makes its task.
    """
    from ..runs import trust as consent
    from ..runs.folder import find_run

    config = find_run(run).config()
    consent.trust(config)
    names = consent.named_code(config)
    say(f"Trusted {' and '.join(names)}." if names else f"{run} names no code that needs consent.")


def _with_task(arguments: dict[str, Any]) -> dict[str, Any]:
    from ..config.resolve import named_overrides

    rest = {key: value for key, value in arguments.items() if key != "task"}
    return rest | {"overrides": named_overrides(arguments["overrides"], task=arguments["task"])}


def _document(result: Any) -> dict[str, Any]:
    names = ("mean", "std") * bool(result.returns) + ("returns", "env_step")
    scores = {name: getattr(result, name) for name in names}
    return scores | {"failed_episodes": result.failed} | result.figures


def _row(name: str, value: float) -> list[str]:
    if name.startswith("info/"):
        return [name, f"{value:.4g}"]
    return [name.replace("_", " "), f"{value:.1%}"]


def _summary(result: Any) -> str:
    origin = f"the checkpoint at {result.env_step:,} env steps."
    if not (count := len(result.returns)):
        return f"From {origin} A picture is not scored."
    outcome, success = (
        f"Return {score(result.mean, result.std)}",
        result.figures.get("success_rate"),
    )
    if "reached_rate" in result.figures:  # a goal task has no reward
        outcome = f"Success {success:.0%}"
    elif success is not None:
        outcome += f", success {success:.0%}"
    failed = f" {result.failed} of them failed: the simulation became unstable." * bool(
        result.failed
    )
    return f"{outcome} over {count} episode{'s' * (count > 1)}, from {origin}{failed}"
