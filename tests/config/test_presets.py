"""Presets that are made from a recipe and the table of tasks."""

import shutil
from pathlib import Path

import pytest

from tdmpc_tui import InputError
from tdmpc_tui.config import catalog
from tdmpc_tui.config.catalog import preset_names
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.config.tasks import SUITE_TASKS

DOGS = "dog-run dog-stand dog-trot dog-walk"
# What release 0.1 listed under each family, by budget.
RELEASED = {
    ("paper", 500_000): "finger-spin finger-turn-hard fish-swim reacher-hard",
    ("paper", 3_000_000): "humanoid-run humanoid-walk",
    ("paper", 5_000_000): DOGS,
    ("pixels", 100_000): "cartpole-swingup cheetah-run cup-catch finger-spin reacher-easy "
    "walker-walk",
    ("large", 500_000): "cheetah-run fish-swim hopper-hop walker-run walker-walk quadruped-escape "
    "quadruped-fetch quadruped-run quadruped-walk",
    ("large", 1_000_000): f"{DOGS} dog-fetch humanoid-run humanoid-stand humanoid-walk "
    "humanoid-run-pure-state humanoid-cmu-run humanoid-cmu-stand humanoid-cmu-walk",
}


def test_released_names_are_listed_and_can_be_extended():
    listed = preset_names()
    for (family, steps), tasks in RELEASED.items():
        for task in tasks.split():
            Path("mine.toml").write_text(f'extends = "{family}/{task}"')
            config = resolve("mine.toml")
            assert f"{family}/{task}" in listed
            assert (config.task, config.steps) == (task, steps)


@pytest.mark.parametrize("family", ["pixels", "large", "paper", "quick"])
def test_a_family_takes_any_task(family):
    for task in [*SUITE_TASKS, "gym:Pendulum-v1"]:
        config = resolve(f"{family}/{task}")
        assert (config.task, config.preset) == (task, f"{family}/{task}")
    with pytest.raises(InputError, match=f"Did you mean '{family}/hopper-stand'"):
        resolve(f"{family}/hoper-stand")


@pytest.mark.parametrize(
    ("task", "repeat", "batch_size", "iterations"),
    [
        ("cartpole-swingup", 8, 512, 6),
        ("fish-swim", 4, 512, 6),
        ("finger-spin", 2, 512, 6),
        ("humanoid-stand", 2, 512, 12),
        ("dog-run", 2, 2048, 8),
        ("gym:Pendulum-v1", 1, 512, 6),
    ],
)
def test_the_papers_periods_last_as_many_decisions_on_any_task(
    task, repeat, batch_size, iterations
):
    agent = resolve(f"paper/{task}").agent
    periods = (
        agent.seed_steps,
        agent.noise.period,
        agent.planner.horizon_ramp,
        agent.replay.capacity,
    )
    assert [period / repeat for period in periods] == [5000, 25_000, 25_000, 1_000_000]
    assert (agent.batch_size, agent.planner.iterations) == (batch_size, iterations)


def test_published_scores_mark_runs_from_state_alone():
    for name in ("cheetah-run", "large/cheetah-run", "paper/cheetah-run"):
        assert resolve(name).published["TD-MPC"]["100000"] == 603
    assert resolve("pixels/cheetah-run").published == {}
    assert resolve("cheetah-run", {"env.observation": "pixels"}).published == {}
    text = 'extends = "cheetah-run"\nenv.observation = "pixels"\npublished.Mine.1000 = 5.0'
    Path("mine.toml").write_text(text)
    assert resolve("mine.toml").published == {"Mine": {"1000": 5}}


def test_one_recipe_file_adds_a_family(monkeypatch):
    folder = shutil.copytree(catalog.PRESETS_DIR, Path("presets").absolute())
    text = 'extends = "recipes/tuned"\nagent.batch_size = 7\n[family.tasks]\n"cup-*".steps = 9'
    (folder / "recipes" / "odd.toml").write_text(text)
    monkeypatch.setattr(catalog, "PRESETS_DIR", folder)
    for name in ("_files", "_families", "_read"):
        monkeypatch.setattr(catalog, name, getattr(catalog, name).__wrapped__)
    cup, dog = resolve("odd/cup-catch"), resolve("odd/dog-run")
    assert (cup.agent.batch_size, cup.steps, dog.steps) == (7, 9, resolve("dog-run").steps)
    assert "odd/dog-run" in preset_names()
