"""An actor and its critic, trained on rollouts that the world model imagines."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..common.acceleration import Accelerator
from ..common.networks import ScalarHead, Stack, mlp
from ..common.state import join
from ..common.weights import Trained
from ..core import State
from .coders import ACTIVATIONS
from .config import LEXAConfig
from .losses import lambda_returns
from .world import Gaussian, World

# [H, M, Z + D] states -> [H, M]. It must let gradients through to the states.
Reward = Callable[[Tensor], Tensor]

_EDGE = 1 - 1e-4  # erfinv has no end at 1


def truncated_normal(outputs: Tensor, draws: Tensor | None) -> Tensor:
    """An action in [-1, 1] from an actor's [M, 2A] outputs: for uniform draws, or else the mode.

    It goes through the inverse of the distribution function, so gradients reach both parameters.
    """
    mean, std = Gaussian.of(outputs.float())
    mean, scale = mean.tanh(), std * 2**0.5
    if draws is None:
        return mean
    low, high = ((-1 - mean) / scale).erf(), ((1 - mean) / scale).erf()
    return torch.addcmul(mean, scale, (torch.lerp(low, high, draws.float()) * _EDGE).erfinv())


class Behaviour:
    """It sees a state and a goal's embedding. The explorer's goal has no features."""

    def __init__(
        self, config: LEXAConfig, world: World, goal_size: int, accelerator: Accelerator
    ) -> None:
        self._config, settings = config, config.behaviour
        inputs, hidden = world.size + goal_size, [settings.width] * settings.depth
        activation = [ACTIVATIONS[config.world.activation]]
        actor = mlp(inputs, hidden, 2 * world.action_size, activation, zero=True)
        trunk = mlp(inputs, hidden[2:], settings.width, activation, members=1)
        critic = Stack(trunk, *activation, ScalarHead(settings.width, 1))
        optimiser = accelerator, settings.learning_rate, config.max_grad_norm
        self.actor, self.critic = Trained(actor, *optimiser), Trained(critic, *optimiser)
        self.target = self.critic.target()
        self._step = accelerator.compiled(self._imagined_step)

    def learn(
        self,
        world: World,
        reward: Reward,
        start: Tensor,
        goal: Tensor,
        noise: tuple[Tensor, Tensor],
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """One step of each, from [M] starts. Returns the [H, M, ...] rollouts and the losses.

        The actor's gradient comes back through the `world` and the `reward`, which are frozen.
        `noise` is [H - 1, M, A] uniform draws for actions, and [H - 1, M, Z] normal ones.
        """
        settings, rollout, outputs = self._config.behaviour, [start], []
        for draws in zip(*noise, strict=True):
            state, output = self._step(world, rollout[-1], goal, *draws)
            rollout.append(state)
            outputs.append(output)
        states = torch.stack(rollout)
        inputs = torch.cat([states, goal.expand(len(states), -1, -1)], -1)
        rewards = reward(states)
        values = self._values(self.target.network, inputs)
        returns = lambda_returns(rewards, values, settings.discount, settings.trace)

        weights = settings.discount ** torch.arange(len(returns), device=returns.device)[:, None]
        unbounded, std = Gaussian.of(torch.stack(outputs).float())
        loss = self._config.loss
        extras = (loss.entropy * std.log() - loss.saturation * unbounded.square()).sum(-1)
        actor_loss = -(weights * (returns + extras)).mean()
        self.actor.minimize(actor_loss)
        errors = self._values(self.critic.network, inputs[:-1].detach()) - returns.detach()
        critic_loss = (weights * errors.square()).mean() / 2
        self.critic.minimize(critic_loss)
        losses = {"actor": actor_loss, "critic": critic_loss}
        return states.detach(), {name: loss.detach() for name, loss in losses.items()}

    def tensors(self) -> list[Tensor]:
        return [*self.actor.tensors(), *self.critic.tensors()]

    def state(self) -> State:
        """All but the actor's weights."""
        adam, target = self.actor.adam.state(), self.target.named()
        return join(adam=adam, critic=self.critic.state(), target=target)

    def _imagined_step(
        self, world: World, state: Tensor, goal: Tensor, for_action: Tensor, for_state: Tensor
    ) -> tuple[Tensor, Tensor]:
        output = self.actor.network(torch.cat([state.detach(), goal], 1))
        action = truncated_normal(output, for_action)
        return world.imagine(state, action, for_state.to(state.dtype)), output

    def _values(self, critic: nn.Module, inputs: Tensor) -> Tensor:
        values = critic(inputs.flatten(0, 1)).view(inputs.shape[:2])
        return values * self._config.behaviour.value_scale
