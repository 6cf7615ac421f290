"""The fast path against the plain reference, on the same weights and noise."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tdmpc_tui.agents.common.samplers import PrioritizedSampler
from tdmpc_tui.agents.common.state import load_state_dict, state_dict
from tdmpc_tui.agents.core import OBSERVATION, Decision

from ..reference import Networks, Reference
from .helpers import (
    PATHS,
    SPEC,
    feed,
    losses_of_one_update,
    policy_of,
    random_step,
    scramble,
    small_agent,
    speed_up,
)

CLOSE = {"rtol": 1e-3, "atol": 1e-4}


def pair(settings=None, compiling=False, **accelerator):
    agent = small_agent("paper/fish-swim", settings, **accelerator)
    scramble(agent)
    speed_up(agent, compiling)
    plain = Reference(agent.config, *SPEC.obs[OBSERVATION].shape, SPEC.action_size)
    plain.online.copy_from(agent.weights())
    plain.target.copy_from(agent.weights())
    return agent, plain


def draws_of(policy, env):
    axes = {"plans": 2, "values": 1, "proposals": 1, "exploration": 1, "elite": 0, "coin": 0}
    return {name: policy.noise[name].select(axis, env).cpu() for name, axis in axes.items()}


@pytest.mark.parametrize(("accelerator", "compiling"), PATHS)
def test_decisions_agree_as_the_schedules_advance(accelerator, compiling):
    settings = {"warmup": 0, "min_epsilon": 0.1, "epsilon_period": 100_000}
    agent, plain = pair(settings, compiling, **accelerator)
    rng, sources = np.random.default_rng(0), []
    for mode in ("train", "eval"):
        policy = policy_of(agent, mode, 2, seed=3)
        for env_step, std, horizon, epsilon in [
            (0, 0.5, 1, 1.0),
            (50_000, 0.275, 3, 0.55),
            (200_000, 0.05, 5, 0.1),
        ]:
            for index in range(5):
                step = random_step(rng, first=index == 0)
                decision = policy(step, env_step)
                obs, noise = torch.from_numpy(step.obs[OBSERVATION][1]), draws_of(policy, 1)
                action, by_ddpg = plain.act(
                    obs, index == 0, noise, std, horizon, epsilon, mode == "train"
                )
                assert_close(torch.from_numpy(decision.action[1]), action, **CLOSE)
                assert decision.extras[Decision.SOURCE][1] == by_ddpg
                sources.append(by_ddpg)
    assert set(sources) == {False, True}


@pytest.mark.parametrize(("accelerator", "compiling"), PATHS)
def test_updates_agree(accelerator, compiling, monkeypatch):
    choose = PrioritizedSampler.sample

    def sample(sampler, draws):  # the paper has no slices that run off the data
        return (starts := choose(sampler, draws))._replace(row=starts.row % 30)

    monkeypatch.setattr(PrioritizedSampler, "sample", sample)
    agent, plain = pair({"beta": 0.5, "max_grad_norm": 1.0}, compiling, **accelerator)
    feed(agent, 40)
    sampler = agent.learner.sampler
    own_state = partial(state_dict, sampler, agent.replay)
    for _ in range(4):
        before = {name: value.clone() for name, value in own_state().items()}
        losses = {name: torch.tensor(x) for name, x in losses_of_one_update(agent).items()}
        after = {name: value.clone() for name, value in own_state().items()}
        load_state_dict(sampler, before, agent.replay)
        starts = sampler.sample(agent.learner.noise["starts"])
        load_state_dict(sampler, after, agent.replay)

        obs, fields, _ = agent.replay.slices(starts.row, starts.env, agent.config.horizon)
        rewards = fields["reward"] + 0.25 * fields["bonus"]
        batch = [
            value.cpu() for value in (obs[OBSERVATION], fields["action"], rewards, starts.weight)
        ]
        noise = {name: agent.learner.noise[name].cpu() for name in ("target", "policy")}
        expected, errors = plain.update(*batch, noise)
        assert_close(losses, expected, **CLOSE)
        priorities = after["priorities"].flatten()[starts.row * 2 + starts.env].cpu()
        assert_close(
            priorities, (errors + 1e-6) ** 0.6, rtol=0.1, atol=0
        )  # repeats keep the higher
    assert starts.weight.min() < 0.99

    ours = Networks(agent.config.model, *SPEC.obs[OBSERVATION].shape, SPEC.action_size)
    ours.copy_from(agent.weights())
    assert_close(ours.state_dict(), plain.online.state_dict(), **CLOSE)
    target = {f"told.weights.{name}": x for name, x in agent.learner.target.weights.items()}
    ours.copy_from(agent.weights() | target)
    assert_close(ours.Q1.state_dict(), plain.target.Q1.state_dict(), rtol=0, atol=2e-6)


def test_the_stored_bonus_is_the_prediction_error_and_the_reward_is_left_alone():
    agent, plain = pair()
    feed(agent, 6)
    rows = agent.replay.export_rows(0, 7)
    expected = plain.curiosity(
        rows["obs.observation"][:-1], rows["action"][1:], rows["obs.observation"][1:]
    )
    assert_close(rows["bonus"][1:], expected)
    assert rows["bonus"][0].tolist() == [0, 0]
    assert agent.episode_metrics(1)["train/intrinsic_reward"] == pytest.approx(expected[:, 1].sum())


@pytest.mark.parametrize(("accelerator", "compiling"), PATHS[:2])
def test_bf16_losses_stay_near_fp32(accelerator, compiling):
    losses = []
    for dtype in (torch.float32, torch.bfloat16):
        agent, _ = pair({"seed_steps": 100}, compiling, dtype=dtype, **accelerator)
        feed(agent, 40)
        losses.append(losses_of_one_update(agent))
        assert all(value.dtype == torch.float32 for value in agent.weights().values())
    assert losses[1] == pytest.approx(losses[0], rel=0.05, abs=0.01)
    assert losses[1] != losses[0]
