"""TOML that is too deep or too large to work with, wherever it can be written."""

from pathlib import Path

import pytest

from ..support import invoke

DEEP_KEY = ".".join("a" * 990)
ASSIGNMENTS = {
    "dotted key": (f"env.kwargs.{DEEP_KEY}=1", "nested too deeply"),
    "longer key": (f"env.kwargs.{DEEP_KEY}.{DEEP_KEY}=1", "nested too deeply"),
    "lists": ("env.kwargs.a=" + "[" * 1000 + "]" * 1000, "nested too deeply"),
    "fewer lists": ("env.kwargs.a=" + "[" * 300 + "]" * 300, "nested too deeply"),
    "tables": ("env.kwargs.a=" + "{a=" * 1000 + "1" + "}" * 1000, "nested too deeply"),
    "digits": ("env.kwargs.a=" + "9" * 5000, "more than 100 digits"),
    "past a float": ("agent.tau=" + "9" * 400, "more than 100 digits"),
    "hexadecimal": ("agent.horizon=0x" + "f" * 5000, "more than 100 digits"),
}


@pytest.mark.parametrize("case", ASSIGNMENTS)
def test_it_is_refused_in_one_short_line(case, runs):
    assignment, message = ASSIGNMENTS[case]
    Path("preset.toml").write_text(f'extends = "fish-swim"\n{assignment}')
    Path("many.toml").write_text(f'tasks = ["fish-swim"]\n[set]\n{assignment}')
    for words in (
        ("train", "--preset", "preset.toml"),
        ("train", "--preset", "fish-swim", "--set", assignment),
        ("sweep", "--preset", "fish-swim", "--set", assignment),
        ("sweep", "many.toml"),
        ("tune", "many.toml"),
    ):
        result = invoke(*words)
        assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
        assert message in result.stderr
        assert len(result.stderr) < 200
    assert not runs.exists()


@pytest.mark.parametrize("name", ["a\\u0000.toml", "~nobody-at-all/a.toml", "a" * 5000 + ".toml"])
def test_a_file_that_cannot_exist(name):
    Path("mine.toml").write_text(f'extends = "{name}"')
    assert invoke("presets", "mine.toml").exit_code == 2
