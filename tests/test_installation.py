"""`install.sh` and the commands in hints, run in a shell against a uv that only records."""

import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from tdmpc_tui import InputError, installation
from tdmpc_tui.errors import import_extra

ROOT = Path(__file__).parent.parent
UV = """#!/bin/sh
case "$*" in
*--help) echo --excludes; exit ;;
venv*) mkdir -p .venv/bin; ln -s "$TEST_PYTHON" .venv/bin/python ;;
*--excludes*) cat >>"$TEST_LOG" ;;
esac
printf '%s\\n' "$@" >>"$TEST_LOG"
"""


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Run a command, and return each word and line of input that uv was given."""
    (uv := tmp_path / "bin" / "uv").parent.mkdir()
    uv.write_text(UV)
    uv.chmod(0o755)
    monkeypatch.setenv("PATH", str(uv.parent), prepend=os.pathsep)
    monkeypatch.setenv("TEST_LOG", str(log := tmp_path / "log"))
    monkeypatch.setenv("TEST_PYTHON", sys.executable)
    monkeypatch.setattr(installation, "find_spec", lambda name: None)

    def run(command):
        log.write_text("")
        subprocess.run(command, shell=True, check=True, capture_output=True)
        return log.read_text().splitlines()

    return run


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (folder := tmp_path / "Zoë's clone").mkdir()
    for name in ("install.sh", ".python-version"):
        shutil.copy(ROOT / name, folder)
    for name in ("tdmpc_tui", "agents", "presets"):
        (folder / name).mkdir()
    monkeypatch.setattr(installation, "_CLONE", folder)
    return folder


def hint(extra):
    with pytest.raises(InputError, match=f'Games need the extra "{extra}"') as refusal:
        import_extra("no_such_module", "Games", extra)
    return str(refusal.value).partition("Run: ")[2]


def test_in_a_clone_the_hint_runs_its_script_and_an_old_environment_is_kept(
    clone, shell, monkeypatch
):
    (clone / ".venv").mkdir()
    (clone / ".venv" / "mine").touch()
    monkeypatch.setattr(sys, "prefix", str(clone / ".venv"))
    assert shell(hint("games"))[-2:] == ["--editable", ".[games]"]
    assert "venv" not in shell(installation.add_extras_command(["atari", "slurm"]))
    assert len(list(clone.glob(".venv-old-*/mine"))) == 1


def test_elsewhere_the_hint_names_this_interpreter_and_the_library(clone, shell):
    *words, library = shell(hint("games"))
    assert words == ["pip", "install", "--python", sys.executable]
    assert library.startswith("open-spiel>=")


def test_a_repair_keeps_the_bounds_and_leaves_labmaze_out(clone, shell):
    words = shell(installation.reinstall_command("dm_control", "mujoco"))
    assert words[0] == "labmaze"
    assert [word.partition("<")[0] for word in words[-2:]] == ["dm_control", "mujoco"]


def test_without_uv_the_hint_fetches_it_first(clone, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(installation, "find_spec", lambda name: None)
    steps = [step.partition(" -m ")[2] for step in hint("slurm").split(" && ")]
    assert steps[:2] == ["ensurepip", "pip install uv"]
    assert steps[2].startswith("uv pip install")


def test_missing_extras_are_those_that_lack_a_library(monkeypatch):
    monkeypatch.setattr(installation, "_is_installed", lambda name: name not in ("ale-py", "mctx"))
    assert installation.missing_extras() == ["atari"]


def test_a_deprecation_that_we_cause_is_an_error():
    for module in ("tdmpc_tui.envs.gym", "tests.support"):
        with pytest.raises(DeprecationWarning):
            warnings.warn_explicit("old", DeprecationWarning, "file.py", 1, module)
