"""Goal tasks: their poses, their scoring, and pictures as goals."""

import json

import imageio.v3 as imageio
import numpy as np
import pytest
from PIL import Image

import tdmpc_tui
from tdmpc_tui.agents.core import OBSERVATION
from tdmpc_tui.config.resolve import resolve
from tdmpc_tui.envs import make_env
from tdmpc_tui.envs.goals import poses
from tdmpc_tui.envs.goals.pictures import read_picture, squared
from tdmpc_tui.envs.training import TrainingEnvs

from ..support import invoke, logged
from ..tiny import POINT_MASS, SMALL_LEXA


def env_of(preset, **settings):
    config = resolve(preset, {"env": settings})
    return make_env(config.task, config.env, 0)


@pytest.fixture(scope="module")
def point_mass(tmp_path_factory):
    preset, overrides = POINT_MASS
    return tdmpc_tui.train(preset, overrides=overrides, run_dir=tmp_path_factory.mktemp("lexa"))


def test_the_walkers_distances():
    names = list(poses.WALKER)
    table = np.array(
        [[poses.walker_distance(np.array(x), n) for n in names] for x in poses.WALKER.values()]
    )
    pairs = table[[0, 0, 2, 5, 5], [1, 2, 7, 6, 9]]
    assert pairs.tolist() == pytest.approx([3.14, 1.57, 0.77, 0.79, 0.4])
    assert np.argwhere(np.triu(table < 0.7, 1)).tolist() == [[5, 9]]


def test_the_quadrupeds_angles_and_quarter_turns():
    attack = np.array(poses.QUADRUPED["attack"])
    assert poses.torso_angles(attack).tolist() == pytest.approx([1.57, 0, -0.4], abs=0.01)
    turned = np.array(poses.QUADRUPED["stand"])
    turned[3:7] = 1, 0, 0, 0
    assert poses.quadruped_distance(turned, "stand") < 0.01
    assert poses.quadruped_distance(turned, "lie-rotated") > 0.7


@pytest.mark.parametrize("preset", ["lexa/walker", "lexa/quadruped", "lexa/point-mass"])
def test_each_goal_has_its_own_picture_and_is_a_success_for_itself(preset):
    env, pictures = env_of(preset), set()
    for trial, name in enumerate(env.domain.goals):
        env.trial = trial
        assert not np.array_equal(env.reset(0)[OBSERVATION], env.goal()[OBSERVATION])
        pictures.add(env.goal()[OBSERVATION].tobytes())
        with env.physics.reset_context():
            env.physics.data.qpos = env.domain.goals[name]
        assert env.result(0) == (1, {"success_rate": 1, "reached_rate": 0, f"success/{name}": 1})
    assert len(pictures) == len(env.domain.goals) >= 12


def test_training_sees_no_goal_and_no_reward():
    envs = TrainingEnvs([env_of("lexa/walker-state")], 0)
    steps = [envs.step(), *(envs.step(np.ones((1, 6))) for _ in range(5))]
    assert all(step.goal is None and not step.reward for step in steps)


def test_random_play_seldom_reaches_the_point_masss_goals():
    env, rng, scores = env_of("lexa/point-mass", observation="state"), np.random.default_rng(0), []
    for env.trial in range(48):
        env.reset(env.trial)
        while not env.step(rng.uniform(-1, 1, 2)).last:
            pass
        scores.append(env.result(0)[0])
    assert np.mean(scores) <= 0.15


@pytest.mark.slow
def test_eval_gives_the_success_of_each_goal(point_mass):
    found = json.loads(invoke("eval", point_mass.path, "--episodes", 16, "--json").stdout)
    each = [found[f"success/{name}"] for name in poses.POINT_MASS]
    assert found["success_rate"] == found["mean"] == np.mean(each)
    assert (
        "success/d4"
        in invoke("eval", point_mass.path, "--episodes", 16, "--policy", "random").stdout
    )


def test_every_evaluation_of_a_run_is_over_the_same_goals(point_mass):
    lines = [line for line in logged(point_mass) if "eval/return" in line]
    assert lines[0]["env_step"] == 0
    assert all({"eval/success/a1", "eval/success/a2"} <= line.keys() for line in lines)


def test_a_picture_saved_in_any_ordinary_way_is_the_same_goal(tmp_path):
    env = env_of("lexa/point-mass")
    env.choose_goal("D1")
    env.reset(0)
    own = env.goal()[OBSERVATION].transpose(1, 2, 0)
    wide = Image.fromarray(env._draw(640, 480, 0, "video", env._posed))
    turned = Image.Exif()
    turned[0x0112] = 6
    wide.save(tmp_path / "plain.png")
    wide.convert("RGBA").save(tmp_path / "alpha.png")
    wide.convert("P", palette=Image.Palette.ADAPTIVE).save(tmp_path / "palette.gif")
    wide.convert("CMYK").save(tmp_path / "print.jpg")
    wide.rotate(90, expand=True).save(tmp_path / "phone.JPG", exif=turned)
    for path in tmp_path.glob("*.*"):
        assert np.abs(squared(read_picture(path), 32) - own.astype(int)).mean() < 6, path
    Image.fromarray(np.full((8, 8), 0x8080, np.uint16)).save(tmp_path / "deep.png")
    assert (squared(read_picture(tmp_path / "deep.png"), 4) == 0x80).all()


@pytest.mark.parametrize(("preset", "goal"), [("lexa/point-mass", "d4"), ("lexa/walker", "kneel")])
def test_a_picture_in_mujocos_own_lighting_looks_as_the_agent_sees_that_pose(
    preset, goal, tmp_path
):
    errors = {}
    for lighting in ("full", "plain"):
        env = env_of(preset, lighting=lighting, image_size=32)
        env.choose_goal(goal)
        env.reset(0)
        own = env.goal()[OBSERVATION].astype(int)
        Image.fromarray(env._draw(320, 240, 0, "video", env._posed)).save(tmp_path / "goal.png")
        env.choose_goal("goal.png")
        env.reset(0)
        errors[lighting] = np.abs(env.goal()[OBSERVATION] - own).mean()
    assert errors["full"] < 2.5 and errors["plain"] > 8


def test_a_grey_agent_sees_a_goal_and_a_picture_by_their_brightness():
    env = env_of("lexa/point-mass", grayscale=True)
    Image.new("RGB", (50, 40), "red").save("red.png")
    env.choose_goal("red.png")
    assert env.reset(0)[OBSERVATION].shape == (1, 32, 32)
    assert (env.goal()[OBSERVATION] == round(0.299 * 255)).all()


def test_a_loaded_policy_takes_a_goal_by_name_as_a_file_or_as_an_image(point_mass):
    env, policy, actions = env_of("lexa/point-mass"), tdmpc_tui.load(point_mass), []
    env.choose_goal("a4")
    start, goal = (obs[OBSERVATION].transpose(1, 2, 0) for obs in (env.reset(0), env.goal()))
    Image.fromarray(goal).save("goal.png")
    for given in ("a4", "goal.png", goal, "d1"):
        policy.reset(goal=given)
        actions.append(policy(start).tolist())
    assert actions[0] == actions[1] == actions[2] != actions[3]


def test_render_shows_the_goal_beside_the_rollout(point_mass, tmp_path):
    Image.new("RGB", (50, 40), "red").save("red.png")
    result = invoke(
        "render", point_mass.path, "--goal", "red.png", "--size", "128x64", "-o", "a.mp4"
    )
    assert "not scored" in result.stdout
    frame = imageio.imread("a.mp4", index=0).astype(int)
    assert (
        np.abs(frame[30:, 70:] - [255, 0, 0]).max()
        < 12
        < np.abs(frame[:, :60] - [255, 0, 0]).mean()
    )
    _, score = tdmpc_tui.render(point_mass, "b.mp4", size=(64, 32), goal="b3")
    assert "success/b3" in score.figures


@pytest.mark.parametrize(
    ("goal", "message"),
    [("b9", "Unknown goal 'b9'"), ("gone.png", "No such file"), ("text.png", "not a whole PNG")],
)
def test_a_bad_goal_is_refused(point_mass, tmp_path, goal, message):
    (tmp_path / "text.png").write_text("no picture")
    result = invoke("render", point_mass.path, "--goal", goal)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_goals_and_agents_that_do_not_go_together_are_refused(finished):
    assert "is for goals: tasks" in invoke("render", "tiny", "--goal", "a1").stderr
    assert "has no reward" in invoke("train", "--task", "goals:walker").stderr


@pytest.mark.parametrize("preset", ["lexa/walker", "lexa/quadruped"])
@pytest.mark.slow
def test_the_papers_tasks_train_resume_evaluate_and_render(preset):
    short = {
        "env.episode_limit": 12,
        "agent.seed_steps": 24,
        "agent.batch_size": 2,
        "eval.episodes": 1,
    }
    run = tdmpc_tui.train(
        preset, steps=24, overrides=SMALL_LEXA | short | {"agent.replay.capacity": 100}
    )
    assert tdmpc_tui.resume(run, steps=48).status().env_step == 48
    path, score = tdmpc_tui.render(run, size=(64, 32))
    assert score.figures.keys() >= {"success_rate", "reached_rate"}
    assert imageio.imread(path, index=0).shape == (32, 64, 3)
