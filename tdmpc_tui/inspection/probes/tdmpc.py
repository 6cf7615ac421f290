"""TD-MPC: the plan, both Q values, and the latent model."""

import torch
from torch import Tensor

from ...agents.core import Obs, State
from ...agents.tdmpc.config import TDMPCConfig
from ...agents.tdmpc.learner import NORMALIZED_REWARD
from ...agents.tdmpc.model import TDMPCModel
from ..readings import Reading
from .probe import Probe, Situation, snapshot


class TDMPCProbe(Probe):
    REMEDIES = {  # noqa: RUF012
        "value": "Try more critics (agent.model.critics) or a lower agent.learning_rate.",
        "saturation": "Try a higher agent.loss.saturation or a lower agent.policy_rate_ratio.",
        "reward": "Try a higher agent.beta or agent.noise.end, or a denser reward.",
    }

    def __init__(self, config: TDMPCConfig, model: TDMPCModel) -> None:
        super().__init__(config, model)
        self.depth, self.discount = config.horizon, config.discount
        self.bonus_weight = 0 if config.bonus == "none" else config.beta / 2
        self.needs_calibrating = config.normalize_rewards
        self._told, self._actor = model.told.network, model.actor.network

    def calibrate(self, learner: State) -> None:
        self.reward_scale = NORMALIZED_REWARD / float(learner["largest_reward"])
        if (fade := learner.get("bonus.source.fade")) is not None:
            self.bonus_weight = self.config.beta / 2 * float(fade)

    def read(self, reading: Reading, situation: Situation) -> None:
        policy = situation.policy
        latent = self.model.encode(self.observed(situation))
        offers = {"DDPG": self._actor(latent)}
        if self.config.selection != "ddpg":
            offers = {"MPC": policy.planned, **offers}
            reading.plan, reading.spread = snapshot(policy.mean[:, 0]), snapshot(policy.std[:, 0])
        values = self._told.min_Q(latent.repeat(len(offers), 1), torch.cat([*offers.values()]))
        reading.q = dict(zip(offers, map(self.in_task_units, values), strict=True))
        reading.value = reading.q[reading.source]
        reading.latent, reading.seen = latent[0], latent[0].float()

    def imagine(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        return self._told.next(latent, action)[:2]

    def assess(self, obs: Obs) -> tuple[Tensor, Tensor]:
        latent = self.model.encode(obs)
        action = self._actor(latent)
        return self._told.min_Q(latent, action), action
