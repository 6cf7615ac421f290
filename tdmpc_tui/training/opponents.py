"""Who plays the other side when a board-game agent is evaluated."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ..agents.common.acceleration import Accelerator
from ..agents.core import OBSERVATION, Decision, Player, Step
from ..config.schema import Config
from ..config.tasks import opponent_simulations
from ..envs import Env
from ..envs.boards import bots
from ..envs.boards.env import BoardEnv
from ..errors import InputError
from ..runs.finding import find_run
from .actor import Actor
from .factory import check_shapes, make_envs
from .saving import load_weights

_OPENING_MOVES = 2


class Opponent:
    """A bot or a run. Two trained agents would play one game over and over, so each pair of their
    games, one on either colour, starts from a random opening."""

    def __init__(self, config: Config, env: Env, accelerator: Accelerator) -> None:
        name, game = config.eval.opponent, cast(BoardEnv, env).game
        self._bot: bots.Bot = bots.random_move
        self._rival: Actor | None = None
        if simulations := opponent_simulations(name):
            self._bot = bots.mcts(game, simulations)
        elif name == "perfect":
            self._bot = bots.perfect(game)
        elif name not in ("", "random"):
            self._rival = self._load(name, config, accelerator)

    def match(self, agent: Player, envs: Sequence[Env], seed: int) -> Player:
        """Return a player for both sides: the agent on each env's `side`, and we on the other."""
        rival = self._rival.policy(len(envs), seed) if self._rival else None
        # A rival sees the board in its own way: it may have been trained with another history.
        views = make_envs(self._rival_config, len(envs)) if rival else []

        def play(step: Step) -> Decision:
            own = agent(step)
            action = own.action.copy()
            boards = cast(Sequence[BoardEnv], envs)
            replies = action
            if rival:
                obs = [
                    view.follow(board)[OBSERVATION]
                    for view, board in zip(cast(Sequence[BoardEnv], views), boards, strict=True)
                ]
                replies = rival(replace(step, obs={OBSERVATION: np.array(obs)})).action
            for index, env in enumerate(boards):
                if env.state.is_terminal():
                    continue
                game, theirs = env.trial or 0, env.elapsed % 2 != env.side
                if rival and env.elapsed < _OPENING_MOVES:
                    rng = np.random.default_rng([seed, game // 2, env.elapsed])
                    action[index] = bots.random_move(env.state, rng)
                elif theirs:
                    rng = np.random.default_rng([seed, game, env.elapsed])
                    action[index] = replies[index] if rival else self._bot(env.state, rng)
            return Decision(action, own.extras)

        return play

    def _load(self, name: str, config: Config, accelerator: Accelerator) -> Actor:
        try:
            run = find_run(name)
        except InputError as error:
            raise InputError(f"An opponent is random, perfect, mcts:N or a run. {error}") from None
        self._rival_config = theirs = run.config()
        if (theirs.task, theirs.env.kwargs) != (config.task, config.env.kwargs):
            raise InputError(
                f"{run.name} learned {theirs.task} {theirs.env.kwargs}, so it cannot play "
                f"{config.task} {config.env.kwargs}."
            )
        actor = Actor(theirs, make_envs(theirs, 1)[0].spec, accelerator)
        weights, env_step = load_weights(run)
        with check_shapes(f"{run.name}'s weights do not fit its config:"):
            actor.load(weights, env_step)
        return actor
