"""A game as an environment in which the agent makes both players' moves."""

from typing import Any

import numpy as np

from ...agents.core import OBSERVATION, ObsSpec, Spec
from ...config.env import EnvConfig
from ...errors import InputError
from ..actions import ActionSpace
from ..base import Env
from ..errors import SimulationError
from ..spaces import Obs, Spaces
from .games import load_game, pyspiel
from .picture import draw

_MOVE_LIMIT = 1000  # chess's own is 17,695


class BoardEnv(Env):
    """A reward is for whoever just moved. The observation has one more plane, for whose turn it is.

    An episode's score is for one `side`: the first mover in training, and each in turn in trials.
    """

    seconds_per_step = 0.5
    parallel_trials = 50

    def __init__(self, name: str, config: EnvConfig) -> None:
        self.game = load_game(name, config.kwargs)
        self.state = self.game.new_initial_state()
        self._first_mover = self.state.current_player()  # in chess it is player 1
        shape = self.game.observation_tensor_shape()
        frames = config.frames * (len(shape) == 3)
        self._shape = (shape[0] + 1, *shape[1:]) if frames else (int(np.prod(shape)) + 1,)
        stacked = (self._shape[0] * (frames or 1), *self._shape[1:])
        A = self.game.num_distinct_actions()
        obs = ObsSpec(stacked, "board", frames) if frames else ObsSpec(stacked)
        spec = Spec({OBSERVATION: obs}, A, True, can_terminate=True, two_players=True)
        spaces = Spaces(spec, {}, ActionSpace((), "int64", counts=(A,), starts=(0,)))
        super().__init__(name, config, spaces, min(self.game.max_game_length(), _MOVE_LIMIT))

    @property
    def side(self) -> int:
        """0 for the first mover, and 1 for the second."""
        return (self.trial or 0) % 2

    def observation(self) -> Obs:
        state = self.state
        mover = (
            1 - state.full_history()[-1].player if state.is_terminal() else state.current_player()
        )
        turn = mover ^ self._first_mover
        own = state.observation_tensor(mover)
        planes = np.full(self._shape, turn, np.float32)
        planes.reshape(-1)[: len(own)] = own
        return {OBSERVATION: self.observer.stack(OBSERVATION, planes)}

    def legal(self) -> np.ndarray:
        mask = np.zeros(self.spec.action_size, bool)
        mask[self.state.legal_actions()] = True
        return mask

    def result(self, total: float) -> tuple[float, dict[str, float]]:
        """A game that was cut short is a draw."""
        score = self._outcome(self._first_mover ^ self.side) if self.state.is_terminal() else 0.0
        return score, {"win_rate": score > 0, "draw_rate": score == 0, "loss_rate": score < 0}

    def show(self, position: Any) -> Obs:
        """Take up a caller's position, with as much of its history as the agent sees."""
        if not isinstance(position, pyspiel.State) or position.is_terminal():
            raise InputError("Expected the pyspiel.State of a game that is not over.")
        theirs, ours = position.get_game(), self.game
        if _rules(theirs) != _rules(ours):
            raise InputError(f"That is a position of {theirs}, and the agent plays {ours}.")
        obs = self.reset(0)
        for move in position.history():
            if move not in self.state.legal_actions():
                break
            self.state.apply_action(move)
            obs = self.observation()
        if str(self.state) != str(position):  # it was set up, as from a FEN, so it has no past
            self.observer.reset()
            self.state = position.clone()
            obs = self.observation()
        return obs

    def follow(self, other: "BoardEnv") -> Obs:
        """Return our own observation of another environment's game. Call it after each move."""
        if not other.elapsed:
            self.observer.reset()
        self.state = other.state
        return self.observation()

    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        if camera is not None:
            raise InputError("--camera is for Control Suite tasks.")
        return draw(self.state, width, height)

    def close(self) -> None:
        pass

    def _reset(self, seed: int) -> None:
        self.state = self.game.new_initial_state()

    def _advance(self, action: Any) -> tuple[float, bool, bool]:
        state, mover = self.state, self.state.current_player()
        if action not in state.legal_actions():
            raise SimulationError(f"move {action} is illegal")
        state.apply_action(action)
        if state.current_player() == mover:
            raise SimulationError("a player moves twice in a row")
        over = state.is_terminal()
        return self._outcome(mover) if over else 0.0, over, False

    def _state(self) -> object:
        return self.state

    def _outcome(self, player: int) -> float:
        return self.state.player_return(player) / self.game.max_utility() + 0.0  # never -0.0


def _rules(game: Any) -> tuple[object, ...]:
    return game.get_type().short_name, game.observation_tensor_shape(), game.num_distinct_actions()
