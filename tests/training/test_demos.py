"""Writing Minari data sets, and learning from them."""

import shutil

import minari
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict
from minari.data_collector import EpisodeBuffer

import tdmpc_tui
from tdmpc_tui import InputError
from tdmpc_tui.runs.checkpoints import DamagedError
from tdmpc_tui.training.serialization import from_bytes

from .. import tiny
from ..support import TINY, assert_same_run, invoke
from ..toys import Constant, Homing, Signs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    return tmp_path / "sets"


def write(task, observations, actions, rewards, **spaces):
    """A data set of one episode, with the id `script-v0`."""
    ends = [False] * (len(rewards) - 1)
    episode = EpisodeBuffer(
        observations=observations,
        actions=actions,
        rewards=rewards,
        terminations=[*ends, False],
        truncations=[*ends, True],
    )
    own = {"observation_space": task.observation_space, "action_space": task.action_space}
    minari.create_dataset_from_buffers("script-v0", [episode], **own | spaces)
    return "script-v0"


def test_minari_reads_every_env_step_and_a_run_gets_the_decisions_back(finished, datasets):
    folder, score = tdmpc_tui.collect(finished, datasets / "swings-v0", episodes=3)
    episodes = list(minari.load_dataset("swings-v0"))
    assert [each.rewards.sum() for each in episodes] == pytest.approx(score.returns)
    first = episodes[0]
    assert first.observations["position"].shape == (81, 3)
    assert first.truncations.nonzero()[0].tolist() == [79] and not first.terminations.any()

    rows = from_bytes(tdmpc_tui.train(TINY, steps=16, demos=folder).demos.read_bytes())
    assert rows["age"][:, 0].tolist() == [*range(11)] * 3
    np.testing.assert_allclose(rows["action"][1:11, 0], first.actions[::8], atol=1e-6)
    np.testing.assert_allclose(rows["reward"][1:11, 0], first.rewards.reshape(10, 8).sum(1), 1e-5)
    np.testing.assert_allclose(
        rows["obs.observation"][:11, 0, :3], first.observations["position"][::8], 1e-6
    )
    assert invoke("collect", "tiny", "-o", folder).exit_code == 2


@pytest.mark.parametrize(
    ("preset", "task", "overrides"),
    [
        (TINY, "Watched", {"agent.replay.priority_exponent": 0.5, "agent.model.channels": 2}),
        (tiny.DQN[0], "Keys", tiny.DQN[1]),
    ],
)
def test_a_resume_is_exact_once_the_data_set_is_gone(preset, task, overrides):
    overrides = overrides | {"steps": 48, "agent.seed_steps": 16, "agent.updates_per_decision": 0.5}

    class Stop(tdmpc_tui.Callback):
        def on_checkpoint(self, event):
            raise RuntimeError

    def train(name, **more):
        task_name = f"gym:tests.envs.tasks:{task}-v0"
        settings = overrides | {"checkpoint.every": 24, "eval.every": 0}
        return tdmpc_tui.train(preset, task=task_name, overrides=settings, name=name, **more)

    folder, _ = tdmpc_tui.collect(train("teacher"), "shown", episodes=2)
    whole = train("whole", demos=folder)
    with pytest.raises(tdmpc_tui.RunError, match="callback"):
        train("cut", demos=folder, callbacks=[Stop()])
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="differs in --demos"):
        train("cut", resume_if_exists=True)
    assert_same_run(train("cut", demos=folder, resume_if_exists=True), whole)
    assert whole.config().history.distinctions() == {"demos": "shown@2"}
    if task == "Keys":
        assert from_bytes(whole.demos.read_bytes())["illegal"][:5].sum((1, 2)).tolist() == [
            *range(5)
        ]

    whole.demos.write_bytes(b"")
    with pytest.raises(DamagedError, match=r"demos\.safetensors"):
        tdmpc_tui.resume(whole, steps=60)


def test_tdmpc_copies_what_is_shown_where_the_rewards_do_not_care():
    x = np.random.default_rng(0).uniform(-1, 1, (101, 1)).astype(np.float32)
    demos = write(Constant, x, -x[:-1], [1.0] * 100)
    overrides = {"agent.seed_steps": 100, "agent.learning_rate": 0.002, "agent.batch_size": 32}
    overrides |= {"agent.loss.cloning": 30.0, "agent.demo_share": 0.5}
    task = "gym:tests.toys:Constant-v0"
    run = tdmpc_tui.train(TINY, task=task, steps=500, overrides=overrides, demos=demos)
    policy = tdmpc_tui.load(run, policy="ddpg")
    actions = [policy(np.float32([x]))[0] for x in (-0.6, 0.6)]
    assert actions == pytest.approx([0.6, -0.6], abs=0.2)


def test_dqn_learns_of_a_reward_that_only_the_demonstrations_hold():
    actions = np.arange(100) % 2
    demos = write(Signs, np.full((101, 1), -5, np.float32), actions, 10.0 * actions)
    preset, overrides = tiny.DQN
    overrides = overrides | {"steps": 200, "agent.lookahead": 1, "agent.discount": 0.1}
    overrides |= {"agent.bonus": "none", "agent.learning_rate": 0.01}
    task = "gym:tests.toys:Signs-v0"
    policy = tdmpc_tui.load(tdmpc_tui.train(preset, task=task, overrides=overrides, demos=demos))
    assert [policy(np.float32([x])) for x in (-5, -0.5)] == [1, 0]


X, SPARE = np.zeros((3, 1), np.float32), np.ones((3, 2), np.float32)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation_space": Dict(x=Box(-1, 1, (1,))), "observations": {"x": X}}, "'spare'"),
        (
            {"observation_space": Dict(x=Box(-1, 1, (4,)), spare=Box(0, 1, (2,)))},
            r"shows x \(1,\), and the data set has x \(4,\)",
        ),
        ({"action_space": Box(-1, 1, (1,))}, r"actions are \(1,\) from \(2\) to \(6\)"),
        ({"rewards": [0, np.nan]}, "episode 0 is faulty: a reward"),
        ({"observations": {"x": X[:2], "spare": SPARE[:2]}}, "one more observation"),
    ],
)
def test_a_data_set_that_does_not_fit_is_refused_by_name(change, message, runs):
    episode = {"observations": {"x": X, "spare": SPARE}, "actions": X[:2] + 3, "rewards": [0, 1]}
    with pytest.raises(InputError, match=f"script-v0.*{message}"):
        tdmpc_tui.train(
            TINY, task="gym:tests.toys:Homing-v0", demos=write(Homing, **episode | change)
        )
    assert not runs.exists()


def test_a_damaged_data_set_and_an_agent_that_cannot_use_one_are_refused(datasets, runs):
    demos = write(Constant, X, X[:2], [0, 1])
    (datasets / demos / "data" / "main_data.hdf5").write_bytes(b"torn")
    for source, message in ((demos, "faulty"), ("nowhere", "not a Minari data set")):
        result = invoke("train", "--task", "gym:tests.toys:Constant-v0", "--demos", source)
        assert result.exit_code == 2 and message in result.stderr
    with pytest.raises(InputError, match="lexa cannot use them"):
        tdmpc_tui.train(tiny.POINT_MASS[0], overrides=tiny.POINT_MASS[1], demos=demos)
    assert not runs.exists()
