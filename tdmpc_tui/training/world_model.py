"""A loaded TD-MPC agent, which offers its model beside its policy."""

from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from ..agents.core import Step
from ..agents.tdmpc.config import TDMPCConfig
from ..agents.tdmpc.learner import NORMALIZED_REWARD
from ..agents.tdmpc.model import TDMPCModel
from ..agents.tdmpc.policy import DualPolicy
from ..envs.observer import Observer
from ..envs.spaces import Obs
from ..errors import InputError, RunError
from ..runs import checkpoints
from ..runs.folder import Run
from .evaluation import Evaluator
from .inference import TrainedPolicy, batch_of_one
from .serialization import from_bytes


class Prediction(NamedTuple):
    """What the model expects of one decision."""

    latent: np.ndarray  # [..., Z]
    reward: np.ndarray  # [...]
    ending: np.ndarray  # [...] the chance that the episode really ends


class TrainedTDMPC(TrainedPolicy):
    """Actions, rewards and values are in the task's own units. No method disturbs the episode.

    Latents and actions may have any leading axes, which broadcast.
    """

    def __init__(self, evaluator: Evaluator, seed: int, run: Run) -> None:
        super().__init__(evaluator, seed)
        self._config = cast("TDMPCConfig", evaluator.config.agent)
        self._model, self._seed = cast("TDMPCModel", evaluator.actor.model), seed
        self._told = self._model.told.network
        # Read now, since a live run soon replaces its checkpoint. Acting does not need it.
        self._reward_unit: float | RunError
        try:
            self._reward_unit = _reward_unit(run, self._config, evaluator.actor.env_step)
        except RunError as error:
            self._reward_unit = error

    @torch.no_grad()
    def encode(self, *observations: Any) -> np.ndarray:
        """Return an observation's [Z] latent. For stacked frames, give the earlier ones first."""
        device = self._model.accelerator.device
        obs = {k: torch.as_tensor(x, device=device) for k, x in self._seen(observations).items()}
        return _array(self._model.encode(obs), ())

    @torch.no_grad()
    def predict(self, latent: Any, action: Any) -> Prediction:
        """Imagine one decision. The reward includes the exploration bonus, if there is one."""
        latents, actions, axes = self._rows(latent, action)
        following, reward, logit = self._told.next(latents, actions)
        ending = torch.zeros_like(reward) if logit is None else logit.sigmoid()
        return Prediction(*(_array(x, axes) for x in (following, self._unscaled(reward), ending)))

    @torch.no_grad()
    def value(self, latent: Any, action: Any = None) -> np.ndarray:
        """Return Q, the discounted return after `action`, which by default is the DDPG policy's."""
        latents, actions, axes = self._rows(latent, action)
        return _array(self._unscaled(self._told.min_Q(latents, actions)), axes)

    def plan(self, *observations: Any) -> np.ndarray:
        """Plan afresh from what `encode` takes. Returns the [horizon, ...] actions of the mean."""
        config = self._config.model_copy(update={"selection": "mpc"})
        planner, no = DualPolicy(config, self._model, "eval", 1, self._seed), np.zeros(1, bool)
        step = Step(self._seen(observations), np.zeros(1, np.float32), ~no, no, no)
        planner(step, self._evaluator.actor.env_step)
        mean = planner.mean[:, 0].numpy(force=True)
        return np.array([self.spaces.action.to_task(action) for action in mean])

    def _seen(self, observations: tuple[Any, ...]) -> Obs:
        if not observations:
            raise InputError("Give an observation.")
        observer = Observer(self.spaces)
        return batch_of_one([self._observe(each, observer) for each in observations][-1])

    def _rows(self, latent: Any, action: Any) -> tuple[Tensor, Tensor, tuple[int, ...]]:
        """Return [M, Z] latents, [M, A] actions, and the leading axes that became M."""
        accelerator, space, Z = (
            self._model.accelerator,
            self.spaces.action,
            self._config.model.latent,
        )
        latent = np.asarray(latent, np.float32)
        if latent.shape[-1:] != (Z,):
            raise InputError(f"A latent has {Z} values, and this has the shape {latent.shape}.")
        try:
            taken = np.zeros(space.size) if action is None else space.from_task(action)
            axes = np.broadcast_shapes(latent.shape[:-1], taken.shape[:-1])
        except ValueError as error:
            raise InputError(f"The model cannot take that action: {error}") from None
        latents, actions = (
            torch.tensor(x, device=accelerator.device).expand(*axes, -1).reshape(-1, x.shape[-1])
            for x in (latent, taken)
        )
        latents = latents.to(accelerator.dtype)
        return latents, self._model.actor.network(latents) if action is None else actions, axes

    def _unscaled(self, rewards: Tensor) -> Tensor:
        if isinstance(self._reward_unit, RunError):
            raise self._reward_unit
        return rewards * self._reward_unit


def _reward_unit(run: Run, config: TDMPCConfig, env_step: int) -> float:
    """Return the task's reward for each unit of the one that the agent learned."""
    if not config.normalize_rewards:
        return 1.0
    learner = from_bytes(checkpoints.choose(run, env_step)[0].read(checkpoints.LEARNER))
    return float(learner["agent.learner.largest_reward"]) / NORMALIZED_REWARD


def _array(rows: Tensor, axes: tuple[int, ...]) -> np.ndarray:
    return rows.float().numpy(force=True).reshape((*axes, *rows.shape[1:]))
