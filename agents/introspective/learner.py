"""Q-learning's updates, on batches that are drawn several at a time.

With a network this small, a call to torch costs more than its arithmetic. The target network
stands still between copies, so the targets of many batches take no more calls than those of one.
"""

import math

import torch
from torch import Tensor

from ..bonuses.bonus import Bonus
from ..common.acceleration import Routine
from ..common.assembly import BaseLearner
from ..common.noise import Noise
from ..common.replay import RingReplay
from ..common.samplers import UniformSampler
from ..common.state import copy_into, join
from ..core import State
from .config import IntrospectiveConfig
from .losses import td_target
from .networks import Networks

_BATCHES = 20
_SMALL_OBSERVATION = 1024  # values. With more, arithmetic and memory are what count


class Learner(BaseLearner):
    def __init__(
        self,
        config: IntrospectiveConfig,
        networks: Networks,
        replay: RingReplay,
        bonus: Bonus,
        seed: int,
    ) -> None:
        spec, q, inputs = networks.spec, networks.q, networks.inputs
        self._config, self._q, self._inputs = config, q, inputs
        self._replay, self._bonus, self._sampler = replay, bonus, UniformSampler(replay)
        self.target, self._updates = q.target(), 0
        small = math.prod(spec.obs_shape) <= _SMALL_OBSERVATION
        self._batches = math.gcd(_BATCHES, config.target_every) if small else 1

        G, B, device = self._batches, config.batch_size, replay.device
        self.noise = Noise(seed, device, {}, uniform={"starts": (2, G * B)})
        self._drawn = {
            "inputs": inputs(inputs.empty(G, B)),
            "taken": torch.zeros(G, B, spec.action_size, device=device),  # one-hot, or 0 if invalid
            "target": torch.zeros(G, B, 1, device=device),
        }
        self._each = [[drawn[index] for drawn in self._drawn.values()] for index in range(G)]
        self._batch = [torch.zeros_like(tensor) for tensor in self._each[0]]
        self.draw = Routine(q.accelerator, self._draw, self._drawn.values)
        self.step = Routine(q.accelerator, self._step, q.tensors)

    @property
    def updates(self) -> int:
        return self._updates

    def warm_up(self) -> None:
        for part in (self.draw, self.step, self._bonus):
            part.warm_up()

    def update(self) -> dict[str, Tensor]:
        index = self.updates % self._batches
        if index == 0:
            self.noise.redraw()
            self.draw()
        torch._foreach_copy_(self._batch, self._each[index])
        losses = {"loss/value": self.step(), **self._bonus.update()}
        self._updates += 1
        if self.updates % self._config.target_every == 0:
            self.target.follow(self._q, 1.0)
        return losses

    def state(self) -> State:
        parts = join(adam=self._q.adam.state(), target=self.target.named(), drawn=self._drawn)
        return parts | {"counts": torch.tensor([self.updates, self.noise.count])}

    def load_state(self, state: State) -> None:
        copy_into(self.state(), state)
        self._updates, self.noise.count = state["counts"].tolist()
        self.target.refresh()

    @torch.no_grad()
    def _draw(self) -> None:
        """Figure 1, lines 5 and 6: the Q-learning variant learns from r + R'."""
        config = self._config
        starts = self._sampler.sample(self.noise["starts"])
        obs, fields, valid = self._replay.slices(starts.row, starts.env, config.lookahead)
        action, reward = fields["action"], fields["reward"]
        if config.bonus != "none" and config.use == "target":
            bonus = self._bonus.reward(obs, action) if self._bonus.recomputed else fields["bonus"]
            reward = reward.add(bonus, alpha=config.beta)
        reached = obs[valid.sum(0).long(), torch.arange(obs.shape[1], device=obs.device)]
        best = self.target.network(self._inputs(reached)).amax(1)
        target = td_target(reward, config.discount * ~fields["terminal"], valid, best)

        drawn = {name: tensor.flatten(0, 1) for name, tensor in self._drawn.items()}
        drawn["inputs"].copy_(self._inputs(obs[0]))
        drawn["taken"].zero_().scatter_(1, action[0, :, None], valid[0, :, None])
        drawn["target"].copy_(target[:, None])

    def _step(self) -> Tensor:
        """The mean squared TD error. Writing its gradient out saves autograd three calls."""
        inputs, taken, target = self._batch
        values = self._q.network(inputs)
        error = (values.detach() - target) * taken
        slope = error * (2 / len(error))
        self._q.minimize(values, slope)
        return error.square().sum() / len(error)
