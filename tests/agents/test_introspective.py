"""DQN, and what the learned reward does to it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tdmpc_tui.agents.core import Spec
from tdmpc_tui.agents.introspective.losses import td_target
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.envs import make_env

from ..support import DEVICES
from .helpers import SPEC, agent_of, keyed, random_step, trained

CORRIDOR = {
    "task": "gym:tests.toys:Corridor-v0",
    "agent": {"seed_steps": 50, "discount": 0.8, "target_every": 25},
    "agent.epsilon.period": 600,
    "agent.width": 16,
    "agent.batch_size": 32,
    "agent.learning_rate": 0.01,
    "agent.introspective": {"steps": 10, "width": 16},
}


def q_values(trainer):
    model = trainer.agent.model
    places = torch.arange(4.0, device=model.accelerator.device)[:, None]
    return model.frozen(model.normalizer(keyed(places)))


def test_the_target_stops_at_a_real_ending_and_bootstraps_where_a_slice_is_cut():
    reward, best = torch.ones(3, 3), torch.full((3,), 8.0)
    valid = torch.tensor([[1.0, 1, 1], [1, 1, 1], [1, 0, 0]])
    carry = torch.tensor([[0.5, 0.5, 0.5], [0.5, 0.5, 0], [0.5, 0, 0.5]])
    assert td_target(reward, carry, valid, best).tolist() == [1.75 + 1, 1.5 + 2, 1.5]


@pytest.mark.parametrize("device", DEVICES)
def test_plain_q_learning_finds_the_true_values_of_a_corridor(device):
    plain = {"agent.bonus": "none", "agent.lookahead": 1, "runtime.device": device}
    with trained("introspective/mountain-car", 1000, CORRIDOR | plain) as trainer:
        values = q_values(trainer)
        assert values.argmax(1).tolist() == [1] * 4
        assert values[:, 1].tolist() == pytest.approx([0.512, 0.64, 0.8, 1], abs=0.03)
        assert trainer.evaluator().evaluate(2, seed=0).returns == [1, 1]


@pytest.mark.parametrize("use", ["target", "choice"])
def test_the_learned_reward_alone_teaches_a_task_that_pays_nothing(use):
    """Reaching the end is a success, and that label is all that there is to learn from."""
    unpaid = {"env.kwargs.pay": 0, "agent.introspective.success": "terminal", "agent.use": use}
    unpaid |= {"agent.introspective.sparsity": 0.1, "agent.beta": 10}
    with trained("introspective/mountain-car", 1000, CORRIDOR | unpaid) as trainer:
        values = q_values(trainer)
        assert (values.abs().max() < 0.1) == (use == "choice")  # only `target` reaches Q
        played = []
        list(trainer.evaluator().play(1, 0, 1, played))
        assert played[0].length == 4


def test_mountain_car_is_as_the_paper_has_it():
    """Pushing along the velocity takes about 30 decisions, and standing still lasts 100."""
    config = resolve("introspective/mountain-car")
    env = make_env(config.task, config.env, 0)

    def episode(seed, choose):
        obs, rewards, last = env.reset(seed), [], False
        while not last:
            obs, reward, last, terminal = env.step(np.array(choose(obs)))
            rewards.append(reward)
        return len(rewards), sum(rewards), terminal

    expert = [episode(seed, lambda obs: 2 * (obs["observation"][1] >= 0)) for seed in range(40)]
    assert np.mean(expert, 0).tolist() == pytest.approx([30.6, 1, 1], abs=0.6)
    assert episode(0, lambda obs: 1) == (100, 0, False)


def test_another_task_does_not_inherit_mountain_cars_own_settings():
    config = resolve("introspective/mountain-car", {"task": "gym:CartPole-v1"})
    assert config == resolve("recipes/introspective", {"task": config.task}).model_copy(
        update={"preset": config.preset, "description": "", "steps": config.steps}
    )


def test_dqn_takes_only_legal_actions_and_bootstraps_only_from_them():
    settings = {"agent": {"bonus": "none", "lookahead": 1, "discount": 0.5}}
    agent = agent_of("introspective/mountain-car", settings, Spec(SPEC.obs, 3, True))
    weights = {name: x * name.startswith("normalizer") for name, x in agent.weights().items()}
    agent.load_weights(weights | {"q.weights.head.layers.2.bias": torch.tensor([2.0, 100, 4])})
    step = random_step(np.random.default_rng(0), True)
    step = replace(step, legal=np.array([[True, False, True]] * 2))
    agent.observe(step, None)
    actions = set()
    for _ in range(20):
        decision = agent.act(step)
        agent.observe(replace(step, first=~step.first), decision)
        actions |= set(decision.action.tolist())
    agent.update()
    assert actions == {0, 2}
    assert agent.state()["learner.td_targets"].unique().tolist() == [0.5 * 4]
