"""LEXA's gradients, returns and distances, and that it learns to reach goals."""

import numpy as np
import pytest
import torch
from scipy.stats import truncnorm

from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.agents.common.networks import seeded
from tdmpc_tui.agents.core import ObsSpec
from tdmpc_tui.agents.lexa import losses
from tdmpc_tui.agents.lexa.autoencoder import autoencoder
from tdmpc_tui.agents.lexa.behaviour import truncated_normal
from tdmpc_tui.agents.lexa.config import LEXAConfig, WorldConfig
from tdmpc_tui.agents.lexa.distances import TemporalDistance
from tdmpc_tui.agents.lexa.learner import Goals
from tdmpc_tui.agents.lexa.world import Gaussian
from tdmpc_tui.training.inference import TrainedPolicy

from ..support import DEVICES
from ..tiny import SMALL_LEXA, WALKER
from .helpers import SPEC, agent_of, feed, keyed, losses_of_one_update, trained


def test_lambda_returns_follow_their_recursion():
    rewards, values = torch.randn(2, 6, 3, generator=torch.Generator().manual_seed(0))
    expected = [values[-1]]
    for t in reversed(range(5)):
        expected.insert(0, rewards[t] + 0.9 * (0.3 * values[t + 1] + 0.7 * expected[0]))
    torch.testing.assert_close(
        losses.lambda_returns(rewards, values, 0.9, 0.7), torch.stack(expected[:-1])
    )


def test_the_divergence_is_torchs():
    first, second = map(
        Gaussian.of, torch.randn(2, 3, 8, generator=torch.Generator().manual_seed(0))
    )
    expected = torch.distributions.kl_divergence(
        *(torch.distributions.Normal(*x) for x in (first, second))
    )
    torch.testing.assert_close(losses.divergence(first, second), expected.sum(-1))


def test_reverse_kl_swaps_the_prior_and_the_posterior(monkeypatch):
    pairs, divergence = [], losses.divergence
    monkeypatch.setattr(losses, "divergence", lambda *x: pairs.append(x) or divergence(*x))
    logged = []
    for reverse in (False, True):
        agent = agent_of("lexa/walker-state", SMALL_LEXA | {"agent.loss.reverse_kl": reverse}, SPEC)
        feed(agent, 10)
        logged.append(losses_of_one_update(agent)["kl"])
    posterior, prior = pairs[0]
    expected = [divergence(posterior, prior).mean(), divergence(prior, posterior).mean()]
    assert logged == pytest.approx([kl.item() for kl in expected])
    assert logged[0] != pytest.approx(logged[1])


def test_actions_follow_a_truncated_normal():
    draws, mean = torch.tensor([[0.01], [0.3], [0.99]]), np.tanh(0.5)
    expected = truncnorm.ppf(draws, (-1 - mean) / 1.1, (1 - mean) / 1.1, mean, 1.1)
    assert truncated_normal(torch.tensor([[0.5, 0]]), draws).numpy() == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("side", [16, 32, 64, 128])
def test_images_come_back_at_their_own_size(side):
    encoder, decoder, size = autoencoder(WorldConfig(channels=2), ObsSpec((3, side, side), "image"))
    assert encoder(torch.zeros(2, 3, side, side)).shape == (2, size)
    assert decoder(torch.zeros(2, 250)).shape == (2, 3, side, side)


@pytest.mark.parametrize("reward", ["novelty", "cosine", "temporal", "decoded"])
def test_an_actor_learns_through_the_dynamics_and_the_reward_and_changes_neither(reward):
    """The critics are still zero and entropy has no weight, so no other path reaches an actor."""
    settings = {
        "agent.loss": {"entropy": 0, "saturation": 0},
        "agent.distance": reward.replace("novelty", "cosine"),
    }
    agent = agent_of("lexa/walker-state", SMALL_LEXA | settings, SPEC)
    model, learner = agent.model, agent.learner
    owners = [model.world, learner.ensemble._members]
    owners += [learner.distance._online] if learner.distance else []
    before = [owner.master.clone() for owner in owners]
    learner.noise.redraw()
    generator, count = torch.Generator().manual_seed(0), len(learner.noise["goals"])
    world = model.world.network
    starts, embedding, obs = (
        torch.randn(count, size, generator=generator) for size in (world.size, world.embedding, 5)
    )
    actor = model.explorer if reward == "novelty" else model.achiever
    untrained = actor.master.clone()
    if reward == "novelty":
        learner.train_explorer(starts)
    else:
        learner.train_achiever(starts, Goals(embedding, keyed(obs)))
    assert not actor.master.equal(untrained)
    assert all(owner.master.equal(was) for owner, was in zip(owners, before, strict=True))
    assert all(parameter.grad is None for owner in owners for parameter in owner.parameters)


def test_a_goal_reaches_the_memory_only_from_the_second_look():
    for looks in (1, 2):
        agent = agent_of("lexa/walker-state", SMALL_LEXA | {"agent.world.goal_looks": looks}, SPEC)
        world = agent.model.world.network
        goals = torch.randn(2, world.embedding, generator=torch.Generator().manual_seed(0))
        assert torch.allclose(*world.state_of(goals)[:, world.latent :]) == (looks == 1)


def test_a_near_goal_is_from_the_starts_own_slice():
    settings = {"agent": {"near_goals": 0.5, "batch_size": 8, "slice_length": 40}}
    learner = agent_of("lexa/walker-state", settings, SPEC).learner
    learner.noise.redraw()
    slices = learner._goal_rows().view(-1, 8) % 8
    assert (slices == torch.arange(8)).all(0).tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize("share", [0.0, 1.0])
def test_imagined_states_depend_on_their_draws_by_the_share_of_noise(share):
    found = []
    for draw in (-1, 1):
        agent = agent_of("lexa/walker-state", SMALL_LEXA | {"agent.behaviour.noise": share}, SPEC)
        learner, world = agent.learner, agent.model.world.network
        learner.noise.redraw()
        learner.noise["imagined"].fill_(draw)
        starts = torch.zeros(len(learner.noise["goals"]), world.size)
        found.append(learner.train_explorer(starts)["actor"].item())
    assert (found[0] == found[1]) == (share == 0)


def test_the_temporal_distance_orders_the_states_of_a_chain():
    """Each slice walks a chain of its own, one state a step."""
    H, slices = 6, 3
    rollouts = torch.eye(H * slices).view(slices, H, -1).transpose(0, 1).repeat(1, 2, 1)
    config = LEXAConfig(behaviour={"learning_rate": 3e-3}, temporal={"width": 64, "depth": 2})
    with seeded(0):
        distance = TemporalDistance(config, H * slices, Accelerator())
        for _ in range(300):
            distance.fit(rollouts, slices, torch.rand(3, 128), torch.rand(5, 64))
    to_the_end = distance.between(rollouts[:, 0], rollouts[-1, 0])
    assert to_the_end.tolist() == pytest.approx([(H - 1 - t) / H for t in range(H)], abs=0.05)
    assert distance.between(rollouts[:, 1], rollouts[-1, 0]).min() > 0.9


def test_the_tasks_reward_is_never_used():
    weights = []
    for pay in (1.0, -5.0):
        toy = {
            "task": "gym:tests.toys:Faulty-v0",
            "env.kwargs.reward": pay,
            "env.episode_limit": 10,
        }
        with trained(WALKER[0], 240, WALKER[1] | toy) as trainer:
            assert trainer.updates
            weights.append(trainer.weights())
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_explorer_and_achiever_take_whole_episodes_in_turn():
    toy = {"task": "gym:tests.toys:Homing-v0", "env.episode_limit": 3, "agent.seed_steps": 0}
    with trained(WALKER[0], 0, WALKER[1] | toy) as trainer:
        step, sources = trainer.envs.step(), []
        for _ in range(12):
            decision = trainer.agent.act(step)
            sources.append(decision.extras["source"].tolist())
            step = trainer.envs.step(decision.action)
    assert sources == [[0, 1]] * 4 + [[1, 0]] * 4 + [[0, 1]] * 4


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_to_reach_goals_on_a_line(device):
    settings = {
        "task": "gym:tests.toys:Homing-v0",
        "runtime": {"device": device, "precision": "fp32"},
        "agent": {"seed_steps": 200, "updates_per_decision": 0.3, "slice_length": 6},
        "agent.distance": "temporal",
        "agent.world": {"memory": 16, "latent": 4, "width": 32, "learning_rate": 5e-3},
        "agent.behaviour": {"width": 32, "depth": 2, "horizon": 4, "discount": 0.7},
        "agent.behaviour.learning_rate": 3e-3,
        "agent.disagreement.width": 8,
    }
    with trained("lexa/walker-state", 1000, settings) as trainer:
        policy, errors = TrainedPolicy(trainer.evaluator(), 0), []
        for start, goal in [(-0.9, 0.7), (0.9, -0.7), (0.8, 0), (-0.8, 0)]:
            policy.reset(goal={"x": [goal], "spare": [1, 1]})
            x = start
            for _ in range(10):
                x = np.clip(x + (policy({"x": [x], "spare": [1, 1]})[0] - 4) / 4, -1, 1)
            errors.append(abs(x - goal))
    assert np.mean(errors) < 0.25
