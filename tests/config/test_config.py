"""Presets and options, as people really write them."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui import InputError
from tdmpc_tui.agents.registry import AGENTS
from tdmpc_tui.agents.settings import parse_steps
from tdmpc_tui.config.catalog import preset_names
from tdmpc_tui.config.resolve import differences, resolve, setting_names, to_toml, validate
from tdmpc_tui.config.tables import parse_overrides
from tdmpc_tui.config.tasks import SUITE_TASKS

CLEAN = 'extends = "fish-swim"\nsteps = 50000\n[agent]\nbeta = 0.5\n'


def test_every_preset_resolves_and_survives_being_printed():
    names = preset_names()
    assert set(SUITE_TASKS) <= set(names)
    for name in names:
        config = resolve(name)
        assert validate(tomllib.loads(to_toml(config))) == config
        if (family := name.partition("/")[0]) in AGENTS:
            assert config.agent.name == family
        else:
            assert (config.agent.selection, config.agent.bonus) == ("dual", "curiosity")


def test_the_recipe_has_no_tricks_for_single_tasks():
    for name in SUITE_TASKS:
        config = resolve(name, {"steps": "100k"})
        recipes = [
            resolve(f"recipes/{r}", {"task": name, "steps": "100k"}) for r in ("tuned", "wide")
        ]
        assert (config.agent, config.env) in [(recipe.agent, recipe.env) for recipe in recipes]


@pytest.mark.parametrize("name", ["Fish_Swim", "fish_swim", " fish swim ", "FISH-SWIM"])
def test_spellings_of_a_preset(name):
    assert resolve(name) == resolve("fish-swim") == resolve(None, {"task": name})


def test_the_suites_own_name_for_the_cup():
    assert resolve("ball_in_cup-catch") == resolve("cup-catch")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("50000", '"50k"').replace("fish-swim", "Fish_Swim").rstrip(),
        CLEAN.replace("50000", "5e4").replace("[agent]\n", "agent."),
    ],
)
def test_files_as_editors_save_them(text, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("mes données").mkdir()
    Path("mes données/mine.toml").write_bytes(text.encode())
    Path("mine.toml").write_text(CLEAN)
    assert resolve("~/mes données/mine.toml") == resolve("mine.toml")


def test_shares_of_the_budget_are_frozen_and_the_paper_keeps_its_period():
    tuned, paper = (
        resolve(name, {"steps": "40k"}).agent for name in ("fish-swim", "paper/fish-swim")
    )
    assert (tuned.warmup, tuned.epsilon_period) == (4000, 20_000)
    assert (paper.warmup, paper.epsilon_period) == (4000, 250_000)


def test_another_task_brings_its_own_repeat_and_drops_the_published_scores():
    config = resolve("paper/fish-swim", {"task": "gym:Pendulum-v1"})
    assert (config.env.action_repeat, config.published) == (1, {})


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("agent.betta=1", "Did you mean 'agent.beta'"),
        ("beta=1", "Did you mean 'agent.beta'"),
        ("agent.beta=nan", "agent.beta = nan: expected a finite"),
        ("agent.beta=0,1", "agent.beta = '0,1'"),
        ("agent.min_epsilon=1.5", "agent.min_epsilon = 1.5"),
        ("agent.selection=duel", "Did you mean 'dual'"),
        ("agent.planner.elites=9999", "more than samples"),
        ("steps=100.000", "write 100000"),
        ("steps=0", "steps = 0"),
        ("task=Pendulum-v1", "gym:Pendulum-v1"),
        ("eval.policy=mcp", "Did you mean 'mpc'"),
        ("agent=3", "agent"),
    ],
)
def test_bad_settings_are_refused_by_name(assignment, message):
    with pytest.raises(InputError, match=message):
        resolve("fish-swim", parse_overrides([assignment]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'extends = "b.toml"', "circle: a.toml -> b.toml -> a.toml"),
        (b"#" * 1_000_001, "limit of 1 MB"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("a = 1\nsteps =\xa05".encode(), r"not valid TOML.*steps =\\xa05"),
        (CLEAN.replace("50000", "50.000").encode(), "write 50000"),
        (b"steps = 5", "No task is set"),
    ],
    ids=["circle", "huge", "utf-16", "bare", "dotted", "no-task"],
)
def test_bad_files_are_refused_by_cause(content, message):
    Path("a.toml").write_bytes(content)
    Path("b.toml").write_text('extends = "a.toml"')
    with pytest.raises(InputError, match=message):
        resolve("a.toml")


@given(st.integers(1, 10**6))
def test_every_way_to_write_a_step_count_means_the_same(thousands):
    steps = thousands * 1000
    forms = [f"{steps}", f"{steps:_}", f"{steps:,}", f"{thousands}k", f"{thousands} K"]
    forms += [f"{thousands}e3", f"{steps / 1e6:.3f}M", float(steps)]
    assert {parse_steps(form) for form in forms} == {steps}


texts = st.one_of(
    st.text(max_size=12),
    st.floats().map(str),
    st.integers().map(str),
    st.sampled_from(["true", "[1]", "{a=1}", "10%", "2020-01-01", "''", "1e400", "mpc", "4"]),
)


@given(st.dictionaries(st.sampled_from(setting_names()), texts, min_size=1, max_size=2))
def test_an_override_is_refused_or_changes_only_what_it_names(typed):
    typed = {key: text for key, text in typed.items() if key not in ("task", "steps")}
    try:
        config = resolve("fish-swim", parse_overrides(f"{k}={v}" for k, v in typed.items()))
    except InputError as error:
        assert any(key.rpartition(".")[2] in str(error) for key in typed) or "format" in str(error)
        return
    assert all(key.startswith(tuple(typed)) for key in differences(config, resolve("fish-swim")))
    assert validate(tomllib.loads(to_toml(config))) == config
