"""The commands, as a script or a person meets them."""

import json
import os
import pty
import resource
import shlex
import shutil
import sys
import tomllib
from functools import partial
from pathlib import Path

import gymnasium
import imageio.v2 as imageio
import numpy as np
import pytest

import tdmpc_tui
from tdmpc_tui.envs.suite import suite

from .. import toys
from ..support import TINY, invoke, logged, start, tdmpc
from ..terminals import Terminal, read_all


@pytest.mark.slow
def test_piped_train_prints_plain_lines_and_commands_that_work():
    broken_gl = os.environ | {"MUJOCO_GL": "nonsense"}  # training from state needs none
    options = "--task", "cheetah-run", "--name", "[red] my run"
    result = tdmpc("train", "--preset", TINY, *options, env=broken_gl)
    assert (result.returncode, result.stderr) == (0, "")
    assert "\x1b" not in result.stdout
    for line in result.stdout.splitlines()[-2:]:
        assert invoke(*shlex.split(line.partition("tdmpc ")[2])).exit_code == 0


@pytest.mark.slow
def test_on_a_terminal_train_shows_a_live_bar():
    ours, theirs = pty.openpty()
    xterm = os.environ | {"TERM": "xterm-256color"}
    process = start("train", "--preset", TINY, "--steps", "3k", stdout=theirs, env=xterm)
    os.close(theirs)
    shown = read_all(ours)
    assert process.wait() == 0
    assert all(word in shown for word in ("━", "intrinsic", "MPC", "steps/s", "ETA", "tdmpc eval"))


def test_a_users_own_environment_and_json_alone_on_stdout():
    Path("my_env.py").write_text(Path(toys.__file__).read_text() + "\nprint('chatter')\n")
    task = "gym:my_env:Homing-v0"
    result = tdmpc("train", "--preset", TINY, "--task", task, "--steps", 200, "--json")
    document = json.loads(result.stdout)
    assert document.keys() == {"run_dir", "state", "env_step", "seconds", "eval_return"}
    assert (document["state"], document["env_step"]) == ("finished", 200)
    assert "chatter" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --preset fish-swam", "Did you mean 'fish-swim'"),
        ("train --preset fish-swim --steps lots", "such as 100000"),
        ("train --preset fish-swim --device cuda:99", "no device 'cuda:99'"),
        ("train --task gym:CartPole-v1", "continuous"),
        ("train --preset fish-swim --seed 1 --set seed=2", "contradicts"),
        ("train --preset fish-swim --name ../up", "cannot name a run"),
        ("train --preset fish-swim --init-from nothing", "No run 'nothing'"),
        ("train --preset fish-swim --set agent.lr=1", "Did you mean 'agent.learning_rate'"),
        ("train --preset fish-swim --set agent.bta=1", "Did you mean 'agent.beta'"),
        ("train --preset fish-swim --set history.first_steps=1", "cannot be set"),
        ("train --preset fish-swim --partition gpu", "needs --slurm"),
        ("train", "Name a preset"),
        ("trian", "Did you mean 'train'"),
        ("stop ''", "empty"),
    ],
)
def test_bad_input_gets_exit_2_and_no_folder(arguments, message, tmp_path):
    result = invoke(*shlex.split(arguments))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_every_episode_is_logged_with_its_tags_and_without_the_bonus():
    settings = {"env.episode_limit": 10, "agent.beta": 100.0}
    run = tdmpc_tui.train(TINY, task="gym:tests.toys:Constant-v0", steps=200, overrides=settings)
    episodes = [line for line in logged(run) if "train/return" in line]
    assert [(e["train/return"], e["train/episode_length"]) for e in episodes] == [(10, 10)] * 20
    assert "train/mpc_ratio" not in episodes[0]  # its actions were random
    assert {"train/mpc_ratio", "train/epsilon", "train/intrinsic_reward"} <= episodes[-1].keys()


def test_eval_options_apply_or_are_refused(finished):
    def returns(*options):
        return json.loads(invoke("eval", "tiny", "--json", *options).stdout)["returns"]

    assert np.mean(returns()) == logged(finished)[-1]["eval/return"]
    assert len(returns("--episodes", 13)) == 13
    variants = [("--seed", 9), ("--policy", "ddpg"), ("--policy", "mpc"), ("--checkpoint", 480)]
    assert len({tuple(returns(*options)) for options in variants}) == len(variants)
    assert "agent.tau cannot be set" in invoke("eval", "tiny", "--set", "agent.tau=1").stderr
    assert "one of" in invoke("eval", "tiny", "--checkpoint", "7").stderr


@pytest.mark.parametrize(("size", "steps"), [((1920, 1080), 6), ((250, 130), 80)])
def test_the_video_is_h264_at_the_size_asked_and_lasts_the_simulated_time(finished, size, steps):
    options = "--size", "{}x{}".format(*size), "--set", f"env.episode_limit={steps}"
    result = tdmpc("render", "tiny", "-o", "a b/é.mp4", *options)
    assert (result.returncode, result.stderr) == (0, "")
    with imageio.get_reader("a b/é.mp4") as video:
        facts, frames = video.get_meta_data(), list(video.iter_data())
    assert (facts["codec"], facts["pix_fmt"][:7], facts["size"]) == ("h264", "yuv420p", size)
    assert len(frames) / facts["fps"] == pytest.approx(steps * 0.01)
    assert frames[0].std() > 10
    assert not np.array_equal(frames[0], frames[-1])


@pytest.mark.parametrize(
    ("command", "suffix"), [("render", ".mp4"), ("inspect", ".png"), ("export", ".onnx")]
)
def test_an_output_of_the_wrong_kind_is_refused(finished, command, suffix):
    Path(f"folder{suffix}").mkdir()
    for output in ("notes.txt", f"folder{suffix}"):
        result = invoke(command, "tiny", "-o", output)
        assert (result.exit_code, f"ends in {suffix}" in result.stderr) == (2, True)


@pytest.mark.slow
def test_a_video_that_the_encoder_cannot_finish_is_an_error_and_replaces_nothing(finished):
    """ffmpeg holds a short video back until the end, when imageio no longer looks for errors."""
    Path("kept.mp4").write_text("an earlier video")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000))
    env = os.environ | {"MESA_SHADER_CACHE_DISABLE": "true", "MUJOCO_GL": "on"}
    result = tdmpc("render", "tiny", "-o", "kept.mp4", "--size", "32x32", preexec_fn=limit, env=env)
    assert (result.returncode, "could not finish" in result.stderr) == (1, True)
    assert [path.read_text() for path in Path().glob("*.mp4")] == ["an earlier video"]


def test_tab_completes_in_a_real_shell(finished):
    Path("mine.toml").touch()
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    shell = Terminal(["bash", "--norc"], columns=120, PATH=path, HISTFILE="")
    for program, variable in [("tdmpc", "_TDMPC_COMPLETE"), ("tdmpc-tui", "_TDMPC_TUI_COMPLETE")]:
        shell.type(f'eval "$({variable}=bash_source {program})"\n')
    for typed, completed in {
        "tdmpc tra": "in",
        "tdmpc train --preset muzero/conn": "ect-four",
        "tdmpc train --preset min": "e.toml",
        "tdmpc train --preset muzero/go --set agent.search.sim": "ulations",
        "tdmpc eval ti": "ny",
        "tdmpc eval tiny --set agent.planner.el": "ites",
        "tdmpc sweep tab": "le-2",
        "tdmpc-tui ru": "ns/",
    }.items():
        shell.type(f"\x15{typed}\t", then=typed + completed)
    shell.close()


def test_runs_lists_a_moved_run(finished, tmp_path):
    shutil.move(finished.path.parent, tmp_path / "elsewhere")
    (row,) = json.loads(invoke("runs", "elsewhere", "--json").stdout)
    expected = {"name": "tiny", "preset": "tiny", "seed": 1, "state": "finished", "env_step": 640}
    assert expected.items() <= row.items()


def test_a_printed_preset_is_accepted_back():
    Path("copy.toml").write_text(invoke("presets", "paper/fish-swim").stdout)
    copy = json.loads(invoke("presets", "copy.toml", "--json").stdout)
    original = json.loads(invoke("presets", "paper/fish-swim", "--json").stdout)
    assert copy == original | {"preset": "copy"}


def test_odd_text_survives_being_printed_in_any_locale():
    text = "Zoë\xa0👨\u200d🔧"
    Path("mine.toml").write_text(f'extends = "fish-swim"\ndescription = "{text}"')
    assert tomllib.loads(invoke("presets", "mine.toml").stdout)["description"] == text
    listing = tdmpc("runs", env=os.environ | {"PYTHONIOENCODING": "ascii", "TDMPC_RUNS": "zoë"})
    assert (listing.returncode, r"zo\xeb" in listing.stdout) == (0, True)


def test_doctor_and_bench(runs):
    assert all(finding["ok"] for finding in json.loads(invoke("doctor", "--json").stdout).values())
    figures = json.loads(invoke("bench", "--preset", TINY, "--seconds", 0, "--json").stdout)
    assert min(figures[name] for name in ("act_ms", "update_ms", "env_steps_per_second")) > 0
    assert not runs.exists()


def test_a_loaded_policy_takes_and_gives_the_tasks_own_types(finished):
    policy, env = tdmpc_tui.load(finished.path), suite.load("cartpole", "swingup")
    env.action_spec().validate(policy(env.reset()))
    run = tdmpc_tui.train(TINY, task="gym:tests.toys:Homing-v0", steps=20)
    policy, env = tdmpc_tui.load(run.path), gymnasium.make("Homing-v0")
    assert env.action_space.contains(policy(env.reset(seed=0)[0]))


def test_gymnasiums_mujoco_tasks_print_nothing_and_leave_nothing_behind():
    sets = "--set=env.episode_limit=4", "--set=agent.seed_steps=6", "--steps=8"
    result = tdmpc("train", "--preset", TINY, "--task", "gym:HalfCheetah-v5", *sets)
    assert (result.returncode, result.stderr, [*Path().iterdir()]) == (0, "", [Path("runs")])
    assert "WARNING" not in result.stdout
