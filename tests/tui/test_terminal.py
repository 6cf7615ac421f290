"""The real program on a real pty."""

import re

import pytest

from tdmpc_tui.runs.finding import runs_under

from ..support import TINY, logged, wait_for
from ..terminals import TUI, Terminal
from .folders import made_up_run


@pytest.mark.slow
def test_launch_lose_the_terminal_come_back_stop_and_resume(runs):
    first = Terminal(TUI)
    first.expect("No runs under")
    first.type("n", then="New run")
    first.type(str(TINY), then="640 env steps")
    first.type("\t\t1M", then="1,000,000 env steps")
    first.type("\r", then="running")
    (run,) = runs_under(runs)
    first.close()
    reached = run.status().env_step
    wait_for(lambda: run.status().env_step > reached + 200)

    second = Terminal(TUI)
    second.expect("1 running")
    second.type("x", then="Stop tiny")
    second.type("y", then="1 stopped")
    stopped_at = run.status().env_step
    second.type("r", then="Resume tiny")
    second.type("\r", then="1 running")
    wait_for(lambda: second.read() and run.status().env_step > stopped_at)
    second.type("q")
    wait_for(lambda: second.read() and second.process.poll() is not None)
    assert (second.close(), run.status().state) == (0, "running")
    assert f"Resuming at step {stopped_at:,}" in run.log_path.read_text()
    steps = [line["env_step"] for line in logged(run)]
    assert steps == sorted(steps)


def test_keys_that_arrive_together_edit_a_form_in_their_order(runs):
    backspace, down, clear = "\x7f", "\x1b[B", "\x15"
    terminal = Terminal(TUI)
    terminal.expect("No runs under")
    terminal.type("n", then="New run")
    terminal.type(f"x{clear}cup-catch\t10{backspace}5{down}7k", then="--steps 7k --seed 15")
    terminal.close()


@pytest.mark.parametrize("no_color", [True, False])
def test_it_keeps_to_the_terminals_colours_and_exits_without_a_sighup(runs, no_color):
    made_up_run(runs / "a")
    terminal = Terminal(
        TUI, controlling=False, COLORTERM="", **({"NO_COLOR": "1"} if no_color else {})
    )
    terminal.expect("MPC versus DDPG")
    depths = set(re.findall(rb"[\[;][34]8;([25]);", terminal.output))
    assert depths == (set() if no_color else {b"5"})
    assert terminal.close() == 129
