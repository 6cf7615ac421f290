"""Introspective RL (Kwak and Zhang, 2017): a reward learned from successes and failures."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..common.acceleration import Accelerator, CompiledStep
from ..common.encoders import rows_of
from ..common.metrics import MeanLosses
from ..common.networks import joined, mlp, seeded
from ..common.noise import Noise
from ..common.replay import ReplayBuffer
from ..common.state import counter
from ..common.weights import Adam, Weights
from ..core import Obs, Spec, Step
from .bonus import Bonus, Encoder
from .config import IntrospectiveSettings
from .episodes import Episodes

_MAX_NORM = 10.0


def episode_loss(rewards: Tensor, weight: Tensor, label: Tensor, sparsity: float) -> Tensor:
    """The paper's prose: (y - sum_t R_t)^2 + lambda sum_t |R_t|, for [K, B] rewards."""
    weighted = rewards * weight
    return ((label - weighted.sum(0)).square() + sparsity * weighted.abs().sum(0)).mean()


def step_loss(rewards: Tensor, weight: Tensor, label: Tensor, sparsity: float) -> Tensor:
    """The paper's equation: (y - R_t)^2 + lambda |R_t| at each step."""
    costs = (label - rewards).square() + sparsity * rewards.abs()
    return (costs * weight).sum() / weight.sum().clamp(min=1)


def separating_direction(sums: Tensor, label: Tensor) -> Tensor:
    """The unit vector from the failures' mean of [B, F] feature sums to the successes'.

    That is Abbeel and Ng's widest margin between two policies. It is zero until both are seen.
    """
    good, bad = sums[label > 0], sums[label < 0]
    return F.normalize(good.mean(0) - bad.mean(0), dim=0).nan_to_num()


class RewardModel(Weights):
    """R'(s, a). It has an output for each discrete action, or takes a continuous one as input."""

    def __init__(
        self,
        settings: IntrospectiveSettings,
        spec: Spec,
        features: int,
        seed: int,
        accelerator: Accelerator,
    ) -> None:
        self.settings, self.spec, self.deep = settings, spec, settings.model == "deep"
        A = spec.action_size
        inputs, outputs = (features, A) if spec.discrete else (features + A, 1)
        hidden = [settings.width, settings.width] if self.deep else []
        with seeded(seed):
            super().__init__(mlp(inputs, hidden, outputs, zero=True), accelerator)
        # A step's share of a sum is small, and would otherwise drown in Adam's own jitter.
        self._scale = 1 / settings.steps if self.deep and settings.loss == "episode" else 1.0

    def by_action(self, features: Tensor) -> Tensor:
        """Return [M, A], for discrete actions."""
        return self.network(features).float() * self._scale

    def __call__(self, features: Tensor, action: Tensor) -> Tensor:
        if self.spec.discrete:
            return self.by_action(features).gather(1, action[:, None])[:, 0]
        return self.by_action(joined(features, action))[:, 0]


class LearnedReward(Bonus):
    """Fits a `RewardModel` to the replay buffer's successes and failures."""

    def __init__(
        self, model: RewardModel, encode: Encoder, replay: ReplayBuffer, discount: float, seed: int
    ) -> None:
        self.model, self._encode, self._discount = model, encode, discount
        self._settings = settings = model.settings
        self.recomputed = not settings.frozen
        self._adam = Adam(model, settings.learning_rate, _MAX_NORM)
        self._episodes, self._calls = Episodes(settings, replay), counter()
        self._noise = Noise(seed, replay.device, uniform={"episodes": (2, settings.episodes)})
        self._losses = MeanLosses(["introspective"], replay.device)
        self.step = CompiledStep(self._step) if model.deep else None

    def reward(self, obs: Obs, action: Tensor) -> Tensor:
        features = self._encode(rows_of(obs, slice(-1)))
        return self.model(features, action.flatten(0, 1)).view(action.shape[:2])

    def observe(self, step: Step) -> None:
        if self._episodes.observe(step) and not self.model.deep and len(self._episodes):
            self._solve()

    def update(self) -> None:
        if self.step and len(self._episodes):
            if int(self._calls) % self._settings.every == 0:
                self._noise.redraw()
                self.step()
            self._calls += 1

    def _step(self) -> None:
        settings = self._settings
        batch = self._episodes.sample(self._noise["episodes"])
        with torch.no_grad():
            features = self._encode(batch.obs)
        rewards = self.model(features, batch.action).view_as(batch.weight)
        loss_of = episode_loss if settings.loss == "episode" else step_loss
        loss = loss_of(rewards, batch.weight, batch.label, settings.sparsity)
        self._adam.minimize(loss)
        self._losses.add({"introspective": loss})

    @torch.no_grad()
    def _solve(self) -> None:
        """Solve for the linear reward over the features and the action (one-hot if discrete)."""
        batch, A = self._episodes.all(), self.model.spec.action_size
        action = F.one_hot(batch.action, A) if self.model.spec.discrete else batch.action
        features = torch.cat([self._encode(batch.obs).float(), action.float()], 1)
        weight = batch.weight * self._discount**batch.place
        sums = (features.view(*weight.shape, -1) * weight[..., None]).sum(0)
        direction = separating_direction(sums, batch.label)
        named = self.model.weights
        matrix = named["layers.0.weight"]
        matrix.copy_(direction[: len(matrix), None])
        if self.model.spec.discrete:
            named["layers.0.bias"].copy_(direction[-A:])
        self.model.refresh()
