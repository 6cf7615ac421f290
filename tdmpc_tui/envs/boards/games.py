"""Loading a game, if it is of the kind that self-play can learn."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from ...errors import InputError, did_you_mean, import_extra

pyspiel = import_extra("pyspiel", "Board games", "games")

_TRIAL_GAMES, _TRIAL_MOVES = 10, 300


def load_game(name: str, parameters: Mapping[str, Any]) -> Any:
    return _load(name, json.dumps(parameters))


@lru_cache
def _load(name: str, parameters: str) -> Any:
    if (short := name.partition("(")[0]) not in pyspiel.registered_names():
        hint = did_you_mean(short, pyspiel.registered_names())
        raise InputError(f"OpenSpiel has no game '{short}'.{hint}")
    try:
        with _silenced():
            given = pyspiel.game_parameters_from_string(name)
            given.pop("name")
            game = pyspiel.load_game(short, given | json.loads(parameters))
            fault = _unsuitable(game)
    except (RuntimeError, TypeError, ValueError, LookupError) as error:
        raise InputError(f"Cannot make {name}: {str(error).splitlines()[0]}") from None
    if fault:
        raise InputError(f"{name} is not an alternating two-player game of pure skill: {fault}.")
    return game


def _unsuitable(game: Any) -> str | None:
    kind, kinds = game.get_type(), pyspiel.GameType
    faults = {
        f"its number of players is {game.num_players()}": game.num_players() != 2,
        "the players move at once": kind.dynamics != kinds.Dynamics.SEQUENTIAL,
        "it has chance": kind.chance_mode != kinds.ChanceMode.DETERMINISTIC,
        "it hides information": kind.information != kinds.Information.PERFECT_INFORMATION,
        "it is not zero-sum": kind.utility != kinds.Utility.ZERO_SUM,
        "OpenSpiel has no observation for it": not kind.provides_observation_tensor,
    }
    if game.new_initial_state().is_chance_node():
        faults["it starts with chance"] = True
    if any(faults.values()):
        return max(faults, key=faults.__getitem__)
    # OpenSpiel does not say whether the players alternate.
    rng = np.random.default_rng(0)
    for _ in range(_TRIAL_GAMES):
        state = game.new_initial_state()
        while not state.is_terminal() and state.move_number() < _TRIAL_MOVES:
            if state.is_chance_node():
                return "it has chance"
            mover = state.current_player()
            state.apply_action(rng.choice(state.legal_actions()))
            if state.current_player() == mover:
                return "a player can move twice in a row"
    return None


@contextmanager
def _silenced() -> Iterator[None]:
    """OpenSpiel's C++ prints each error that it also raises."""
    sys.stderr.flush()
    original, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(sink)
