"""The paper's agent in plain fp32 eager PyTorch: one environment, and one step at a time.

The product must agree with it on the same weights and noise, and `benchmarks/` times against it.
It shares no code with the product, and has no replay: it is handed its batches for free.
"""

import copy

import torch
from torch import nn


def mlp(inputs, width, outputs):
    layers = nn.Linear(inputs, width), nn.ELU(), nn.Linear(width, width), nn.ELU()
    return nn.Sequential(*layers, nn.Linear(width, outputs))


def critic(inputs, width):
    first = nn.Linear(inputs, width), nn.LayerNorm(width), nn.Tanh()
    return nn.Sequential(*first, nn.Linear(width, width), nn.ELU(), nn.Linear(width, 1))


class Networks(nn.Module):
    def __init__(self, sizes, obs_size, action_size):
        super().__init__()
        latent, width, hidden = sizes.latent, sizes.width, sizes.encoder_width
        self.h = nn.Sequential(nn.Linear(obs_size, hidden), nn.ELU(), nn.Linear(hidden, latent))
        self.d = mlp(latent + action_size, width, latent)
        self.R = mlp(latent + action_size, width, 1)
        self.Q1 = critic(latent + action_size, width)
        self.Q2 = critic(latent + action_size, width)
        self.policy = mlp(latent, width, action_size)

    def next(self, z, a):
        x = torch.cat([z, a], -1)
        return self.d(x), self.R(x)[:, 0]

    def Q(self, z, a):
        x = torch.cat([z, a], -1)
        return self.Q1(x)[:, 0], self.Q2(x)[:, 0]

    def pi(self, z, noise):
        action = torch.tanh(self.policy(z)) + noise.clamp(-0.3, 0.3)
        return action + (action.clamp(-1, 1) - action).detach()

    def copy_from(self, weights):
        """Take the product's weights, which are [in, out] and stack the two critics."""
        sources = {
            "told.weights.encoder": self.h,
            "told.weights.dynamics.latent": self.d,
            "told.weights.dynamics.outcomes": self.R,
            "actor.weights.net": self.policy,
        }
        pairs = [(name, ..., network) for name, network in sources.items()]
        pairs += [("told.weights.critics", 0, self.Q1), ("told.weights.critics", 1, self.Q2)]
        for name, member, network in pairs:
            layers = [layer for layer in network if isinstance(layer, nn.Linear | nn.LayerNorm)]
            for index, layer in enumerate(layers):
                prefix, linear = f"{name}.layers.{index}", isinstance(layer, nn.Linear)
                weight = weights[f"{prefix}.weight" if linear else f"{prefix}.gain"][member]
                layer.weight.data.copy_(weight.T if linear else weight[0])
                layer.bias.data.copy_(weights[f"{prefix}.bias"][member].flatten())


class Reference:
    def __init__(self, config, obs_size, action_size, device="cpu"):
        self.config = config
        self.online = Networks(config.model, obs_size, action_size).to(device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        named = self.online.named_parameters()
        self.model_parameters = [value for name, value in named if not name.startswith("policy")]
        self.model_adam = torch.optim.Adam(self.model_parameters, config.learning_rate)
        self.policy_adam = torch.optim.Adam(self.online.policy.parameters(), config.learning_rate)
        self.previous_mean = torch.zeros(config.horizon, action_size, device=device)
        self.updates = 0

    @torch.no_grad()
    def act(self, obs, first, noise, std, horizon, epsilon, explore):
        """The action, and whether it is DDPG's. `noise` holds standard draws, by name."""
        z = self.online.h(obs[None])
        planned = self.plan(z, first, noise, std, horizon, explore)[None]
        direct = self.online.pi(z, noise["exploration"][1] * (std if explore else 0))
        if noise["coin"] >= epsilon:
            value = torch.min(*self.online.Q(z, direct))
            if value > torch.min(*self.online.Q(z, planned)):
                return direct[0], True
        return planned[0], False

    def plan(self, z, first, noise, min_std, horizon, explore):
        config, net = self.config.planner, self.online
        proposals, imagined = [], z.repeat(config.policy_samples, 1)
        for t in range(horizon):
            proposals.append(net.pi(imagined, 0.05 * noise["proposals"][t]))
            imagined, _ = net.next(imagined, proposals[-1])
        proposals = torch.stack(proposals)

        mean = torch.zeros_like(self.previous_mean[:horizon])
        if not first:
            mean[:-1] = self.previous_mean[1:horizon]
        std = torch.full_like(mean, config.max_std)
        for i in range(config.iterations):
            drawn = (mean[:, None] + std[:, None] * noise["plans"][i, :horizon]).clamp(-1, 1)
            plans = torch.cat([drawn, proposals], 1)
            scores = self.score(z.repeat(plans.shape[1], 1), plans, noise["values"][i])
            best, index = scores.nan_to_num(0).topk(config.elites)
            elites = plans[:, index]
            weights = torch.exp(config.temperature * (best - best.max()))
            weights = (weights / weights.sum())[:, None]
            centre = (weights * elites).sum(1)
            std = (weights * (elites - centre[:, None]) ** 2).sum(1).sqrt()
            std = std.clamp(min_std, config.max_std)
            mean = config.momentum * mean + (1 - config.momentum) * centre
        self.previous_mean = torch.zeros_like(self.previous_mean)
        self.previous_mean[:horizon] = mean

        chosen = (weights[:-1, 0].cumsum(0) <= noise["elite"]).sum()
        action = elites[0, chosen]
        return (action + std[0] * noise["exploration"][0]).clamp(-1, 1) if explore else action

    def score(self, z, plans, noise):
        total, discount = 0, 1
        for action in plans:
            z, reward = self.online.next(z, action)
            total += discount * reward
            discount *= self.config.discount
        return total + discount * torch.min(*self.online.Q(z, self.online.pi(z, 0.05 * noise)))

    @torch.no_grad()
    def curiosity(self, obs, action, next_obs):
        predicted = self.online.d(torch.cat([self.online.h(obs), action], -1))
        return ((predicted - self.online.h(next_obs)) ** 2).mean(-1)

    def update(self, obs, actions, rewards, weights, noise):
        """One step on [H + 1, B] observations. Returns the losses and each slice's TD error."""
        config, net = self.config, self.online
        z = net.h(obs[0])
        latents = [z.detach()]
        reward_loss = value_loss = consistency_loss = errors = 0
        for t in range(config.horizon):
            q1, q2 = net.Q(z, actions[t])
            z, reward = net.next(z, actions[t])
            with torch.no_grad():
                following = net.h(obs[t + 1])
                action = net.pi(following, 0.05 * noise["target"][t])
                y = rewards[t] + config.discount * torch.min(*self.target.Q(following, action))
                z_target = self.target.h(obs[t + 1])
            latents.append(z.detach())
            decay = config.loss.decay**t
            reward_loss += decay * (reward - rewards[t]) ** 2
            value_loss += decay * ((q1 - y) ** 2 + (q2 - y) ** 2)
            consistency_loss += decay * ((z - z_target) ** 2).mean(-1)
            errors += decay * ((q1 - y).abs() + (q2 - y).abs()).detach()

        terms = {"reward": reward_loss, "value": value_loss, "consistency": consistency_loss}
        terms = {name: (term.clamp(max=1e4) * weights).mean() for name, term in terms.items()}
        total = sum(getattr(config.loss, name) * term for name, term in terms.items())
        self.model_adam.zero_grad()
        (total / config.horizon).backward()
        terms["gradient_norm"] = nn.utils.clip_grad_norm_(
            self.model_parameters, config.max_grad_norm
        )
        self.model_adam.step()
        terms["policy"] = self.update_policy(latents, noise["policy"])

        self.updates += 1
        if self.updates % config.target_every == 0:
            with torch.no_grad():
                for target, online in zip(self.target.parameters(), net.parameters(), strict=True):
                    target.lerp_(online, config.tau)
        return {name: term.detach() for name, term in terms.items()}, errors

    def update_policy(self, latents, noise):
        net, loss = self.online, 0
        for network in (net.Q1, net.Q2):
            network.requires_grad_(False)
        for t, z in enumerate(latents):
            value = torch.min(*net.Q(z, net.pi(z, 0.05 * noise[t])))
            loss -= self.config.loss.decay**t * value.mean()
        self.policy_adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.policy.parameters(), self.config.max_grad_norm)
        self.policy_adam.step()
        for network in (net.Q1, net.Q2):
            network.requires_grad_(True)
        return loss
