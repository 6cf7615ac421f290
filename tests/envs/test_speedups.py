"""The quicker Control Suite gives what dm_control's own does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.config.tasks import SUITE_TASKS
from tdmpc_tui.envs import make_env
from tdmpc_tui.envs.suite import suite
from tdmpc_tui.envs.suite_speedups import rewards, tolerance

ONE_OF_EACH_DOMAIN = {domain: task for task, (domain, _) in SUITE_TASKS.items()}.values()
numbers = st.floats(-5, 5)


@given(
    numbers | st.lists(numbers, min_size=1, max_size=3).map(np.array),
    st.tuples(numbers, numbers).map(sorted),
    st.just(0) | st.floats(0.1, 5),
    st.sampled_from(["gaussian", "linear", "quadratic", "long_tail", "reciprocal"]),
)
def test_tolerance(x, bounds, margin, sigmoid):
    ours, theirs = (f(x, bounds, margin, sigmoid, 0.3) for f in (tolerance, rewards.tolerance))
    assert type(ours) is type(theirs)
    assert ours == pytest.approx(theirs, abs=1e-15)


@pytest.mark.parametrize("task", ONE_OF_EACH_DOMAIN)
def test_rewards_in_every_domain(task):
    config = resolve(task, {"env.action_repeat": 1})
    ours, theirs = make_env(task, config.env, 3), suite.load(*SUITE_TASKS[task], {"random": 3})
    theirs.task.random.seed(7)
    ours.reset(7), theirs.reset()
    for action in np.random.default_rng(0).uniform(-1, 1, (5, ours.spec.action_size)):
        expected = theirs.step(ours.spaces.action.to_task(action)).reward
        assert ours.step(action).reward == pytest.approx(expected, abs=1e-12)
