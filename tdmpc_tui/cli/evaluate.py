"""`tdmpc eval`, `render`, `collect` and `inspect`, and the frames that the TUI plays."""

from __future__ import annotations

import json
import re
import sys
from typing import TYPE_CHECKING, Any

import click

from ..formatting import score
from . import completion, options
from .output import echo, echo_json, echo_table, stdout_to_stderr

if TYPE_CHECKING:
    from ..training.evaluation import Evaluation


def _parse_size(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,6})\s*[x\u00d7]\s*(\d{1,6})\s*", text.lower())):
        raise click.BadParameter(f"{text!r} is not WIDTHxHEIGHT, such as 1280x720.")
    return int(match[1]), int(match[2])


_acting_options = options.combine(
    options.run,
    click.option("--seed", type=int, metavar="N", help="By default the run's own."),
    options.checkpoint,
    click.option(
        "--task",
        shell_complete=completion.tasks,
        help="A variant of the run's task, with the same observations and actions.",
    ),
    options.policy("Who acts; for LEXA, explorer or random."),
    options.device,
    options.overrides,
)
_opponent = click.option(
    "--opponent",
    metavar="random|perfect|mcts:N|RUN",
    shell_complete=completion.runs,
    help="In a board game.",
)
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
    callback=_parse_size,
    help="By default 640x480, or 1280x720 with --overlay.",
)


@click.command("eval")
@_acting_options
@_opponent
@_episodes
@click.option("--save", is_flag=True, help="Keep the result with the run, in evaluations.jsonl.")
@options.as_json
def evaluate(as_json: bool, save: bool, **arguments: Any) -> None:
    """Score a checkpoint."""
    from .. import api
    from ..runs.evaluations import save_evaluation
    from ..runs.finding import find_run

    with stdout_to_stderr(as_json):
        result = api.evaluate(**arguments)
    if save:
        asked = {key: x for key, x in arguments.items() if key != "run" and x not in (None, {})}
        save_evaluation(find_run(arguments["run"]), asked, _document(result))
    if as_json:
        echo_json(_document(result))
        return
    echo(_summary(result))
    if rows := [_row(name, x) for name, x in result.figures.items() if name != "success_rate"]:
        echo_table(rows)
    if not result.figures.keys() & {"win_rate", "reached_rate"}:
        echo("Returns: " + " ".join(f"{total:.1f}" for total in result.returns))


@click.command()
@_acting_options
@_opponent
@_episodes
@options.output("FILE.mp4", "By default in the run's videos/.")
@_size
@click.option("--overlay", is_flag=True, help="Run the plots of `inspect` beside the scene.")
@click.option("--camera", metavar="NAME|ID", help="One of the task's cameras.")
@_goal
@options.as_json
def render(as_json: bool, **arguments: Any) -> None:
    """Render a checkpoint as an MP4: by default one episode of the latest."""
    from .. import api

    with stdout_to_stderr(as_json):
        path, result = api.render(**arguments)
    if as_json:
        echo_json({"video": str(path), **_document(result)})
    else:
        echo(f"{_summary(result)}\nWrote {path}")


@click.command()
@_acting_options
@_episodes
@options.output("DIR", "A new folder for the data set.", required=True)
@options.as_json
def collect(as_json: bool, **arguments: Any) -> None:
    """Record a checkpoint's episodes as a Minari data set, which `train --demos` takes."""
    from .. import api

    with stdout_to_stderr(as_json):
        path, result = api.collect(**arguments)
    if as_json:
        echo_json({"path": str(path), **_document(result)})
    else:
        echo(f"{_summary(result)}\nWrote {path}")


@click.command()
@_acting_options
@_opponent
@options.output("FILE.png", "Or .pdf or .svg. By default in the run's figures/.")
@_goal
@options.as_json
def inspect(as_json: bool, **arguments: Any) -> None:
    """Draw the model's predictions for an episode beside what happened."""
    from .. import api

    with stdout_to_stderr(as_json):
        found = api.inspect(**arguments)
    if as_json:
        echo_json({"figure": str(found.path), **_document(found.evaluation), **found.figures})
    else:
        echo(f"{_summary(found.evaluation)}\nWrote {found.path}")


@click.command(hidden=True)
@options.run
@_episodes
@_size
def frames(run: str, episodes: int | None, size: tuple[int, int] | None) -> None:
    """Play for the TUI. Each line of stdin is a count of decisions, and gets a line of JSON."""
    from ..api import open_evaluator
    from ..runs.finding import find_run
    from ..training.inspecting import Inspector
    from ..training.video import Shot

    stdout, shot = sys.stdout, Shot(*size) if size else Shot()
    with stdout_to_stderr(True):
        evaluator, seed = open_evaluator(run, "latest", None, {}, episodes=episodes, device="cpu")
        for reply in Inspector(find_run(run), evaluator).serve(shot, seed, map(int, sys.stdin)):
            click.echo(json.dumps(reply), file=stdout)


def _document(result: Evaluation) -> dict[str, Any]:
    scores = {"mean": result.mean, "std": result.std} if result.returns else {}
    facts = {"returns": result.returns, "env_step": result.env_step}
    return {**scores, **facts, "failed_episodes": result.failed, **result.figures}


def _row(name: str, value: float) -> list[str]:
    if name.startswith("info/"):
        return [name, f"{value:.4g}"]
    return [name.replace("_", " "), f"{value:.1%}"]


def _summary(result: Evaluation) -> str:
    origin = f"the checkpoint at {result.env_step:,} env steps."
    if not (count := len(result.returns)):
        return f"From {origin} A picture is not scored."
    outcome = f"Return {score(result.mean, result.std)}"
    success = result.figures.get("success_rate")
    if "reached_rate" in result.figures:  # a goal task has no reward
        outcome = f"Success {success:.0%}"
    elif success is not None:
        outcome += f", success {success:.0%}"
    summary = f"{outcome} over {count} episode{'s' * (count > 1)}, from {origin}"
    if result.failed:
        summary += f" {result.failed} of them failed: the simulation became unstable."
    return summary
