"""The recipe's size follows from a task's spaces, however the run is started."""

from pathlib import Path

import pytest

import tdmpc_tui
from tdmpc_tui.config.history import Body
from tdmpc_tui.config.resolve import differences, resolve, sized_for
from tdmpc_tui.errors import InputError
from tdmpc_tui.runs.finding import runs_under
from tdmpc_tui.training.starting import sized

from ..support import invoke

MANY_LEGS = "gym:tests.envs.tasks:ManyLegs-v0"
HUMANOID = Body(actions=21, endings=False)


@pytest.mark.parametrize(
    ("task", "critics", "width"),
    [
        ("fish-swim", 1, 128),
        ("quadruped-walk", 2, 128),
        ("gym:Any-v0", 2, 128),
        ("dog-run", 2, 256),
    ],
)
def test_endings_and_many_actions_add_a_critic_and_more_double_the_width(task, critics, width):
    model = resolve(None, {"task": task}).agent.model
    assert (model.critics, model.width) == (critics, width)


def test_your_own_humanoid_gets_what_ours_does():
    same = {"steps": "500k", "env.action_repeat": 2}
    own = sized_for(resolve(None, same | {"task": "dm:mine:humanoid"}), HUMANOID)
    keys = differences(own, resolve("humanoid-walk", same))
    assert [key for key in keys if key.startswith(("agent", "env"))] == []


def test_a_small_body_that_never_ends_keeps_one_critic():
    config = resolve(None, {"task": "dm:mine:arm"})
    assert sized_for(config, Body(actions=2, endings=False)).agent.model.critics == 1


@pytest.mark.parametrize(
    ("task", "settings", "discount"),
    [
        ("gym:MountainCarContinuous-v0", {}, 0.99),  # of 999 env steps
        ("gym:Pendulum-v1", {}, 0.98),  # of 200
        ("gym:Pendulum-v1", {"env.action_repeat": 2}, 0.95),
        ("gym:Pendulum-v1", {"env.episode_limit": 251}, 0.99),
        ("gym:Pendulum-v1", {"agent.discount": 0.9}, 0.9),
    ],
)
def test_short_episodes_get_a_short_horizon(task, settings, discount):
    assert sized(resolve(None, settings | {"task": task})).agent.discount == discount


@pytest.mark.parametrize(
    "row", ["", "actions = '8'", "actions = 8\nlongest_episode = 9", "actions = 8\nwidth = 9"]
)
def test_a_size_has_one_condition_and_no_other_keys(row):
    Path("mine.toml").write_text(f'extends = "fish-swim"\n[[sizes]]\n{row}')
    with pytest.raises(InputError, match="either actions = N"):
        resolve("mine.toml")


def test_what_the_user_or_a_later_recipe_sets_wins_over_the_size():
    Path("mine.toml").write_text('extends = "recipes/tuned"\nagent.model.width = 128')
    config = sized_for(resolve("mine.toml", {"task": MANY_LEGS, "env.num_envs": 3}), HUMANOID)
    assert (config.agent.model.width, config.env.num_envs, config.agent.batch_size) == (128, 3, 256)
    assert sized_for(resolve(f"large/{MANY_LEGS}"), HUMANOID).agent.model.width == 512


@pytest.mark.slow
def test_train_and_sweep_size_a_run_and_know_it_again():
    quick = {"eval.every": 0, "eval.episodes": 1, "runtime.device": "cpu"}
    for steps in (16, 32):
        run = tdmpc_tui.train(task=MANY_LEGS, steps=steps, overrides=quick, resume_if_exists=True)
        assert (run.config().agent.model.width, run.status().env_step) == (256, steps)
    sets = [f"--set={key}={value}" for key, value in quick.items()]
    invoke("sweep", "--task", MANY_LEGS, "--steps=16", "--runs-dir=runs/sweep", "--wait", *sets)
    assert [run.config().agent.model.width for run in runs_under(Path("runs/sweep"))] == [256]
