"""A user's task runs as its author wrote it, or is refused before training."""

import json
import os
import random
import shutil
import sys

import imageio.v3 as imageio
import numpy as np
import pytest
import torch

import tdmpc_tui
from tdmpc_tui import InputError, RunError
from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.config.catalog import PRESETS_DIR
from tdmpc_tui.config.resolve import resolve, to_table, validate
from tdmpc_tui.envs import base, make_env
from tdmpc_tui.envs.errors import TaskError
from tdmpc_tui.envs.training import TrainingEnvs
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.training.factory import make_agent

from ..support import TINY, assert_same_run, invoke, logged
from ..tiny import CARTPOLE, DQN
from . import tasks

SHORT = {
    "steps": 120,
    "env.episode_limit": 0,
    "agent.seed_steps": 40,
    "agent.updates_per_decision": 0.1,
    "eval.every": 0,
}


def named(task):
    return task if ":" in task else f"gym:{tasks.__name__}:{task}-v0"


def train(task, overrides=(), preset=(TINY, {}), **options):
    settings = preset[1] | SHORT | dict(overrides)
    task = named(task) if isinstance(task, str) else task
    return tdmpc_tui.train(preset[0], task=task, overrides=settings, **options)


def open_env(task, **settings):
    config = resolve(None, {"task": named(task), "env": settings})
    return make_env(config.task, config.env, 0)


def play(env, seed=0):
    env.reset(seed)
    outcomes = [env.step(np.zeros(1, np.float32))]
    while not outcomes[-1].last:
        outcomes.append(env.step(np.zeros(1, np.float32)))
    return outcomes


def values(run, tag):
    return [line[tag] for line in logged(run) if tag in line]


def stopped_and_whole(task, overrides=()):
    """One run that was stopped in mid-episode, and one that was not."""

    class Stop(tdmpc_tui.Callback):
        def on_log(self, event):
            if event.env_step >= 86:
                raise LookupError

    overrides = {"log.every": 86, **dict(overrides)}
    with pytest.raises(RunError, match="LookupError"):
        train(task, overrides, name="cut", callbacks=[Stop()])
    return tdmpc_tui.resume("cut"), train(task, overrides, name="whole")


def test_an_episode_lasts_as_long_as_the_task_says():
    assert len(play(open_env("Shift"))) == 1234
    assert len(play(open_env("Shift", episode_limit=7))) == 7
    assert len(play(open_env("Counting", episode_limit=25))) == 25


def test_a_task_that_never_ends_is_told_of_the_limit_to_set(monkeypatch, caplog):
    monkeypatch.setattr(base, "LONG", 30)
    monkeypatch.setattr(base, "ENDLESS", 50)
    with pytest.raises(TaskError, match=r"lasted 50 env steps.*env\.episode_limit"):
        play(open_env("Shift", kwargs={"length": -1}))
    assert caplog.text.count("lasted 30 env steps") == 1


def test_a_run_of_format_1_keeps_the_rules_that_it_was_trained_by(monkeypatch):
    def old(task):
        table = to_table(resolve(None, {"task": named(task)})) | {"format_version": 1}
        del table["env"]["rules"]
        config = validate(table)
        return make_env(config.task, config.env, 0)

    assert len(play(old("Shift"))) == 1000
    assert old("Watched").reset(0)["observation"].shape == (1 + 24 * 32 * 3 + 16 * 16,)
    assert old("Errand").reset(0)["observation"].shape == (1 + 9 + 3,)
    keys = old("Keys")
    keys.reset(0)
    assert keys.legal() is None
    monkeypatch.setattr(tasks.Counting, "action_space", tasks.Box(-3e6, 3e6, (1,)))
    ranges = [env.spaces.action.high for env in (old("Counting"), open_env("Counting"))]
    assert ranges == [(1,), (3e6,)]


def as_of_format_1(run):
    path = run.path / "config.toml"
    path.write_text(path.read_text().partition("[history]")[0])
    return run


def test_the_command_that_made_a_run_of_format_1_still_resumes_it():
    then = {"env.rules": 1, "agent.shift": 4, "agent.loss.bootstrap_encoder": "online"}
    then["agent.discount"] = 0.98
    old = as_of_format_1(train("Counting", then | {"steps": 60}))
    assert train("Counting", resume_if_exists=True).status().env_step >= 120
    assert old.config().agent.loss.bootstrap_encoder == "online"
    with pytest.raises(InputError, match=r"differs in agent\.shift"):
        train("Counting", {"agent.shift": 2}, resume_if_exists=True)
    as_of_format_1(train("Counting", then | {"agent.shift": 2, "seed": 2}))
    with pytest.raises(InputError, match=r"differs in agent\.shift"):
        train("Counting", {"seed": 2}, resume_if_exists=True)


def test_a_camera_gets_a_smaller_batch_and_any_later_setting_wins():
    def batch(task, overrides):
        config = resolve(None, {"task": named(task)} | overrides)
        agent = make_agent(config, open_env(task).spec, Accelerator())
        return agent.learner.noise["starts"].shape[1], config.agent.model.channels

    assert batch("Counting", {}) == (128, 16)
    assert batch("Watched", {}) == (32, 16)
    assert batch("Watched", {"agent.batch_size": 256, "agent.model.channels": 8}) == (64, 8)
    copied = str(shutil.copy(PRESETS_DIR / "recipes" / "tuned.toml", "mine.toml"))
    assert resolve(copied, {"task": named("Counting")}).agent.model.channels == 16


def test_global_generators_give_one_result_for_one_seed_and_are_left_as_they_were():
    def seed_all():
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(5)

    def draw():
        return random.random(), np.random.random(), torch.rand(()).item()

    seed_all()
    expected, env = draw(), open_env("Dice")
    seed_all()
    first, other, again = (play(env, seed)[-1].obs["observation"] for seed in (1, 2, 1))
    assert (draw(), first == again != other) == (expected, True)

    cut, whole = stopped_and_whole("Dice", {"eval.every": 60})
    assert_same_run(cut, whole)
    assert not cut.status().inexact
    assert tdmpc_tui.evaluate(whole).mean == values(whole, "eval/return")[-1]


def test_a_task_that_ignores_the_seed_of_reset_still_follows_it():
    first, other, again = (open_env("Deaf").reset(seed)["observation"] for seed in (1, 2, 1))
    assert first == again != other


@pytest.mark.parametrize("wrapper", ["NormalizeObservation", f"{tasks.__name__}:Centred"])
def test_running_statistics_are_resumed_and_evaluated_as_they_were_trained(wrapper):
    cut, whole = stopped_and_whole("Pressure", {"env.wrappers": [wrapper]})
    assert_same_run(cut, whole)
    assert not cut.status().inexact
    assert tdmpc_tui.evaluate(whole).mean == values(whole, "eval/return")[-1]
    # Statistics that start cold would centre any first observation to 0.
    policy = tdmpc_tui.load(whole)
    firsts = [policy.make_env().reset(seed=seed)[0][0] for seed in range(20)]
    assert 0.6 < np.std(firsts) < 1.6


def test_a_task_that_saves_its_state_resumes_exactly():
    cut, whole = stopped_and_whole("SavedLevels")
    assert_same_run(cut, whole)
    assert (int(values(cut, "train/return")[-1]), cut.status().inexact) == (60, "")


def test_a_state_that_cannot_be_saved_costs_only_the_exactness_of_a_resume(caplog):
    run = tdmpc_tui.resume(train("SavedLevels", {"env.kwargs.extra": True}), steps=140)
    assert (run.status().state, bool(run.status().inexact)) == ("finished", True)
    assert "state_dict of SavedLevels is not saved" in caplog.text


def test_what_a_wrapper_shares_with_its_task_stays_shared():
    env = open_env("Drifting", wrappers=[f"{tasks.__name__}:Peeking"])
    play(env)
    env.load_task_state(env.task_state())
    assert play(env)[-1].reward == 20 + 20


def test_state_that_outlives_an_episode_unsaved_is_reported_even_before_it_shows():
    run = tdmpc_tui.resume(train("Levels"), steps=140)
    for text in (run.status().inexact, run.log_path.read_text()):
        assert "other values of played" in text


def test_episodes_that_blow_up_count_with_what_they_earned():
    run = train("Tightrope", {"eval.episodes": 25})
    found = json.loads(invoke("eval", run.path, "--json").stdout)
    failed = found["failed_episodes"]
    assert 5 < failed < 20
    assert sorted(found["returns"]) == [-6] * failed + [10] * (25 - failed)
    assert found["success_rate"] == (25 - failed) / 25
    assert values(run, "eval/failed_episodes") == [failed]
    assert f"{failed} of them failed" in invoke("eval", run.path).stdout


def test_ten_unstable_episodes_in_a_row_do_not_fail_a_run_that_has_completed_some():
    env = open_env("gym:tests.toys:Faulty-v0", episode_limit=1, kwargs={"resets": 0.7})
    envs, longest = TrainingEnvs([env], 0), 0
    while envs.episodes < 200:
        before = envs.dropped
        envs.step(np.zeros((1, 1)))
        longest = max(longest, envs.dropped - before)
    assert longest > 10


def test_an_evaluation_in_which_every_reset_fails_ends():
    run = train("gym:tests.toys:Faulty-v0")
    result = tdmpc_tui.evaluate(run, episodes=13, overrides={"env.kwargs.resets": 1.0})
    assert (result.returns, result.failed) == ([0] * 13, 13)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (RuntimeError("a typo"), "RuntimeError: a typo"),
        (ZeroDivisionError("oops"), "ZeroDivisionError"),
        (OSError(28, "No space"), "OSError"),
        (SystemExit(0), "SystemExit"),
        (None, r"has the shape \(2,\), not \(1,\)"),
    ],
)
def test_a_bug_in_the_task_saves_the_run_and_fails_it(fault, message, runs, monkeypatch):
    monkeypatch.setattr(tasks.Buggy, "fault", fault)
    monkeypatch.setattr(tasks.Buggy, "fuse", 86)  # in the second environment of a step
    with pytest.raises(RunError, match=f"Buggy-v0.*{message}"):
        train("Buggy", name="cut")
    run = Run(runs / "cut")
    assert (run.status().state, tdmpc_tui.evaluate(run).env_step) == ("failed", 84)
    assert "Traceback" in run.log_path.read_text()
    assert_same_run(tdmpc_tui.resume(run), train("Buggy", name="whole"))


def test_evaluation_shares_a_task_of_which_only_one_can_be_open(runs):
    with pytest.raises(InputError, match=r"port is busy.*env\.num_envs=1"):
        train("Serial")
    settings = {"env.num_envs": 1, "env.wrappers": ["NormalizeObservation"], "eval.episodes": 3}
    shared = train("Serial", settings | {"eval.every": 45, "video.every": 77})
    assert values(shared, "train/return") == values(train("Pressure", settings), "train/return")
    assert tdmpc_tui.evaluate(shared).mean == values(shared, "eval/return")[-1]
    assert len(imageio.imread(shared.videos / "step-77.mp4")) == 10


def test_an_episode_that_is_lost_to_an_evaluation_is_named(caplog):
    env = open_env("Worn")
    envs, action = TrainingEnvs([env], 0), np.zeros((1, 1), np.float32)
    envs.step()
    envs.step(action)
    envs.lend()
    assert envs.step(action).first[0]
    assert "did not retrace its latest episode, which ends here" in caplog.text


def test_a_key_of_no_fixed_size_is_named_and_can_be_left_out(runs):
    result = invoke("train", "--task", named("Errand"))
    assert (result.exit_code, runs.exists()) == (2, False)
    assert "'order'" in result.stderr
    assert """env.keys=["at", "spare"]""" in result.stderr
    for keys in (["spare", "at"], "at,spare", "[at, spare]"):
        assert open_env("Errand", keys=keys).reset(0)["observation"][1:].tolist() == [0, 0, 1]
    with pytest.raises(InputError, match="Did you mean 'spare'"):
        open_env("Errand", keys=["spar"])


@pytest.mark.parametrize("task", ["Boastful", "Bare"])
def test_render_metadata_matters_only_once_something_is_drawn(task):
    run = train(task)
    with pytest.raises(InputError, match="cannot be drawn"):
        tdmpc_tui.render(run)


def test_pygame_paints_and_the_environment_variables_are_left_as_they_were(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    before = dict(os.environ)
    obs = open_env("Painted", observation="pixels", image_size=16, frames=1).reset(0)
    assert obs["observation"].mean((1, 2)).tolist() == [255, 0, 0]
    assert dict(os.environ) == before


@pytest.mark.parametrize("preset", [CARTPOLE, DQN], ids=["muzero", "dqn"])
def test_the_discrete_agents_keep_to_an_action_mask(preset):
    run = train("Keys", preset=preset)
    assert {*values(run, "train/return"), *values(run, "eval/return")} == {5}
    policy, only_the_fourth = tdmpc_tui.load(run), np.int8([0, 0, 0, 1, 0])
    assert policy(np.ones(5), {"action_mask": only_the_fourth}) == 4


def test_a_discrete_agent_learns_a_combination():
    run = train("Lock", {"steps": 400, "agent.updates_per_decision": 1, "agent.discount": 0.1}, DQN)
    assert values(run, "eval/return") == [10]
    assert tdmpc_tui.load(run)(np.zeros(1)).tolist() == [1, 6]


@pytest.mark.parametrize(
    ("key", "at", "rate"), [("success", 3, 1), ("is_success", 3, 0), ("is_success", 10, 1)]
)
def test_success_counts_at_any_step_and_is_success_at_the_last(key, at, rate):
    env = {"kwargs": {"key": key, "at": at}, "action_repeat": 2, "log_info": ["distance"]}
    run = train("Arriving", {"env": env})
    for stage in ("train", "eval"):
        assert set(values(run, f"{stage}/success_rate")) == {rate}
        assert set(values(run, f"{stage}/info/distance")) == {5}
    assert f"success {rate:.0%}" in invoke("eval", run.path).stdout


def test_cameras_beside_a_vector_each_get_a_key_and_train():
    obs = open_env("Watched").reset(0)
    assert {key: (x.shape, x.dtype.name) for key, x in obs.items()} == {
        "cameras/colour": ((3, 24, 32), "uint8"),
        "cameras/depth": ((1, 16, 16), "uint8"),
        "angles": ((1,), "float32"),
    }
    assert obs["cameras/colour"][:2, 0, 0].tolist() == [10, 20]
    assert obs["cameras/depth"].max() == round(255 * 3 / 4)
    assert list(open_env("Watched", keys=["cameras"]).spec.obs) == list(obs)[:2]
    cut, whole = stopped_and_whole("Watched")
    assert_same_run(cut, whole)
    policy = tdmpc_tui.load(whole)
    assert policy(policy.make_env().reset(seed=0)[0]).shape == (1,)


def test_wrappers_take_arguments_and_must_be_wrappers():
    stack = {"name": "FrameStackObservation", "stack_size": 3}
    assert open_env("Counting", wrappers=["ClipAction", stack]).spec.obs["observation"].shape == (
        3,
    )
    for wrapper, message in [
        ("ClipActoin", "Did you mean 'ClipAction'"),
        ("os:getcwd", "not a subclass of gymnasium.Wrapper"),
        ({"name": "ClipAction", "size": 1}, "unexpected keyword argument 'size'"),
        ({"stack_size": 3}, "expected a name"),
    ]:
        with pytest.raises(InputError, match=message):
            open_env("Counting", wrappers=[wrapper])


@pytest.mark.parametrize("function", ["balance", "slider"])
def test_a_dm_control_task_trains_resumes_and_is_filmed(function):
    cut, whole = stopped_and_whole(f"dm:{tasks.__name__}:{function}")
    assert_same_run(cut, whole)
    assert (set(values(whole, "train/episode_length")), cut.status().inexact) == ({10}, "")
    assert tdmpc_tui.load(whole).spaces.action.high == (1,)
    assert imageio.imread(tdmpc_tui.render(whole, size=(64, 48))[0]).std() > 10


def test_a_trained_agent_is_tried_on_a_variant_that_fits():
    run = train("Counting")
    shift = "--task", named("Shift"), "--set", "env.kwargs.length=17"
    assert json.loads(invoke("eval", run.path, *shift, "--json").stdout)["mean"] == 17
    assert invoke("render", run.path, "--task", named("Painted"), "-o", "a.mp4").exit_code == 0
    for task, message in [("Watched", "cameras/colour (24, 32, 3)"), ("Lock", "a choice among")]:
        result = invoke("eval", run.path, "--task", named(task))
        assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_task_whose_spaces_have_changed_is_not_resumed(monkeypatch):
    run = train("Counting")
    monkeypatch.setattr(tasks.Counting, "action_space", tasks.Box(0, 9, (1,)))
    with pytest.raises(InputError, match="has changed since the run began"):
        tdmpc_tui.resume(run, steps=200)


def test_a_function_that_makes_an_environment_is_a_task(monkeypatch):
    makers = [lambda n=n: tasks.Shift(n) for n in (4, 6)]
    runs = [train(make) for make in makers]
    assert [tdmpc_tui.evaluate(run).mean for run in runs] == [4, 6]
    importable = train(tasks.Shift, {"env.kwargs.length": 5})

    monkeypatch.setattr(sys.modules["tdmpc_tui.envs.sources"], "FUNCTIONS", {})  # a new process
    assert tdmpc_tui.evaluate(importable).mean == 5
    assert tdmpc_tui.load(runs[0])(np.zeros(1)).shape == (1,)
    with pytest.raises(InputError, match="Give it again"):
        tdmpc_tui.evaluate(runs[0])
    monkeypatch.undo()
    assert tdmpc_tui.resume(runs[0], task=makers[0], steps=140).status().state == "finished"


def test_settings_that_format_1_ignored_take_the_values_that_it_ran_with():
    ignored = {"model": {"reconstruction": 5.0}, "bonus": "disagreement", "normalize_bonus": False}
    old = {"format_version": 1, "task": "fish-swim", "agent": ignored}
    pixels, state = (
        validate(old | {"env": {"observation": seen}}).agent for seen in ("pixels", "state")
    )
    assert (pixels.model.reconstruction, state.model.reconstruction) == (0, 5)
    assert state.normalize_bonus
