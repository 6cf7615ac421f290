"""An actor and its critic, trained on rollouts that the world model imagines."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..common.networks import ScalarHead, Stack, mlp
from ..common.state import Component
from ..common.weights import Adam, Weights
from .autoencoder import ACTIVATIONS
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


def actor_network(config: LEXAConfig, inputs: int, action_size: int) -> Stack:
    """An actor sees a state and a goal. The explorer's goal has no features."""
    hidden = [config.behaviour.width] * config.behaviour.depth
    return mlp(inputs, hidden, 2 * action_size, [ACTIVATIONS[config.world.activation]], zero=True)


class ActorCritic(Component):
    """Trains one actor, with a critic of its own."""

    def __init__(self, config: LEXAConfig, actor: Weights, inputs: int, pace: Tensor) -> None:
        self._config, self._actor, settings = config, actor, config.behaviour
        hidden = [settings.width] * (settings.depth - 2)
        activation = ACTIVATIONS[config.world.activation]
        trunk = mlp(inputs, hidden, settings.width, [activation], members=1)
        critic = Stack(trunk, activation, ScalarHead(settings.width, 1))
        self.critic = Weights(critic, actor.accelerator)
        self.target = self.critic.target()
        self._actor_adam = Adam(actor, settings.learning_rate, config.max_grad_norm, pace)
        self._critic_adam = Adam(self.critic, settings.learning_rate, config.max_grad_norm, pace)

    def learn(
        self,
        world: World,
        reward: Reward,
        start: Tensor,
        goal: Tensor,
        noise: tuple[Tensor, Tensor],
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Step both from [M] starts, and return the [H, M, ...] rollouts and the losses.

        The actor's gradient comes back through the `world` and the `reward`, which are frozen.
        `noise` is [H - 1, M, A] uniform draws for actions, and [H - 1, M, Z] normal ones.
        """
        settings, rollout, outputs = self._config.behaviour, [start], []
        for for_action, for_state in zip(noise[0], noise[1] * settings.noise, strict=True):
            outputs.append(self._actor.network(torch.cat([rollout[-1].detach(), goal], 1)))
            action = truncated_normal(outputs[-1], for_action)
            rollout.append(world.imagine(rollout[-1], action, for_state.to(start.dtype)))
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
        self._actor_adam.minimize(actor_loss)
        errors = self._values(self.critic.network, inputs[:-1].detach()) - returns.detach()
        critic_loss = (weights * errors.square()).mean() / 2
        self._critic_adam.minimize(critic_loss)
        return states.detach(), {"actor": actor_loss, "critic": critic_loss}

    def _values(self, critic: nn.Module, inputs: Tensor) -> Tensor:
        values = critic(inputs.flatten(0, 1)).view(inputs.shape[:2])
        return values * self._config.behaviour.value_scale
