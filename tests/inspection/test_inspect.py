"""`tdmpc inspect`, `render --overlay` and what Watch is sent, on real runs."""

import json
import shutil
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pytest

import tdmpc_tui
from tdmpc_tui.api import open_evaluator
from tdmpc_tui.runs.folder import Run
from tdmpc_tui.training.inspecting import Inspector
from tdmpc_tui.training.video import Shot

from .. import tiny
from ..support import TINY, invoke

FIXTURES = Path(__file__).parent.parent / "fixtures" / "format-1"
SHORT = {"steps": 200, "eval": {"every": 0, "episodes": 1}}


def served(run, *requests):
    evaluator, seed = open_evaluator(run, "latest", None, {}, episodes=2)
    return list(Inspector(run, evaluator).serve(Shot(16, 16), seed, requests))


def test_it_draws_the_episode_that_eval_plays_and_keeps_earlier_figures(finished):
    (finished.path / "figures").mkdir()
    (earlier := finished.path / "figures" / "step-640.png").write_text("earlier")
    found = json.loads(invoke("inspect", "tiny", "--seed", 3, "--json").stdout)
    assert found["returns"] == tdmpc_tui.evaluate(finished, episodes=1, seed=3).returns
    assert imageio.imread(found["figure"]).std() > 10
    assert earlier.read_text() == "earlier"
    assert len(found["reward_error"]) == len(found["no_change_error"]) == 3
    assert sum(found["chosen_by"].values()) == pytest.approx(1)


def test_predictions_are_in_the_tasks_own_units():
    overrides = {"env.kwargs.reward": 50.0, "agent.bonus": "none", "agent.discount": 0.5}
    overrides |= {"agent.learning_rate": 0.01, "agent.seed_steps": 20, **SHORT}
    run = tdmpc_tui.train(TINY, task="gym:tests.toys:Faulty-v0", overrides=overrides)
    figures = tdmpc_tui.inspect(run, "toy.svg", policy="ddpg").figures
    assert max(figures["reward_error"]) < 5
    assert figures["mean_value"] == pytest.approx(100, rel=0.2)
    assert figures["chosen_by"] == {"DDPG": 1}


@pytest.mark.parametrize(
    ("agent", "titles"),
    [
        (tiny.GAME, ["The search's visits", "played by opponent", "Value against return"]),
        (tiny.SAMPLED, ["The search's visits", "predicted 2 ahead"]),
        (tiny.POINT_MASS, ["imagined", "Error in the observation, 3 ahead"]),
        ("lexa", ["imagined"]),
        ("introspective", ["return", "Value"]),
        ("tdmpc", ["Planner's spread", "predicting no change", "Q(MPC) - Q(DDPG)"]),
    ],
    ids=["game", "sampled", "images", "old lexa", "old dqn", "old tdmpc"],
)
def test_each_agent_shows_what_it_has(agent, titles):
    if isinstance(agent, str):
        run = shutil.copytree(FIXTURES / agent, Path("old"))
    else:
        run = tdmpc_tui.train(agent[0], overrides=agent[1] | SHORT)
    text = tdmpc_tui.inspect(run, "figure.svg").path.read_text()
    assert [title for title in titles if title not in text] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("inspect tiny -o figure.gif", ".png, .pdf or .svg"),
        ("inspect tiny -o runs/tiny/config.toml/figure.png", "Cannot write"),
        ("render tiny --overlay --size 320x240", "480x270"),
    ],
)
def test_bad_input_is_named(finished, words, cause):
    result = invoke(*words.split())
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_an_overlay_keeps_the_videos_size_length_and_score(finished):
    options = {"overrides": {"env.episode_limit": 16}, "episodes": 2}
    plain, score = tdmpc_tui.render(finished, size=(16, 16), **options)
    overlaid, same = tdmpc_tui.render(finished, size=(480, 270), overlay=True, **options)
    frames = np.array(imageio.mimread(overlaid), int)
    assert (frames.shape, same) == ((len(imageio.mimread(plain)), 270, 480, 3), score)
    plots = frames[:, :, 240:]
    assert np.median(plots) > 240
    assert np.abs(plots[7] - plots[0]).max() > 50  # the cursor has moved


def test_watch_is_told_of_every_decision_and_stops_at_an_episodes_end(finished):
    first, step, end, again = served(Run(finished.path), 1, 1, 100, 100)
    assert [x["env_step"] for x in (first, step, end, again)] == [0, 8, 80, 0]
    assert step["done"] == [first["next"] | {"reward": step["done"][0]["reward"]}]
    past = step["done"] + end["done"]
    assert end["next"] is None
    assert sum(x["reward"] for x in past) == pytest.approx(end["returns"][0])
    assert np.shape(first["next"]["plan"]) == (3, 1)
    by_ddpg = [x["q"] for x in past if x["source"] == "DDPG"]
    assert by_ddpg
    assert all(q["DDPG"] >= q["MPC"] for q in by_ddpg)
