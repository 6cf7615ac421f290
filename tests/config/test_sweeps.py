"""Sweep files and options, and the configs that they stand for."""

from pathlib import Path

import pytest

from tdmpc_tui import InputError
from tdmpc_tui.config.sweeps import Sweep, read_sweep

FILE = """presets = ["fish-swim", "cup-catch"]
seeds = "1-3"
steps = "20k"
[set]
agent.beta = [0.1, 0.2]
agent.tau = 0.5
[arms.method]
[arms."=plain/β"]
agent.selection = "mpc"
agent.bonus = "none"
"""


def test_a_file_is_the_product_of_its_axes_and_options_replace_its_values():
    Path("mine.toml").write_bytes(b"\xef\xbb\xbf" + FILE.replace("\n", "\r\n").encode())
    points = read_sweep("mine.toml").points()
    assert len({(p.config.task, p.tag, p.config.seed) for p in points}) == len(points) == 24
    kinds = {(c.group, c.agent.bonus, c.agent.tau, c.steps) for c, _ in points}
    assert kinds == {("method", "curiosity", 0.5, 20_000), ("=plain/β", "none", 0.5, 20_000)}
    narrowed = read_sweep("mine.toml").with_options(["fish-swim"], "7", "1e3", ["agent.beta=0"])
    first, _ = narrowed.points()
    assert (first.tag, first.config.seed, first.config.steps) == ("beta-0", 7, 1000)


def test_a_sweep_takes_tasks_from_its_file_or_its_options():
    Path("many.toml").write_text('presets = "recipes/large"\ntasks = ["Cup_Catch", "fish-swim"]')
    sweep = read_sweep("many.toml")
    assert [point.config.task for point in sweep.points()] == ["cup-catch", "fish-swim"]
    points = sweep.with_options([], None, None, [], ["gym:Pendulum-v1,dog-run"]).points()
    assert [point.config.task for point in points] == ["gym:Pendulum-v1", "dog-run"]


def test_commas_split_values_except_inside_brackets_and_quotes():
    sets = ["a=1, .5,x", 'b=[[1, 2], [3]],"x,y",{b={c=1},d=2}']
    assert Sweep().with_options([], None, None, sets, ["spiel:go(a=1,b=2)"]).values == {
        "a": [1, 0.5, "x"],
        "b": [[[1, 2], [3]], "x,y", {"b": {"c": 1}, "d": 2}],
        "task": ["spiel:go(a=1,b=2)"],
    }


def test_the_shipped_sweeps_are_the_papers_experiments():
    assert len(read_sweep("figure-4").points()) == 6 * 2 * 5
    for config, _ in read_sweep("Figure_2").points():
        agent = config.agent
        assert (agent.min_epsilon, agent.epsilon_period, agent.warmup) == (0.5, 10**6, 0)
        assert (agent.selection, agent.bonus, config.eval.policy) == (config.group, "none", "ddpg")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE.replace("seeds", "seed"), "Did you mean 'seeds'"),
        (FILE + "agent.tau = 0.1", "agent.tau in the arm"),
        (FILE.replace("[0.1, 0.2]", "[]"), "no values"),
    ],
)
def test_a_bad_file_is_refused_by_name(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sweep("mine.toml").points()
