"""What is installed, and what each entry point imports."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

import tdmpc_tui
from tdmpc_tui.runs.finding import find_run

from .support import TINY

ROOT = Path(__file__).parent.parent
HEAVY = {"torch", "mujoco", "dm_control", "gymnasium", "matplotlib"}


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split())


def test_the_tui_and_the_quick_commands_load_no_torch_or_simulator():
    assert not HEAVY & imported_by(
        "import importlib, pkgutil, tdmpc_tui.tui, tdmpc_tui.cli\n"
        "for module in pkgutil.walk_packages(tdmpc_tui.tui.__path__, 'tdmpc_tui.tui.'):\n"
        "    importlib.import_module(module.name)\n"
        "for words in ('runs', 'presets', 'presets fish-swim', 'sweep --help'):\n"
        "    tdmpc_tui.cli.main(words.split(), standalone_mode=False)"
    )


def test_the_wheel_holds_every_file_under_one_name(tmp_path):
    source = tmp_path / "source"
    for name in ("agents", "presets", "tdmpc_tui"):
        shutil.copytree(ROOT / name, source / name, True, shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        path.relative_to(source).as_posix().removeprefix("tdmpc_tui/")
        for path in source.glob("*/**/*.*")
        if path.relative_to(source).parts[:2]
        not in [("tdmpc_tui", n) for n in ("agents", "presets")]
    }
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert names == {f"tdmpc_tui/{name}" for name in expected}


def test_triton_is_loaded_before_any_gl_library(tmp_path):
    """The other way round they crash. torch's CPU build has no triton, so this one stands in."""
    Path("triton.py").write_text("import sys\nassert 'OpenGL.GL' not in sys.modules")
    assert {"triton", "OpenGL.GL"} <= imported_by(
        f"sys.path.insert(0, {str(tmp_path)!r})\n"
        "from tdmpc_tui.config.resolve import resolve\n"
        "from tdmpc_tui.envs import make_env\n"
        "make_env('cartpole-swingup', resolve('cartpole-swingup').env, 0).render(16, 16)"
    )


@pytest.mark.slow
def test_numbas_cache_is_kept_out_of_the_package(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    imported_by(
        "from tdmpc_tui.config.resolve import resolve\n"
        "from tdmpc_tui.training.trainer import Trainer\n"
        "Trainer(resolve('muzero/cartpole'))\n"
        "sys.modules['tdmpc_tui.agents.muzero.tree'].exploration_rate(1)"
    )
    assert list(tmp_path.glob("tdmpc-tui/*/tree.exploration_rate*"))


@pytest.mark.slow
def test_a_clone_trains_without_being_installed(tmp_path):
    """So it does on a GPU machine that has the libraries and no way to install."""
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "tdmpc" not in entry.name:
            (tmp_path / entry.name).symlink_to(entry)
    (tmp_path / "tdmpc_tui").symlink_to(ROOT / "tdmpc_tui")
    command = [sys.executable, "-S", "-m", "tdmpc_tui", "train", "--preset", TINY, "--name=bare"]
    subprocess.run([*command, "--steps=200"], env=os.environ | {"PYTHONPATH": ""}, check=True)
    assert find_run("bare").status().versions["tdmpc-tui"] == tdmpc_tui.__version__
