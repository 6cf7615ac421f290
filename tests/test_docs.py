"""The manual's links, and its longer examples as they are written."""

import json
import os
import re
import runpy
import shutil
from pathlib import Path

import gymnasium

import tdmpc_tui
from tdmpc_tui.runs.folder import find_run

from .support import assert_same_run, tdmpc

ROOT = Path(__file__).parent.parent


def copy_examples(page, folder):
    """Each block that begins with its file's name, appended to that file."""
    blocks = re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    for name, text in blocks:
        (folder / name).parent.mkdir(exist_ok=True)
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


def test_the_example_agent_learns_and_resumes_exactly(tmp_path):
    package = shutil.copytree(ROOT / "tdmpc_tui", tmp_path / "site" / "tdmpc_tui")
    copy_examples("new-agent.md", package)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(package.parent), str(ROOT)])}
    train = "train --preset bandit/cartpole --task gym:tests.toys:Signs-v0 --json --name"
    for words in (
        f"{train} cut --steps 200",
        "resume cut --steps 400",
        f"{train} whole --steps 400",
    ):
        result = tdmpc(*words.split(), "--set=eval.every=200", "--set=log.every=200", env=env)
        assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["eval_return"] > 8  # of 10, where chance gets 5
    assert_same_run(find_run("cut"), find_run("whole"))
