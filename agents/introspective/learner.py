"""Q-learning's updates, on batches that are drawn several at a time.

With a network this small, a call to torch costs more than its arithmetic. The target network
stands still between copies, so the targets of many batches take no more calls than those of one.
"""

import math

import torch

from ..bonuses.bonus import Bonus
from ..bonuses.introspective import LearnedReward
from ..common.acceleration import CompiledStep
from ..common.agent import Learner
from ..common.encoders import map_obs
from ..common.noise import Noise, derive_seed
from ..common.normalizer import obs_buffer
from ..common.replay import ReplayBuffer
from ..common.samplers import UniformSampler
from ..common.state import counter
from ..common.weights import Adam
from .config import IntrospectiveConfig
from .losses import td_target
from .model import DQNModel

_BATCHES = 20
_SMALL_OBSERVATION = 1024  # values. With more, arithmetic and memory are what count


class DQNLearner(Learner):
    def __init__(
        self, config: IntrospectiveConfig, model: DQNModel, replay: ReplayBuffer, seed: int
    ) -> None:
        spec, accelerator = model.spec, model.accelerator
        small = sum(math.prod(obs.shape) for obs in spec.obs.values()) <= _SMALL_OBSERVATION
        self._batches = math.gcd(_BATCHES, config.target_every) if small else 1
        G, B = self._batches, config.batch_size
        super().__init__(Noise(seed, replay.device, uniform={"starts": (2, G * B)}), ["value"])
        self._config, self._model, self._replay = config, model, replay
        self.target, self._updates = model.q.target(), counter()
        self._adam = Adam(model.q, config.learning_rate, config.max_grad_norm)
        self.bonus = Bonus()
        if model.reward:
            seed = derive_seed(seed, 0)
            self.bonus = LearnedReward(model.reward, model.features, replay, config.discount, seed)

        self._inputs = model.normalizer(obs_buffer(spec, accelerator, G, B, saved=True))
        self._taken = accelerator.zeros(G, B, spec.action_size)  # one-hot, or 0 if invalid
        self._td_targets = accelerator.zeros(G, B, 1)
        self._next = accelerator.zeros(1, dtype=torch.long)  # which of the G batches
        self._num_demos = 0  # at the head of each batch
        self.draw = CompiledStep(self._draw)

    def learn_from(self, demos: ReplayBuffer) -> None:
        self._demos, self._num_demos = demos, int(self._config.demo_share * self._config.batch_size)

    @property
    def updates(self) -> int:
        return int(self._updates)

    def update(self) -> None:
        if self.updates % self._batches == 0:
            self.noise.redraw()
            self.draw()
        self.step()
        self.bonus.update()
        self._updates += 1
        if self.updates % self._config.target_every == 0:
            self.reset_targets()

    def reset_targets(self) -> None:
        self.target.soft_update(self._model.q)

    @torch.no_grad()
    def _draw(self) -> None:
        if self._num_demos:
            self._fill(self._demos, slice(self._num_demos))
        self._fill(self._replay, slice(self._num_demos, None))
        self._next.zero_()

    def _fill(self, replay: ReplayBuffer, part: slice) -> None:
        """Figure 1, lines 5 and 6: the Q-learning variant learns from r + R'."""
        config, normalized, G = self._config, self._model.normalizer, self._batches
        draws = self.noise["starts"].view(2, G, -1)[:, :, part].flatten(1)
        row, env, _ = UniformSampler(replay).sample(draws)
        obs, columns, valid = replay.slices(row, env, config.lookahead)
        action, reward = columns["action"], columns["reward"]
        if config.bonus != "none" and config.use == "target":
            bonus = self.bonus.reward(obs, action) if self.bonus.recomputed else columns["bonus"]
            reward = reward.add(bonus, alpha=config.beta)
        reached = row + valid.sum(0).long()
        values = self.target.network(normalized(replay.observations(reached, env)))
        best = values.masked_fill(replay.take("illegal", reached, env), -math.inf).amax(1)
        target = td_target(reward, config.discount * ~columns["terminal"], valid, best)

        for key, inputs in normalized(map_obs(lambda x: x[0], obs)).items():
            self._inputs[key][:, part] = inputs.unflatten(0, (G, -1))
        actions = torch.arange(self._taken.shape[2], device=row.device)
        self._taken[:, part] = (action[0].view(G, -1, 1) == actions) * valid[0].view(G, -1, 1)
        self._td_targets[:, part] = target.view(G, -1, 1)

    def _step(self) -> None:
        """The mean squared TD error. Writing its gradient out saves autograd three calls."""

        def batch(drawn: torch.Tensor) -> torch.Tensor:
            return drawn.index_select(0, self._next)[0]

        values = self._model.q.network(map_obs(batch, self._inputs))
        error = (values.detach() - batch(self._td_targets)) * batch(self._taken)
        self._adam.minimize(values, grad_output=error * (2 / len(error)))
        self.losses.add({"value": error.square().sum() / len(error)})
        self._next.add_(1).remainder_(self._batches)
