"""Our environments against the simulators' own."""

import numpy as np
import pytest

from tdmpc_tui import InputError
from tdmpc_tui.agents.core import OBSERVATION
from tdmpc_tui.config.schema import EnvConfig
from tdmpc_tui.config.tasks import SUITE_TASKS, expected_body
from tdmpc_tui.envs import make_env
from tdmpc_tui.envs.suite import suite
from tdmpc_tui.envs.training import TrainingEnvs

ONE_OF_EACH_DOMAIN = list({domain: name for name, (domain, _) in SUITE_TASKS.items()}.values())


def make(task, repeat=2, seed=0, **settings):
    return make_env(task, EnvConfig(action_repeat=repeat, **settings), seed)


def test_the_list_of_tasks_is_the_installed_suites():
    assert set(SUITE_TASKS.values()) == set(suite.ALL_TASKS)


@pytest.mark.parametrize("task", [*ONE_OF_EACH_DOMAIN, "quadruped-escape"])
def test_an_episode_depends_on_its_seed_and_actions_alone(task):
    env = make(task)
    assert dict(expected_body(task)) == {
        "actions": env.spec.action_size,
        "endings": env.spec.can_terminate,
        "longest_episode": None,
    }
    action = np.random.default_rng(0).uniform(-1, 1, env.spec.action_size)
    outcomes = []
    for seed in (1, 2, 1):
        env.reset(seed)
        outcomes.append([env.step(action).obs[OBSERVATION] for _ in range(3)][-1])
    assert np.array_equal(outcomes[0], outcomes[2])
    assert not np.array_equal(outcomes[0], outcomes[1])
    assert (env.limit, outcomes[0].shape) == (1000, env.spec.obs[OBSERVATION].shape)


@pytest.mark.parametrize("task", ["cartpole-swingup", "finger-spin", "quadruped-walk"])
def test_steps_and_rewards_are_dm_controls(task):
    ours, theirs = make(task, repeat=4), suite.load(*SUITE_TASKS[task])
    ours.reset(7)
    theirs.task.random.seed(7)
    theirs.reset()
    bounds = theirs.action_spec()
    for sign, native in [(1, bounds.maximum), (-1, bounds.minimum)] * 3:
        outcome = ours.step(np.full(bounds.shape, sign))
        steps = [theirs.step(native) for _ in range(4)]
        flat = np.concatenate([np.ravel(part) for part in steps[-1].observation.values()])
        np.testing.assert_allclose(outcome.obs[OBSERVATION], flat, rtol=1e-5, atol=1e-6)
        assert outcome.reward == pytest.approx(sum(step.reward for step in steps))


def test_lqr_keeps_unit_actions_and_one_system_for_a_whole_run():
    first, second, other = (make("lqr-lqr-6-2", seed=seed) for seed in (1, 1, 2))
    assert first.spaces.action.to_task(np.array([1.0, -1.0])).tolist() == [1, -1]
    stiffness = [env.physics.model.jnt_stiffness.tolist() for env in (first, second, other)]
    assert stiffness[0] == stiffness[1] != stiffness[2]


def test_counts_are_env_steps_and_a_time_limit_is_not_terminal():
    envs = TrainingEnvs([make("cartpole-swingup", repeat=300)], seed=0)
    steps = [envs.step(), *(envs.step(np.zeros((1, 1))) for _ in range(4))]
    assert (envs.env_step, envs.finished[0].length) == (1000, 1000)
    assert [(*step.first, *step.last, *step.terminal) for step in (steps[0], steps[-1])] == [
        (True, False, False),
        (False, True, False),
    ]


def test_a_real_ending_cuts_the_repeat_short():
    env = make("gym:tests.toys:Cliff-v0", repeat=4)
    env.reset(0)
    assert env.step(np.ones(1))[1:] == (2, True, True)
    assert env.elapsed == 1


def test_pixels_are_stacked_oldest_first():
    env = make("cartpole-swingup", repeat=8, observation="pixels")
    first, second = env.reset(0)[OBSERVATION], env.step(np.ones(1)).obs[OBSERVATION]
    env.close()
    assert (first.shape, first.dtype) == ((9, 84, 84), np.uint8)
    assert np.array_equal(second[:6], first[3:])
    assert not np.array_equal(second[6:], first[6:])


@pytest.mark.parametrize(
    ("task", "message"),
    [("gym:Pendulm-v1", "Did you mean 'Pendulum-v1'"), ("gym:nowhere:X-v0", "No module 'nowhere'")],
)
def test_an_unknown_gym_task_is_named(task, message):
    with pytest.raises(InputError, match=message):
        make(task)
