"""Exported files against their agents in real episodes, and a loaded agent's model."""

import json

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import tdmpc_tui
from tdmpc_tui import InputError, RunError
from tdmpc_tui.config.env import EnvConfig
from tdmpc_tui.envs.gym_spaces import action_space, observation_fields
from tdmpc_tui.training.export import graph, spaces

from .. import tiny
from ..support import TINY, invoke

SHORT = {"eval.every": 0, "agent.seed_steps": 40, "agent.updates_per_decision": 0.2}


def assert_plays_alike(run, path, **choice):
    """Compare the file with the agent at each decision of two real episodes."""
    policy, session = tdmpc_tui.load(run, **choice), onnxruntime.InferenceSession(path)
    env, names = policy.make_env(), [each.name for each in session.get_inputs()]
    for seed in range(2):
        policy.reset()
        (observation, info), over = env.reset(seed=seed), False
        while not over:
            given = info | (
                observation if isinstance(observation, dict) else {"observation": observation}
            )
            feed = {name: np.array([given[name]] * 3) for name in names}
            action = session.run(["action"], feed)[0][2]
            np.testing.assert_allclose(action, policy(observation, info), atol=1e-4)
            assert env.action_space.contains(action)
            observation, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated


@pytest.mark.parametrize(
    "space",
    [
        Box(0, 255, (2, 16, 20, 3), np.uint8),
        Box(-1, 1, (3, 16, 20)),
        Box(0, np.inf, (16, 20)),
        Box(0, 65535, (16, 20, 1), np.uint16),
        Tuple([Discrete(3, start=-1), Box(-9, 9, (2, 2), np.int32), MultiBinary(2)]),
        Dict({"gears": MultiDiscrete([2, 4], start=[1, 0]), "speed": Box(0, 1, (), np.float64)}),
    ],
)
def test_observations_are_mapped_as_in_training(space):
    space.seed(0)
    sample = space.sample()
    for field in observation_fields("task", space, EnvConfig(action_repeat=1)):
        given = torch.tensor(np.asarray(sample[field.path[0]] if field.path else sample))[None]
        name = "to_image" if field.axes else "to_vector"
        ours, theirs = getattr(spaces, name)(field, given)[0], getattr(field, name)(sample)
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize(
    "space",
    [
        Box(np.float32([[2, -5]]), np.float32([[6, 0]])),
        Box(0, 9, (2,), np.int64),
        Discrete(3, start=1),
        MultiDiscrete([2, 3], start=[0, 5]),
    ],
)
def test_actions_are_mapped_as_in_training_and_back(space):
    mapping = action_space("task", space, EnvConfig(action_repeat=1))
    actions = np.arange(mapping.size) if mapping.counts else np.float32([[-1, 1], [1 / 3, -1 / 3]])
    native = spaces.to_task(mapping, torch.tensor(actions)).numpy()
    np.testing.assert_allclose(native, [mapping.to_task(each) for each in actions], rtol=1e-6)
    assert all(space.contains(each) for each in native)
    np.testing.assert_allclose(mapping.from_task(native), actions, atol=1e-6)
    if mapping.counts:
        mask = np.int8([1, 0, 1, 1, 0])[: sum(mapping.counts)]
        assert spaces.legal(mapping, torch.tensor(mask)[None])[0].tolist() == [*mapping.legal(mask)]


def test_ddpg_needs_only_the_observation_and_holds_the_normalisation():
    overrides = SHORT | {"env.action_repeat": 1}

    def task():  # its key is also the name of a node in the graph
        env = gymnasium.make("tests.envs.tasks:Pressure-v0", disable_env_checker=True)
        keyed = Dict(tanh=env.observation_space)
        return gymnasium.wrappers.TransformObservation(env, lambda x: {"tanh": x}, keyed)

    run = tdmpc_tui.train(TINY, task=task, steps=100, overrides=overrides)
    result = invoke("export", run.path, "-o", "out/policy.onnx", "--policy", "ddpg", "--json")
    told = json.loads(result.stdout)
    assert told["inputs"] == {"tanh": {"shape": [1], "dtype": "float32"}}
    assert_plays_alike(run, told["path"], policy="ddpg", overrides={"runtime.precision": "fp32"})


def test_dqn_keeps_to_the_mask():
    preset, overrides = tiny.DQN
    task = "gym:tests.envs.tasks:Keys-v0"
    run = tdmpc_tui.train(preset, task=task, overrides=overrides | SHORT | {"steps": 60})
    assert_plays_alike(run, tdmpc_tui.export(run, "dqn.onnx").path)


@pytest.mark.slow
def test_the_planner_is_exported_untrained_and_remembers_its_frames():
    def make(render_mode=None):
        return gymnasium.make("Pendulum-v1", render_mode=render_mode, max_episode_steps=3)

    pixels = {"env.observation": "pixels", "env.image_size": 16, "agent.model.channels": 2}
    overrides = SHORT | pixels | {"agent.horizon": 2, "agent.planner.iterations": 1}
    run = tdmpc_tui.train(TINY, task=make, steps=4, overrides=overrides)
    result = tdmpc_tui.export(run, "planner.onnx")
    assert list(result.inputs) == ["observation", "memory", "noise"]
    assert result.inputs["memory"].shape == (2 + 2 * 3 * 16 * 16 + 1,)
    assert result.matched == result.checked


def test_a_file_that_acts_otherwise_is_not_kept(finished, monkeypatch, tmp_path):
    (path := tmp_path / "policy.onnx").write_text("the one before")
    monkeypatch.setattr(graph, "to_vector", lambda field, x: 0.9 * spaces.to_vector(field, x))
    with pytest.raises(RunError, match="matched the agent in only"):
        tdmpc_tui.export(finished, path, policy="ddpg")
    assert path.read_text() == "the one before"


def test_what_cannot_be_exported_is_refused(finished):
    with pytest.raises(InputError, match=r"ends in \.onnx"):
        tdmpc_tui.export(finished, "policy.pt")
    preset, overrides = tiny.POINT_MASS
    run = tdmpc_tui.train(preset, overrides=overrides | {"steps": 16, "eval.every": 0})
    with pytest.raises(InputError, match="not lexa"):
        tdmpc_tui.export(run, "policy.onnx")


def test_the_model_speaks_in_the_tasks_units_and_leaves_the_episode_alone():
    overrides = {"agent.bonus": "none", "agent.discount": 0.5, "agent.learning_rate": 0.01}
    overrides |= {"agent.seed_steps": 100, "agent.batch_size": 32, "eval.every": 0}
    run = tdmpc_tui.train(TINY, task="gym:tests.toys:Homing-v0", steps=300, overrides=overrides)
    agent, twin = tdmpc_tui.load(run), tdmpc_tui.load(run)
    observation = {"x": np.float32([0.5]), "spare": np.ones(2, np.float32)}
    assert agent(observation) == twin(observation)

    latent, actions = agent.encode(observation), np.float32([[2], [4], [6]])
    following, rewards, endings = agent.predict(latent, actions)
    np.testing.assert_allclose(rewards, [1, 0.5, 0], atol=0.25)
    assert following.shape == (3, len(latent)) and (endings < 0.1).all()
    values = agent.value(latent, actions)
    assert values[0] > values[2] and agent.value(latent) == pytest.approx(2, abs=0.5)
    plan = agent.plan(observation)
    assert plan.shape == (3, 1) and 2 <= plan[0, 0] < 4
    assert agent(observation) == twin(observation)
    with pytest.raises(InputError, match=r"shape \(1,\), not \(2,\)"):
        agent.predict(latent, [3, 3])
