"""Players that need no training. Each maps a position and a random generator to a move."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import InputError
from .games import pyspiel

Bot = Callable[[Any, np.random.Generator], int]

MAX_POSITIONS, _MAX_DEPTH = 100_000, 100
_UCT_C, _MEMORY_MB = 2.0, 1000  # those of OpenSpiel's own MCTS example


def random_move(state: Any, rng: np.random.Generator) -> int:
    moves = state.legal_actions()
    return moves[rng.integers(len(moves))]


def mcts(game: Any, simulations: int) -> Bot:
    """Return OpenSpiel's MCTS player, with one random rollout a leaf and its solver on."""

    def move(state: Any, rng: np.random.Generator) -> int:
        seed = int(rng.integers(2**31))
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(game, rollouts, _UCT_C, simulations, _MEMORY_MB, True, seed, False)
        return bot.step(state)

    return move


def perfect(game: Any) -> Bot:
    """Solve the whole game, and return a player that picks among the best moves at random."""
    too_large = InputError(
        f"The opponent 'perfect' is for games of up to {MAX_POSITIONS:,} positions, and "
        f"{game.get_type().short_name} has more. Use mcts:N."
    )
    solved: dict[tuple[int, str], dict[int, float]] = {}

    def move_values(state: Any) -> dict[int, float]:
        """Return the minimax value of each move, for the player to move."""
        if (key := (mover := state.current_player(), str(state))) not in solved:
            if len(solved) >= MAX_POSITIONS or state.move_number() > _MAX_DEPTH:
                raise too_large
            children = {move: state.child(move) for move in state.legal_actions()}
            solved[key] = {
                move: child.player_return(mover)
                if child.is_terminal()
                else -max(move_values(child).values())
                for move, child in children.items()
            }
        return solved[key]

    def move(state: Any, rng: np.random.Generator) -> int:
        options = move_values(state)
        best = [move for move, value in options.items() if value == max(options.values())]
        return best[rng.integers(len(best))]

    move_values(game.new_initial_state())
    return move
