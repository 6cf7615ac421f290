"""Tasks with random spaces, bounds, dtypes, lengths and `info`, against a plain Gymnasium loop."""

import copy
import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from tdmpc_tui.config.env import EnvConfig
from tdmpc_tui.envs import make_env
from tdmpc_tui.envs.actions import ActionSpace
from tdmpc_tui.envs.gym_spaces import observation_fields
from tdmpc_tui.envs.observer import Observer
from tdmpc_tui.envs.spaces import Spaces
from tdmpc_tui.envs.training import TrainingEnvs

SHAPES = st.sampled_from([(), (1,), (3,), (2, 2), (5, 5, 3)])
DISCRETE = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 5), start=st.integers(-2, 2)),
    st.builds(spaces.MultiBinary, st.sampled_from([1, 3, [2, 2]])),
    st.sampled_from([([2, 3], [0, 0]), ([4], [-1]), ([[2, 2], [3, 1]], [[1, 0], [0, 7]])]).map(
        lambda pair: spaces.MultiDiscrete(pair[0], start=pair[1])
    ),
)
FLOAT_BOUNDS = [(-1, 1), (2, 6), (-2e6, 2e6), (0, 1e12), (0, np.inf), (-np.inf, np.inf), (3, 3)]
BOXES = st.one_of(
    st.builds(
        lambda bounds, shape, dtype: spaces.Box(*bounds, shape, dtype),
        st.sampled_from(FLOAT_BOUNDS),
        SHAPES,
        st.sampled_from([np.float32, np.float64]),
    ),
    st.builds(spaces.Box, st.just(0), st.just(9), SHAPES, st.sampled_from([np.uint8, np.int64])),
)
IMAGES = st.sampled_from([(16, 20), (16, 20, 3), (3, 16, 20), (16, 20, 1), (2, 16, 20, 3)]).map(
    lambda shape: spaces.Box(0, 255, shape, np.uint8)
)
OBSERVATIONS = st.recursive(
    BOXES | DISCRETE | IMAGES,
    lambda parts: st.one_of(
        st.lists(parts, min_size=1, max_size=3).map(spaces.Tuple),
        st.dictionaries(st.sampled_from(["b", "observation", "a.x"]), parts, min_size=1).map(
            spaces.Dict
        ),
    ),
    max_leaves=4,
)


class Random(gymnasium.Env):
    """It keeps each episode's seed and actions, and its rewards depend on those actions."""

    def __init__(self, observations, actions, length, terminates, key):
        self.observation_space, self.action_space = copy.deepcopy((observations, actions))
        self.length, self.terminates, self.key, self.episodes = length, terminates, key, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.episodes.append((seed, []))
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(np.asarray(action)[()] if np.ndim(action) else action)
        (taken := self.episodes[-1][1]).append(action)
        over, luck = len(taken) == self.length, self.np_random.random()
        info = {self.key: luck < 0.3, "luck": luck, "note": "text"}
        reward = np.float32(luck + np.tanh(np.sum(action, dtype=float)))
        ending = over and self.terminates, over and not self.terminates
        return self.observation_space.sample(), reward, *ending, info


def leaves(space, value):
    if isinstance(space, spaces.Dict):
        return [leaf for key in space for leaf in leaves(space[key], value[key])]
    if isinstance(space, spaces.Tuple):
        return [leaf for pair in zip(space, value, strict=True) for leaf in leaves(*pair)]
    return [(space, value)]


def as_the_agent_should_see(space, observation):
    """Each image as planes, and then everything else as Gymnasium itself flattens it."""
    images, vectors = [], []
    for leaf, value in leaves(space, observation):
        if 20 not in leaf.shape:
            vectors.append(spaces.flatten(leaf, value))
        elif leaf.shape[-1] == 20:
            images.append(value.reshape(-1, 16, 20))
        else:
            frames = value.reshape(-1, 16, 20, leaf.shape[-1])
            images.append(np.array([x[..., c] for x in frames for c in range(leaf.shape[-1])]))
    return [*images, np.float32(np.concatenate(vectors))] if vectors else images


@settings(max_examples=100)
@given(
    observations=OBSERVATIONS,
    actions=BOXES | DISCRETE,
    length=st.integers(1, 9),
    terminates=st.booleans(),
    key=st.sampled_from(["success", "is_success", "other"]),
    limit=st.sampled_from([None, 1, 4]),
    repeat=st.integers(1, 3),
)
def test_episodes_are_those_of_a_plain_loop(
    observations, actions, length, terminates, key, limit, repeat
):
    gymnasium.registry.pop("Random-v0", None)
    made = (observations, actions, length, terminates, key)
    gymnasium.register("Random-v0", lambda: Random(*made), max_episode_steps=limit)
    env = make_env("gym:Random-v0", EnvConfig(action_repeat=repeat, log_info=["luck"]), 0)
    assert Spaces.from_json(json.loads(json.dumps(env.spaces.json))) == env.spaces
    envs, rng, size = TrainingEnvs([env], 3), np.random.default_rng(0), env.spec.action_size
    steps, episodes = [envs.step()], []
    while len(episodes) < 2:
        anywhere = np.float32(rng.uniform(-1.5, 1.5, (1, size))).clip(-1, 1)
        steps.append(envs.step(rng.integers(size, size=1) if env.spec.discrete else anywhere))
        episodes += envs.finished

    plain, ours = gymnasium.make("Random-v0", disable_env_checker=True), iter(steps)

    def compare(observation, reward, first, last, terminal):
        step = next(ours)
        assert (step.first[0], step.last[0], step.terminal[0]) == (first, last, terminal)
        assert step.reward[0] == pytest.approx(reward, abs=1e-5)
        expected = as_the_agent_should_see(observations, observation)
        for seen, wanted in zip(step.obs.values(), expected, strict=True):
            np.testing.assert_array_equal(seen[0], wanted, strict=True)

    for episode, (seed, taken) in zip(episodes, env.gymnasium_env.unwrapped.episodes, strict=True):
        compare(plain.reset(seed=seed)[0], 0, True, False, False)
        rewards, flags = [], []
        for start in range(0, len(taken), repeat):
            for action in taken[start : start + repeat]:
                observation, reward, terminal, truncated, info = plain.step(action)
                rewards.append(float(reward))
                flags.append(info[key])
            compare(observation, sum(rewards[start:]), False, terminal or truncated, terminal)
        assert episode.length == len(taken) == min(length, limit or length)
        assert episode.total == pytest.approx(sum(rewards))
        success = {"success": any(flags), "is_success": flags[-1]}
        rate = {"success_rate": success[key]} if key in success else {}
        assert episode.figures == rate | {"info/luck": info["luck"]}


@given(BOXES | DISCRETE)
def test_the_agent_can_reach_the_whole_of_an_action_space(space):
    gymnasium.registry.pop("Random-v0", None)
    gymnasium.register("Random-v0", lambda: Random(spaces.Discrete(2), space, 1, True, ""))
    action = make_env("gym:Random-v0", EnvConfig(action_repeat=1), 0).spaces.action
    if not isinstance(space, spaces.Box):
        reached = {np.asarray(action.to_task(index)).tobytes() for index in range(action.size)}
        space.seed(0)
        assert {np.asarray(space.sample()).tobytes() for _ in range(400)} == reached
        return
    low, high = (action.to_task(np.full(action.size, x, np.float32)) for x in (-1, 1))
    np.testing.assert_array_equal(low, np.where(space.bounded_below, space.low, -1.0))
    np.testing.assert_array_equal(high, np.where(space.bounded_above, space.high, low + 2))


@pytest.mark.parametrize(
    ("box", "value", "seen"),
    [
        (spaces.Box(0, 1, (16, 16)), 0.2, 51),
        (spaces.Box(-1, 1, (3, 16, 16)), 1, 255),
        (spaces.Box(0, 5, (16, 16), np.uint8), 1, 51),
        (spaces.Box(0, np.inf, (16, 16, 1)), np.inf, 255),
        (spaces.Box(0, 10, (16, 16, 1)), np.nan, 0),
        (spaces.Box(0, 65535, (16, 16, 1), np.uint16), 250, 51),
        # A small grid, a table of signed numbers and one with no bounds are not pictures.
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), 2, 2.0),
        (spaces.Box(-1, 1, (30, 20)), 0.125, 0.125),
        (spaces.Box(-np.inf, np.inf, (30, 20, 2)), 999, 999.0),
        # Nor is a table of prices or counts.
        (spaces.Box(0, np.inf, (30, 20)), 101.5, 101.5),
        (spaces.Box(0, 1e6, (30, 20)), 101.5, 101.5),
        (spaces.Box(0, 1000, (30, 20), np.int32), 101, 101.0),
    ],
)
def test_images_become_bytes_by_their_declared_range(box, value, seen):
    fields = observation_fields("task", box, EnvConfig(action_repeat=1))
    observer = Observer(Spaces.of(fields, ActionSpace((), "int64", counts=(2,)), 1, True))
    first = observer(np.full(box.shape, value, box.dtype))["observation"].flat[0].item()
    assert (first, type(first)) == (seen, type(seen))


def test_a_plane_of_any_range_is_an_image_if_its_key_says_depth():
    plane = spaces.Box(0, np.inf, (16, 16))
    both = spaces.Dict({"prices": plane, "wrist_depth": plane})
    fields = observation_fields("task", both, EnvConfig(action_repeat=1))
    assert {field.name: field.axes for field in fields} == {"prices": "", "wrist_depth": "hw"}


def test_masks_of_several_elements_combine():
    action = ActionSpace((2,), "int64", counts=(2, 3), starts=(0, 0))
    for mask in ((np.int8([0, 1]), np.int8([1, 0, 1])), np.array([0, 1, 1, 0, 1], bool)):
        allowed = [action.to_task(index).tolist() for index in np.flatnonzero(action.legal(mask))]
        assert allowed == [[1, 0], [1, 2]]
