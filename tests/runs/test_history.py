"""Extending is safe to repeat, and whatever made a run differ is recorded in it."""

import shutil
from pathlib import Path

import pytest

import tdmpc_tui
from tdmpc_tui import InputError
from tdmpc_tui.analysis.grouping import Experiment, group_runs
from tdmpc_tui.config.resolve import differences, resolve, to_toml, with_history
from tdmpc_tui.runs.control import prune
from tdmpc_tui.runs.create import create_run
from tdmpc_tui.runs.finding import runs_under
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.runs.resuming import changes_to_resume, reconfigure

from ..support import files, logged
from .tasks import name, sweep, train


def groups(folder):
    configs = {run: Experiment(run.config()) for run in runs_under(folder)}
    return sorted(sorted(run.name for run in group.runs) for group in group_runs(configs))


def actions(members):
    return [member.action for member in members]


def test_extending_is_safe_to_repeat_and_a_new_seed_joins_the_others(runs):
    first = train(resume_if_exists=True)
    for steps in (120, 120, 80, 160, 160):
        train(steps=steps, resume_if_exists=True)
    assert first.status().env_step == 160
    second = train(steps=160, seed=2, resume_if_exists=True)
    assert differences(first.config(), second.config()) == ["seed"]
    assert train(steps=160, seed=2, resume_if_exists=True) == second
    prune(second)
    before = files(second)
    train(steps=160, seed=2, resume_if_exists=True)
    assert files(second) == before


def test_a_sweep_that_grows_in_steps_and_seeds_stays_one_group(runs):
    sweep(runs, [1], 40)
    assert actions(sweep(runs, [1, 2], 80)) == ["extend", "start"]
    assert actions(sweep(runs, [1, 2], 80)) == ["finished", "finished"]
    assert actions(sweep(runs, [3], 80)) == ["start"]
    assert [len(group) for group in groups(runs)] == [3]
    prune(runs_under(runs)[2])
    before = files(runs)
    with pytest.raises(InputError, match="pruned"):
        sweep(runs, [1, 2, 3, 4], 120)
    assert files(runs) == before


@pytest.mark.parametrize("first_steps", [1000, None])  # format 1 did not record it
@pytest.mark.parametrize("warmup", [7, "33%"])
def test_a_changed_schedule_is_refused_by_name(first_steps, warmup):
    run = create_run(resolve("fish-swim", {"steps": 1000}))
    reconfigure(run, {"steps": 2000})
    config = with_history(run.config(), first_steps=first_steps)
    (run.path / "config.toml").write_text(to_toml(config))
    assert changes_to_resume(run, resolve("fish-swim", {"steps": 3000})) == {"steps": 3000}
    with pytest.raises(InputError, match=r"differs in agent\."):
        changes_to_resume(run, resolve("fish-swim", {"steps": 3000, "agent.warmup": warmup}))


def test_changed_settings_and_borrowed_weights_are_recorded_and_group_apart(runs):
    plain = train(name="plain")
    rate = plain.config().agent.learning_rate
    extended, changed = (
        Run(shutil.copytree(plain.path, runs / x)) for x in ("extended", "changed")
    )
    tdmpc_tui.resume(extended, steps=100, overrides={"log.every": 10})
    tdmpc_tui.resume(changed, steps=100, overrides={"agent.learning_rate": 0.5})
    reconfigure(changed, {"agent.learning_rate": rate})
    assert [(c.env_step, c.after) for c in changed.config().history.changes] == [
        (80, {"steps": 100, "agent.learning_rate": 0.5}),
        (100, {"agent.learning_rate": rate}),
    ]
    origin = train(name="warm", init_from="plain").config().history.init_from
    assert (origin.run, origin.task, origin.env_step) == ("plain", name("Lottery"), 80)
    assert groups(runs) == [["changed"], ["extended", "plain"], ["warm"]]

    train(name="warm", init_from="plain", resume_if_exists=True)
    for run, donor in [("warm", None), ("warm", "changed"), ("plain", "changed")]:
        with pytest.raises(InputError, match="differs in --init-from"):
            train(name=run, init_from=donor, resume_if_exists=True)
    Path("copy.toml").write_bytes((runs / "warm" / "config.toml").read_bytes())
    assert logged(tdmpc_tui.train("copy.toml", steps=10))[-1]["env_step"] == 10
