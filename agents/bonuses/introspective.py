"""Introspective RL (Kwak and Zhang, 2017): a reward learned from successes and failures."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..common.acceleration import Accelerator, Routine
from ..common.networks import joined, mlp, seeded
from ..common.noise import Noise, derive_seed
from ..common.replay import RingReplay
from ..common.state import copy_into, join, part
from ..common.weights import Trained
from ..core import Spec, State, Step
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


class LearnedReward(Bonus):
    """R'(s, a). It has an output for each discrete action, or takes a continuous one as input."""

    def __init__(
        self,
        settings: IntrospectiveSettings,
        spec: Spec,
        encode: Encoder,
        features: int,
        replay: RingReplay,
        discount: float,
        seed: int,
        accelerator: Accelerator,
    ) -> None:
        self._settings, self._spec, self._encode = settings, spec, encode
        self._discount, self._deep = discount, settings.model == "deep"
        self.recomputed = not settings.frozen
        A = spec.action_size
        inputs, outputs = (features, A) if spec.discrete else (features + A, 1)
        with seeded(derive_seed(seed, 0)):
            network = mlp(inputs, [settings.width] * 2 * self._deep, outputs, zero=True)
        self.weights = Trained(network, accelerator, settings.learning_rate, _MAX_NORM)
        # A step's share of a sum is small, and would otherwise drown in Adam's own jitter.
        self._scale = 1 / settings.steps if self._deep and settings.loss == "episode" else 1.0

        self._episodes = Episodes(settings, replay)
        shapes = {"episodes": (2, settings.episodes)}
        self._noise = Noise(derive_seed(seed, 1), replay.device, {}, uniform=shapes)
        self._calls = 0
        self._loss = torch.zeros((), device=replay.device)
        self.step = Routine(accelerator, self._step, lambda: [self._loss, *self.weights.tensors()])

    def by_action(self, features: Tensor) -> Tensor:
        """[M, A], for discrete actions."""
        return self.weights.network(features).float() * self._scale

    def of(self, features: Tensor, action: Tensor) -> Tensor:
        """[M]"""
        if self._spec.discrete:
            return self.by_action(features).gather(1, action[:, None])[:, 0]
        return self.by_action(joined(features, action))[:, 0]

    def reward(self, obs: Tensor, action: Tensor) -> Tensor:
        features = self._encode(obs[:-1].flatten(0, 1))
        return self.of(features, action.flatten(0, 1)).view(action.shape[:2])

    def observe(self, step: Step) -> None:
        if self._episodes.observe(step) and not self._deep and len(self._episodes):
            self._solve()

    def warm_up(self) -> None:
        if self._deep:
            self.step.warm_up()

    def update(self) -> dict[str, Tensor]:
        if not (self._deep and len(self._episodes)):
            return {}
        if self._calls % self._settings.every == 0:
            self._noise.redraw()
            self.step()
        self._calls += 1
        return {"loss/introspective": self._loss}

    def state(self) -> State:
        counts = torch.tensor([self._calls, self._noise.count])
        parts = join(network=self.weights.state(), episodes=self._episodes.state())
        return parts | {"counts": counts, "loss": self._loss}

    def load_state(self, state: State) -> None:
        copy_into(self.weights.state(), part(state, "network"))
        self.weights.refresh()
        self._episodes.load_state(part(state, "episodes"))
        self._calls, self._noise.count = state["counts"].tolist()
        self._loss.copy_(state["loss"])

    def _step(self) -> None:
        settings = self._settings
        batch = self._episodes.sample(self._noise["episodes"])
        with torch.no_grad():
            features = self._encode(batch.obs)
        rewards = self.of(features, batch.action).view_as(batch.weight)
        reading = episode_loss if settings.loss == "episode" else step_loss
        loss = reading(rewards, batch.weight, batch.label, settings.sparsity)
        self.weights.minimize(loss)
        self._loss.copy_(loss.detach())

    @torch.no_grad()
    def _solve(self) -> None:
        """The linear reward's closed form, over features and the action (one-hot if discrete)."""
        batch, A = self._episodes.all(), self._spec.action_size
        action = F.one_hot(batch.action, A) if self._spec.discrete else batch.action
        features = torch.cat([self._encode(batch.obs).float(), action.float()], 1)
        weight = batch.weight * self._discount**batch.place
        sums = (features.view(*weight.shape, -1) * weight[..., None]).sum(0)
        direction = separating_direction(sums, batch.label)
        named = self.weights.named()
        matrix = named["layers.0.weight"]
        matrix.copy_(direction[: len(matrix), None])
        if self._spec.discrete:
            named["layers.0.bias"].copy_(direction[-A:])
        self.weights.refresh()
