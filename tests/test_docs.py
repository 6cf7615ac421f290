"""The manual's links, and its longer examples as they are written."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
import torch

import tdmpc_tui
from tdmpc_tui.runs.finding import find_run

from .support import invoke, saved_tensors, tdmpc

ROOT = Path(__file__).parent.parent


def copy_examples(page, folder):
    """Each block that begins with its file's name, appended to that file."""
    blocks = re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    for name, text in blocks:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("a") as file:
            file.write(text)


def test_the_page_of_settings_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "settings.py"))
    assert generator["PAGE"].read_text() == generator["page"]()


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page, name)


def test_the_example_environment_trains_renders_and_takes_the_policys_actions(tmp_path):
    copy_examples("environments.md", tmp_path)
    run = tdmpc_tui.train("docking.toml", steps=200, overrides={"eval.episodes": 1})
    assert tdmpc_tui.render(run, size=(64, 64))[0].exists()
    env = gymnasium.make("Docking-v0")
    assert env.action_space.contains(tdmpc_tui.load(run)(env.reset(seed=0)[0]))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_the_way_from_a_robot_to_a_deployed_policy(tmp_path, monkeypatch, capsys):
    """Every command and program of the page, with tiny networks and budgets."""
    copy_examples("robot.md", tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    monkeypatch.syspath_prepend(tmp_path)
    with (tmp_path / "gantry.toml").open("a") as preset:
        preset.write(
            "eval.episodes = 1\nenv.num_envs = 1\n[agent]\nseed_steps = 30\nbatch_size = 4\n"
            "horizon = 2\nupdates_per_decision = 0.1\nplanner.iterations = 1\n"
            "model = { latent = 8, encoder_width = 8, width = 8, channels = 2 }\n"
        )
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "robot.md").read_text(), re.S)
    for line in re.sub(r"--steps \w+", "--steps 40", "".join(blocks)).splitlines():
        program, *words = line.split()
        if program == "tdmpc":
            result = invoke(*words)
            assert result.exit_code == 0, (line, result.output)
        else:
            monkeypatch.setattr(sys, "argv", words)
            runpy.run_path(words[0])
    assert len(re.findall(r"^Success \d+%$", capsys.readouterr().out, re.M)) == 2
    assert find_run("scripted").config().history.demos.episodes == 10


@pytest.mark.slow
def test_the_example_agent_installs_learns_and_resumes_exactly(tmp_path, monkeypatch):
    copy_examples("new-agent.md", tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "bandit"]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("bandit/dist/*.whl")), tmp_path / "site", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    train = "train --preset bandit.toml --task gym:tests.toys:Signs-v0 --json --name"
    for words in (
        f"{train} cut --steps 200",
        "resume cut --steps 400",
        f"{train} whole --steps 400",
    ):
        result = tdmpc(*words.split(), "--set=eval.every=200", "--set=log.every=200")
        assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["eval_return"] > 8  # of 10, where chance gets 5
    cut, whole = (saved_tensors(find_run(name)) for name in ("cut", "whole"))
    torch.testing.assert_close(cut, whole, rtol=0, atol=0)
