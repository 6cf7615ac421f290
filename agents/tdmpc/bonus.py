"""The chosen bonus, on TD-MPC's latent and on the scale of its rewards."""

import torch
from torch import Tensor

from ..bonuses.bonus import MAX_BONUS, TINY, Bonus
from ..bonuses.curiosity import Curiosity
from ..bonuses.disagreement import Disagreement, Ensemble
from ..bonuses.introspective import LearnedReward, RewardModel
from ..common.acceleration import CompiledStep
from ..common.encoders import side_by_side
from ..common.noise import derive_seed
from ..common.replay import ReplayBuffer
from ..common.state import Component
from ..core import Obs
from .config import TDMPCConfig
from .curiosity import FadingCuriosity
from .model import TDMPCModel


def _chosen(config: TDMPCConfig, model: TDMPCModel, replay: ReplayBuffer, seed: int) -> Bonus:
    spec, accelerator, Z = model.spec, model.accelerator, config.model.latent

    def predict(latent: Tensor, action: Tensor) -> Tensor:
        return model.told.network.next(latent, action)[0]

    if config.bonus == "curiosity" and config.curiosity == "fading":
        return FadingCuriosity(model.encode, predict, accelerator)
    if config.bonus == "curiosity":
        return Curiosity(model.encode, predict)
    if config.bonus == "disagreement":
        inputs = Z + spec.action_size
        ensemble = Ensemble(config.disagreement, inputs, Z, derive_seed(seed, 0), accelerator)
        return Disagreement(ensemble, model.encode, replay, config.slices(spec.pixels), seed)
    if config.bonus == "none":
        return Bonus()

    def encode(obs: Obs) -> Tensor:
        # A state says more steadily than a latent, which drifts, where an episode has been.
        return model.encode(obs) if spec.pixels else side_by_side([*model.normalizer(obs).values()])

    size = Z if spec.pixels else model.told.network.features.features
    reward = RewardModel(config.introspective, spec, size, derive_seed(seed, 0), accelerator)
    return LearnedReward(reward, encode, replay, config.discount, derive_seed(seed, 1))


class ScaledBonus(Component):
    """A stored bonus is normalised by the run's mean, and a recomputed one by its batch's."""

    def __init__(
        self, config: TDMPCConfig, model: TDMPCModel, replay: ReplayBuffer, seed: int
    ) -> None:
        self._replay, self.source = replay, _chosen(config, model, replay, seed)
        self._normalize = config.normalize_bonus or isinstance(self.source, FadingCuriosity)
        self._count, self._size = (model.accelerator.zeros(dtype=torch.float64) for _ in range(2))
        self.newest = None if config.bonus == "none" else CompiledStep(self._newest, minor=True)

    @torch.no_grad()
    def sampled(self, obs: Obs, action: Tensor, stored: Tensor) -> Tensor:
        """Return the [H, B] bonuses of a batch."""
        if not self.source.recomputed:
            return stored
        bonus = self.source.reward(obs, action)
        self._size.copy_(bonus[0].abs().mean())
        return self.normalized(bonus)

    @torch.no_grad()
    def _newest(self) -> Tensor:
        """Return the [N] bonuses of the transitions that the replay buffer has just been given."""
        replay = self._replay
        envs = torch.arange(replay.num_envs, device=replay.device)
        before = (replay.span[1] - 2).clamp(min=0).expand_as(envs)
        obs, columns, valid = replay.slices(before, envs, 1)
        bonus = (self.source.reward(obs, columns["action"]) * valid)[0]
        if not self.source.recomputed:
            self._count += valid.sum()
            self._size += ((bonus.abs() - self._size) * valid).sum() / self._count.clamp(min=1)
        return self.normalized(bonus) * (self._size > 0)

    def normalized(self, bonus: Tensor) -> Tensor:
        if not self._normalize:
            return bonus
        return (bonus / (self._size + TINY)).clamp_(-MAX_BONUS, MAX_BONUS)
