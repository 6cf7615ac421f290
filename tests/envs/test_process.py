"""What a task does to its process, and what a process must have or agree to for a task."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tdmpc_tui
from tdmpc_tui import InputError
from tdmpc_tui.runs import trust
from tdmpc_tui.runs.supervisor import Interrupted
from tdmpc_tui.training.inference import load_evaluator
from tdmpc_tui.training.video import Shot, record_video

from ..support import invoke
from .test_own_tasks import open_env, train

OWN_CAMERA = '''
import gymnasium, mujoco, numpy as np

MODEL = """<mujoco><worldbody><light pos="0 0 3"/><camera name="above" pos="0 0 2"/>
<geom size="2 2 .1" type="plane" rgba="0 0 1 1"/></worldbody></mujoco>"""

class Floor(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (16, 16, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.model = mujoco.MjModel.from_xml_string(MODEL)
        self.renderer = mujoco.Renderer(self.model, 16, 16)

    def reset(self, *, seed=None, options=None):
        mujoco.mj_forward(self.model, data := mujoco.MjData(self.model))
        self.renderer.update_scene(data, "above")
        return self.renderer.render(), {}

gymnasium.register("Floor-v0", Floor)
'''
MAKE = """
import os, sys
from tdmpc_tui.config.env import EnvConfig
from tdmpc_tui.envs import make_env
def make(task, **settings):
    return make_env(task, EnvConfig(action_repeat=1, **settings), 0)
"""


def python(program):
    """Run a program in a new process with no `MUJOCO_GL`. It must succeed in silence."""
    variables = {name: x for name, x in os.environ.items() if "GL" not in name}
    command = [sys.executable, "-P", "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, env=variables)
    assert (result.returncode, result.stderr) == (0, "")


def test_tasks_draw_for_themselves_with_no_set_up():
    Path("floor.py").write_text(OWN_CAMERA)
    python(
        f"{MAKE}\n"
        "red, green, blue = make('gym:floor:Floor-v0').reset(0)['observation'].mean((1, 2))\n"
        "assert blue > 100 + red\n"
        "env = make('gym:InvertedPendulum-v5', observation='pixels')\n"
        "assert env.reset(0)['observation'].std() > 5\n"
        "env.close()"
    )


def test_state_needs_no_opengl_and_the_caller_can_still_draw():
    python(
        f"{MAKE}\n"
        "before = dict(os.environ)\n"
        "for task in ('cartpole-swingup', 'gym:Hopper-v5'): make(task).reset(0)\n"
        "assert 'OpenGL.GL' not in sys.modules and dict(os.environ) == before\n"
        "from dm_control import suite\n"
        "physics = suite.load('cartpole', 'balance').physics\n"
        "assert physics.render(32, 32).std() > 5\n"
        "physics.free()"
    )


def test_the_caller_can_draw_after_we_have_and_exit_in_silence():
    python(
        f"{MAKE}\n"
        "make('cartpole-swingup').render(16, 16)\n"
        "from dm_control import suite\n"
        "assert suite.load('cartpole', 'balance').physics.render(32, 32).std() > 5"
    )


def test_a_policy_loads_with_no_simulator_and_no_task_module(finished):
    errand = train("Errand", {"env.keys": ["at", "spare"]})
    python(
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['gymnasium', 'mujoco', 'dm_control', 'tests']))\n"
        "import tdmpc_tui\n"
        f"action = tdmpc_tui.load({str(errand.path)!r})({{'at': [0.5], 'spare': 1}})\n"
        "assert (action.shape, action.dtype) == ((1,), 'float32')\n"
        "policy, state = tdmpc_tui.load('tiny'), {'velocity': [4, 5], 'position': [1, 2, 3]}\n"
        "import numpy\n"
        "assert policy(state) == tdmpc_tui.load('tiny')(numpy.arange(1, 6))"
    )


def test_an_installed_package_adds_a_kind_of_task(tmp_path, monkeypatch):
    with pytest.raises(
        InputError, match="No installed package provides tasks of the kind 'shift:'"
    ):
        open_env("shift:7")
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    (source / "shifts.py").write_text(
        "from tests.envs.tasks import Shift\ndef make(name): return Shift(int(name))"
    )
    (source / "pyproject.toml").write_text(
        '[project]\nname = "shifts"\nversion = "1"\n'
        '[project.entry-points."tdmpc_tui.tasks"]\nshift = "shifts:make"'
    )
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), site, "zip")
    monkeypatch.syspath_prepend(site)
    assert tdmpc_tui.evaluate(train("shift:7")).mean == 7


@pytest.mark.parametrize("line", ["raise SystemExit(0)", "open('missing.xml')"])
def test_a_module_that_cannot_be_imported_is_refused_with_its_line(line, runs, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("broken.py").write_text(f"import os\n{line}")
    result = invoke("train", "--task", "gym:broken:Broken-v0")
    assert (result.exit_code, runs.exists()) == (2, False)
    assert "(broken.py, line 2)" in result.stderr


@pytest.fixture
def stranger(tmp_path, monkeypatch):
    """Call it to become a user who has named nothing, and has not imported `local`."""
    Path("local.py").write_text(
        "import gymnasium, pathlib\n"
        "from tests.envs.tasks import Centred, Counting\n"
        "pathlib.Path('imported').touch()\n"
        "gymnasium.registry.pop('Local-v0', None)\n"
        "gymnasium.register('Local-v0', Counting, max_episode_steps=10)"
    )
    monkeypatch.setattr(sys, "path", list(sys.path))

    def become(name="stranger"):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / name))
        monkeypatch.setattr(trust, "_named_here", set())
        sys.modules.pop("local", None)
        Path("imported").unlink(missing_ok=True)

    become("owner")
    yield become
    sys.modules.pop("local", None)


@pytest.mark.parametrize(
    ("task", "wrappers"), [("gym:local:Local-v0", []), ("Counting", ["local:Centred"])]
)
def test_a_module_in_the_working_folder_is_imported_only_with_consent(stranger, task, wrappers):
    run = train(task, {"env.wrappers": wrappers})
    stranger("owner")
    assert invoke("eval", run.path).exit_code == 0
    stranger()
    for command in (["eval"], ["render"], ["resume", "--steps", 140], ["resume", "--detach"]):
        result = invoke(*command, run.path)
        assert (result.exit_code, "tdmpc trust" in result.stderr) == (2, True)
    tdmpc_tui.load(run)
    assert (Path("imported").exists(), run.status().state) == (False, "finished")
    assert "local.py" in invoke("trust", run.path).stdout
    assert invoke("resume", run.path, "--steps", 140).exit_code == 0


def test_a_folder_of_modules_needs_consent_too(stranger):
    run = train("Counting")
    Path("bundle").mkdir()
    Path("local.py").rename("bundle/local.py")
    config = run.path / "config.toml"
    config.write_text(config.read_text().replace(run.config().task, "gym:bundle.local:Local-v0"))
    assert (invoke("eval", run.path).exit_code, Path("imported").exists()) == (2, False)


def test_a_run_cannot_have_an_installed_function_called_unasked(stranger):
    run = train("Counting")
    config = run.path / "config.toml"
    text = config.read_text().replace(run.config().task, "dm:os:mkdir")
    config.write_text(text.replace("[env.kwargs]", '[env.kwargs]\npath = "made"'))
    assert (invoke("eval", run.path).exit_code, Path("made").exists()) == (2, False)


def test_a_run_of_format_1_is_ones_own_only_where_it_was_made(stranger):
    run = train("gym:local:Local-v0", {"env.rules": 1})
    stranger("upgraded")
    assert invoke("eval", run.path).exit_code == 0
    stranger()
    run.write_status(run.status().model_copy(update={"created": time.time() - 3600}))  # unpacked
    assert invoke("eval", run.path).exit_code == 2


@pytest.mark.parametrize("frames", [1, 5])
def test_stopping_during_a_video_is_silent_and_leaves_no_file(finished, tmp_path, capfd, frames):
    left = iter(range(frames - 1, -1, -1))

    def check():
        if not next(left):
            raise Interrupted(15, signalled=False)

    with pytest.raises(Interrupted):
        record_video(
            load_evaluator(finished, "latest", {}), tmp_path / "a.mp4", Shot(), 1, 0, check
        )
    assert (capfd.readouterr().err, list(tmp_path.glob("*.mp4"))) == ("", [])
