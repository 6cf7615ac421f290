"""`tdmpc play`: a person against a board-game agent."""

from typing import Any, cast

import click

from ..errors import InputError
from . import options
from .output import echo

_MOVES_SHOWN, _MOVES_OFFERED = 5, 12
_BAR_WIDTH = 20


@click.command()
@options.run
@click.option("--second", is_flag=True, help="Let the agent begin.")
@options.checkpoint
@options.device
@options.overrides
def play(run: str, second: bool, checkpoint: str, overrides: dict[str, Any], device: str) -> None:
    """Play a board game against a run. Type a move, ? for the legal ones, undo or quit."""
    from ..config.tasks import is_game
    from ..runs.finding import find_run

    if not is_game(task := find_run(run).config().task):
        raise InputError(f"{run} learned {task}, which is not a board game. Watch it with render.")
    from .. import api
    from ..envs.boards.env import BoardEnv
    from ..envs.boards.notation import move_names, position_text
    from ..training.inference import TrainedPolicy

    evaluator, seed = api.open_evaluator(run, checkpoint, None, overrides, device=device)
    agent, game = TrainedPolicy(evaluator, seed), cast(BoardEnv, evaluator.env).game
    state = game.new_initial_state()
    person = state.current_player() ^ second
    echo(f"You move {'second' if second else 'first'}. Type a move, ? for a list, undo or quit.")
    while not state.is_terminal():
        names = move_names(state)
        if state.current_player() != person:
            decision = agent.decide(state)
            echo(_describe_decision(decision, names))
            state.apply_action(int(decision.action[0]))
            continue
        echo(f"\n{position_text(state)}\n")
        if (move := _ask_move(names, can_undo=state.move_number() >= 2)) == "quit":
            return
        moves = state.history()[:-2] if move == "undo" else [*state.history(), move]
        state = game.new_initial_state()
        for made in moves:
            state.apply_action(made)
    outcome = state.player_return(person)
    echo(f"\n{position_text(state)}\n")
    echo("You win." if outcome > 0 else "You lose." if outcome < 0 else "It is a draw.")


def _ask_move(names: dict[int, str], can_undo: bool) -> int | str:
    from ..envs.boards.notation import find_move

    while True:
        try:
            typed = input(f"Your move (such as {next(iter(names.values()))}): ").strip()
        except EOFError:
            return "quit"
        if (move := find_move(names, typed)) is not None:
            return move
        if typed.lower() in ("q", "quit", "exit"):
            return "quit"
        if typed.lower() == "undo":
            if can_undo:
                return "undo"
            echo("There is no move of yours to take back.")
        elif typed in ("?", ""):
            echo("  ".join(names.values()))
        else:
            legal = list(names.values())
            shown = "  ".join(legal[:_MOVES_OFFERED])
            if len(legal) > _MOVES_OFFERED:
                shown += "  ... (? lists them all)"
            echo(f"'{typed[:40]}' is not a legal move in this position. You can play: {shown}")


def _describe_decision(decision: Any, names: dict[int, str]) -> str:
    lines = [f"\nThe agent plays {names[decision.action[0]]}."]
    if "visits" in decision.extras:
        visits, q, value = (decision.extras[name][0] for name in ("visits", "q", "value"))
        lines[0] += f" It values its position at {value:+.2f}, where +1 is a win."
        tried = sorted((move for move in names if visits[move]), key=lambda m: (-visits[m], -q[m]))
        for move in tried[:_MOVES_SHOWN]:
            bar = "#" * round(_BAR_WIDTH * visits[move] / visits.sum())
            lines.append(
                f"  {names[move]:>8} {visits[move]:5.0f} visits  value {q[move]:+.2f}  {bar}"
            )
    return "\n".join(lines)
