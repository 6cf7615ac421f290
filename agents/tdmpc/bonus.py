"""The chosen bonus, on TD-MPC's latent and on the scale of its rewards."""

import torch
from torch import Tensor

from ..bonuses.bonus import Bonus
from ..bonuses.curiosity import Curiosity
from ..bonuses.disagreement import Disagreement, Ensemble
from ..bonuses.introspective import LearnedReward
from ..common.noise import derive_seed
from ..common.normalizer import RunningMean
from ..common.replay import RingReplay
from .config import TDMPCConfig
from .networks import Networks

_MAX_BONUS = 10.0
_TINY = 1e-12


def _chosen(config: TDMPCConfig, networks: Networks, replay: RingReplay, seed: int) -> Bonus:
    spec, accelerator, Z = networks.spec, networks.accelerator, config.model.latent
    if config.bonus == "curiosity":
        return Curiosity(networks.encode, lambda z, action: networks.model.next(z, action)[0])
    if config.bonus == "disagreement":
        inputs = Z + spec.action_size
        ensemble = Ensemble(config.disagreement, inputs, Z, derive_seed(seed, 0), accelerator)
        return Disagreement(ensemble, networks.encode, replay, config.batch_size, seed)
    if config.bonus == "introspective":
        # A state says more steadily than a latent, which drifts, where an episode has been.
        encode = networks.encode if spec.pixels else networks.inputs
        features = Z if spec.pixels else spec.obs_shape[0]
        rest = replay, config.discount, seed, accelerator
        return LearnedReward(config.introspective, spec, encode, features, *rest)
    return Bonus()


class ScaledBonus:
    """A stored bonus is measured against the run's mean, and a recomputed one against its batch's.

    The second kind changes in size by orders of magnitude as it learns.
    """

    def __init__(
        self, config: TDMPCConfig, networks: Networks, replay: RingReplay, seed: int
    ) -> None:
        self.source = _chosen(config, networks, replay, seed)
        self._scaled = config.normalize_bonus or config.bonus in ("disagreement", "introspective")
        self.size = RunningMean(replay.device)

    def collected(self, obs: Tensor, action: Tensor, continues: Tensor) -> Tensor:
        """[N], for the newest transition's [2, N, ...] observations."""
        bonus = self.source.reward(obs, action[None])[0] * continues
        if self.source.recomputed:
            return self._measured(bonus) * (self.size.value > 0)
        if self._scaled:
            self.size.add(bonus.abs(), continues)
            return self._measured(bonus)
        return bonus

    @torch.no_grad()
    def sampled(self, obs: Tensor, action: Tensor, stored: Tensor) -> Tensor:
        """[H, B], for a batch."""
        if not self.source.recomputed:
            return stored
        bonus = self.source.reward(obs, action)
        self.size.value.copy_(bonus[0].abs().mean())
        return self._measured(bonus)

    def tensors(self) -> list[Tensor]:
        return list(self.size.state().values())

    def _measured(self, bonus: Tensor) -> Tensor:
        return (bonus / (self.size.value + _TINY)).clamp_(-_MAX_BONUS, _MAX_BONUS)
