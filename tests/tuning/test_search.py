"""Whole searches, with real runs on a real queue."""

import json
from pathlib import Path

import pytest

from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.runs.finding import runs_under
from tdmpc_tui.tuning.objective import Result
from tdmpc_tui.tuning.plan_file import read_plan
from tdmpc_tui.tuning.study import Trial, load_study, save_study

from ..support import TINY, invoke, logged, start, wait_for

# The task pays `reward` at each of an episode's 10 steps, so every trial's score is known.
PAYING = f"""preset = "{TINY}"
tasks = ["gym:tests.toys:Faulty-v0"]
steps = 40
[set]
agent.seed_steps = 20
env.episode_limit = 10
[search]
env.kwargs.reward = [1.0, 3.0, 2.0]
"""


def trials(folder):
    path = folder / "tune.json"
    return json.loads(path.read_text())["trials"] if path.exists() else []


@pytest.mark.slow
def test_a_killed_search_goes_on_and_writes_the_best_as_a_preset(runs):
    Path("pay.toml").write_text(PAYING)
    folder = runs / "pay"
    with start("tune", "pay.toml", "--jobs", "1") as process:
        try:
            wait_for(lambda: len(runs_under(folder)) == 2)
            assert "Another `tdmpc tune`" in invoke("tune", "pay.toml").stderr
        finally:
            process.kill()
    before = trials(folder)

    result = invoke("tune", "pay.toml")
    assert result.exit_code == 0, result.output
    assert "No valid settings are left" in result.stdout
    after = trials(folder)
    assert after[0] == before[0]
    assert after[1]["settings"] == before[1]["settings"]
    scores = [(trial["settings"]["env.kwargs.reward"], trial["value"]) for trial in after]
    assert sorted(scores) == [(1, 10), (2, 20), (3, 30)]
    assert [run.status().state for run in runs_under(folder)] == ["finished"] * 3
    assert not any("Resuming" in run.log_path.read_text() for run in runs_under(folder))

    best = str(folder / "best.toml")
    assert (resolve(best).env.kwargs, resolve(best).steps) == ({"reward": 3.0}, 40)
    other = resolve(best, {"task": "cup-catch"})
    assert (other.task, other.env.action_repeat, other.agent.seed_steps) == ("cup-catch", 4, 20)

    Path("pay.toml").write_text(PAYING.replace("seed_steps = 20", "seed_steps = 10"))
    refused = invoke("tune", "pay.toml")
    assert refused.exit_code == 2
    assert "differs in agent.seed_steps" in refused.stderr
    assert trials(folder) == after


@pytest.mark.slow
def test_the_time_to_a_score_with_a_hit_a_miss_and_a_failure(runs):
    choices = "env.kwargs = [{ reward = 3.0 }, { reward = 1.0 }, { reward = 1e300, after = 5 }]"
    text = PAYING.replace("env.kwargs.reward = [1.0, 3.0, 2.0]", choices)
    text = text.replace("[set]", "[set]\neval.every = 30")
    Path("pay.toml").write_text('objective = "steps"\ntarget = 30\n' + text)
    result = invoke("tune", "pay.toml", "--trials", "3", "--runs-dir", "here")
    assert result.exit_code == 0, result.output
    by_reward = {t["settings"]["env.kwargs"]["reward"]: t for t in trials(Path("here"))}
    assert by_reward[3]["value"] == pytest.approx(30)
    assert by_reward[1]["value"] == pytest.approx(2 * 40 * 1.4)
    assert by_reward[1e300]["state"] == "failed"
    assert resolve("here/best.toml").env.kwargs == {"reward": 3.0}


@pytest.mark.slow
def test_a_poor_trial_is_pruned_before_its_other_seeds_start(runs):
    text = PAYING.replace("[search]", "[[start]]\nenv.kwargs.reward = 0.5\n[search]")
    # With the discount set, the plan is the same before its task has been made and after.
    text = text.replace("[set]", "[set]\nagent.discount = 0.9")
    Path("pay.toml").write_text('seeds = "1-3"\n' + text)
    plan, folder = read_plan("pay.toml"), runs / "pay"
    study = load_study(plan, folder)
    for number in range(1, 5):
        results = dict.fromkeys(plan.runs(), Result(cost=-10 * number, halfway=-10 * number))
        settings = {"env.kwargs.reward": float(number)}
        study.trials.append(
            Trial(number=number, settings=settings, state="complete", results=results)
        )
    folder.mkdir(parents=True)
    save_study(study, plan, folder)

    result = invoke("tune", "pay.toml", "--trials", "5", "--jobs", "1")
    assert "Trial 5: pruned after 1 of 3 runs" in result.stdout
    assert [run.config().seed for run in runs_under(folder)] == [1]
    assert resolve(str(folder / "best.toml")).env.kwargs == {"reward": 4.0}


@pytest.mark.slow
def test_a_run_that_reaches_its_success_rate_is_stopped(runs):
    Path("easy.py").write_text(
        "import gymnasium\n"
        "from tests.toys import Toy\n"
        "class Easy(Toy):\n"
        "    def step(self, action):\n"
        "        return self.observe(), 0.0, False, False, {'success': True}\n"
        "gymnasium.register('Easy-v0', Easy, max_episode_steps=10)\n"
    )
    Path("easy.toml").write_text(
        f'preset = "{TINY}"\ntasks = "gym:easy:Easy-v0"\nsteps = "100k"\nset.eval.every = 200\n'
        'objective = "seconds"\nmetric = "eval/success_rate"\ntarget = 0.9\nseconds = 1000\n'
        "search.agent.horizon = [2]"
    )
    result = invoke("tune", "easy.toml")
    assert result.exit_code == 0, result.output
    (trial,), (run,) = trials(runs / "easy"), runs_under(runs)
    line = next(line for line in logged(run) if line["env_step"] and "eval/return" in line)
    assert trial["value"] == pytest.approx(line["seconds"] - line["speed/startup_seconds"])
    assert run.status().state == "stopped"
