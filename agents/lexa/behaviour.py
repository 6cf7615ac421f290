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


def act(actor: nn.Module, inputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """An action in [-1, 1], and its deviation. Gradients pass as if nothing had been clipped."""
    mean, std = Gaussian.of(actor(inputs).float())
    drawn = torch.addcmul(mean.tanh(), std, noise)
    return drawn + (drawn.clamp(-1, 1) - drawn).detach(), std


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
        self, world: World, reward: Reward, start: Tensor, goal: Tensor, noise: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """One step of each, from [M] starts. Returns the [H, M, ...] rollouts and the losses.

        The actor's gradient comes back through the `world` and the `reward`, which are frozen.
        `noise` is [H - 1, M, A + Z].
        """
        settings, rollout, deviations = self._config.behaviour, [start], []
        for draws in noise:
            state, std = self._step(world, rollout[-1], goal, draws)
            rollout.append(state)
            deviations.append(std)
        states = torch.stack(rollout)
        inputs = torch.cat([states, goal.expand(len(states), -1, -1)], -1)
        rewards = reward(states)
        values = self._values(self.target.network, inputs)
        returns = lambda_returns(rewards, values, settings.discount, settings.trace)

        weights = settings.discount ** torch.arange(len(returns), device=returns.device)[:, None]
        entropy = torch.stack(deviations).log().sum(-1)
        actor_loss = -(weights * (returns + self._config.loss.entropy * entropy)).mean()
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
        self, world: World, state: Tensor, goal: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        for_action, for_state = noise.tensor_split([world.action_size], 1)
        action, std = act(self.actor.network, torch.cat([state.detach(), goal], 1), for_action)
        return world.imagine(state, action, for_state.to(state.dtype)), std

    def _values(self, critic: nn.Module, inputs: Tensor) -> Tensor:
        values = critic(inputs.flatten(0, 1)).view(inputs.shape[:2])
        return values * self._config.behaviour.value_scale
