"""Tune files, and the settings that are drawn from them."""

import re
from collections import Counter
from pathlib import Path

import pytest

from tdmpc_tui.tuning.objective import Goal, Result
from tdmpc_tui.tuning.plan_file import read_plan
from tdmpc_tui.tuning.sampler import Sampler
from tdmpc_tui.tuning.study import Trial

from ..support import invoke

TASK, SEARCH = 'tasks = ["cup-catch"]\n', "[search]\nagent.horizon = [2, 3]\n"


def plan_of(text):
    Path("search.toml").write_text(text)
    return read_plan("search.toml")


def draw(plan, count, cost=lambda settings: 0.0):
    """The settings of up to `count` trials, each complete before the next is drawn."""
    trials = []
    while len(trials) < count and (settings := Sampler(plan).propose(trials)) is not None:
        results = {"run": Result(cost=cost(settings))}
        trials.append(
            Trial(number=len(trials), settings=settings, state="complete", results=results)
        )
    return [trial.settings for trial in trials]


def test_the_manuals_example():
    page = (Path(__file__).parents[2] / "docs" / "tuning.md").read_text()
    whole, tasks = re.findall(r"```toml\n(.*?)```", page, re.S)
    plan = plan_of(whole)
    assert list(plan.runs())[:3] == ["cartpole-swingup s1", "cup-catch s1", "cartpole-swingup s2"]
    assert draw(plan, 2) == [{}, {"agent.learning_rate": 2e-3, "agent.batch_size": 64}]

    plan = plan_of(re.sub("(?m)^tasks = .*", "", whole) + tasks)
    assert [task.goal for task in plan.tasks] == [Goal(20_000, 900, 60), Goal(10_000, -200, 60)]
    config = plan.config(plan.tasks[1], {"agent.warmup": "10%"})
    assert (config.env.action_repeat, config.agent.warmup) == (2, 1000)
    assert (config.target_return, config.eval.every, config.eval.episodes) == (-200, 500, 5)


def test_each_kind_of_range_gives_values_of_its_settings_type():
    text = """[search]
    agent.min_epsilon = { low = 0, high = 1 }
    agent.horizon = { low = 1.0, high = 3.0 }
    agent.batch_size = { low = 32, high = 96, step = 32 }
    agent.seed_steps = { low = "1k", high = "2k", log = true }
    agent.discount = { low = 0.999, high = 0.9999 }
    agent.warmup = { low = "0%", high = "20%", step = "10%" }
    agent.model = [{ width = 8 }, { width = 16, latent = 4 }]
    """
    drawn = draw(plan_of(TASK + text), 10)
    values = {key: [settings[key] for settings in drawn] for key in drawn[0]}
    assert all(0 < value < 1 for value in values["agent.min_epsilon"])
    assert {repr(value) for value in values["agent.horizon"]} == {"1", "2", "3"}
    assert set(values["agent.batch_size"]) == {32, 64, 96}
    assert all(type(value) is int and 1000 <= value <= 2000 for value in values["agent.seed_steps"])
    assert len(set(values["agent.discount"])) == 10
    assert set(values["agent.warmup"]) == {"0%", "10%", "20%"}
    assert {"width": 16, "latent": 4} in values["agent.model"]


def test_every_valid_combination_is_tried_once_and_the_invalid_one_is_skipped():
    text = "[search]\nagent.planner = { samples = [16, 200], elites = [8, 100] }\n"
    drawn = draw(plan_of(TASK + text + "[[start]]\nagent.planner.samples = 16"), 10)
    pairs = [(s["agent.planner.samples"], s.get("agent.planner.elites", 8)) for s in drawn]
    assert pairs[0] == (16, 8)
    assert sorted(pairs) == [(16, 8), (200, 8), (200, 100)]


@pytest.mark.parametrize(
    ("tasks", "critics"),
    [
        (["cup-catch", "fish-swim"], [None, 2]),  # both have one critic by default
        (["cup-catch", "quadruped-walk"], [None, 1, 2]),  # the quadruped has two
        (["quadruped-walk", "cup-catch"], [None, 1, 2]),
    ],
)
def test_the_presets_own_value_counts_as_tried_only_if_every_task_has_it(tasks, critics):
    plan = plan_of(f"tasks = {tasks}\n[search]\nagent.model.critics = [1, 2]\n[[start]]")
    drawn = [settings.get("agent.model.critics") for settings in draw(plan, 5)]
    assert Counter(drawn) == Counter(critics)


def test_the_sampler_closes_in_on_the_best_value():
    def distance(settings):
        return abs(settings["agent.min_epsilon"] - 0.8)

    plan = plan_of(TASK + "[search]\nagent.min_epsilon = { low = 0, high = 1 }")
    late = sorted(map(distance, draw(plan, 40, distance)[20:]))
    assert late[10] < 0.15  # at random, the median is 0.3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SEARCH, "no task is set"),
        ('tasks = ["gym:Nope-v0"]\n' + SEARCH, "Nope"),
        (TASK, "nothing is searched"),
        (TASK + "trails = 3\n" + SEARCH, "Did you mean 'trials'"),
        (TASK + 'objective = "time"\n' + SEARCH, "'score', 'seconds' or 'steps'"),
        (TASK + 'objective = "steps"\n' + SEARCH, "cup-catch needs a target"),
        (TASK + 'objective = "seconds"\ntarget = 1\n' + SEARCH, "needs a limit"),
        (TASK + 'metric = "eval/success_rate"\ntarget = 80\n' + SEARCH, "from 0 to 1"),
        (TASK + "steps = 100.000\n" + SEARCH, "write 100000"),
        ('tasks = ["cup-cach"]\n' + SEARCH, "Did you mean 'cup-catch'"),
        ('tasks = ["cup-catch", "Cup_Catch"]\n' + SEARCH, "named twice"),
        ("[tasks]\ncup-catch.target = 1\nfish-swim = {}\n" + SEARCH, "every task one, or none"),
        (TASK + "[search]\nagent.horizn = [2, 3]", "Did you mean 'agent.horizon'"),
        (TASK + '[search]\nagent.selection = ["mpc", "duel"]', "Did you mean 'dual'"),
        (TASK + "[search]\nagent.tau = { low = 0.1, high = 2 }", "agent.tau = 2"),
        (TASK + "[search]\nagent.tau = { low = 0.2, high = 0.1 }", "low must be below high"),
        (TASK + "[search]\nagent.tau = { low = 0, high = 1, log = true }", "above 0"),
        (TASK + "[search]\nagent.tau = { low = 0.1, high = inf }", "inf is not a number"),
        (TASK + "[search]\nagent.tau = { min = 0.1, max = 0.2 }", "has low and high"),
        (TASK + "[search]\nagent.horizon = { low = 1.5, high = 4 }", "agent.horizon = 1.5"),
        (TASK + "[search]\nagent.seed_steps = { low = 1.000, high = 5.000 }", "write 1000"),
        (TASK + "[search]\nagent.tau = [2027-01-01, 0.1]", "agent.tau"),
        (TASK + "[search]\nseed = [1, 2]", "tune decides it"),
        (TASK + SEARCH + "[set]\nagent.horizon = 2", "both set and searched"),
        (
            TASK + "[search]\nagent.model = [{ width = 8 }]\n[set]\nagent.model.width = 4",
            "both set",
        ),
        (TASK + SEARCH + "[[start]]\nagent.tau = 0.1", "agent.tau under [[start]]"),
        (TASK + SEARCH + "[[start]]\nagent.horizon = -1", "[[start]] 1: agent.horizon = -1"),
        (TASK + SEARCH + '[set]\nruntime.device = "cuda:63"', "no device 'cuda:63'"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_made(text, message, runs):
    Path("search.toml").write_text(text)
    result = invoke("tune", "search.toml")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert not runs.exists()
