"""Real processes, stopped in every way that they can be."""

import signal

import pytest

import tdmpc_tui
from tdmpc_tui.runs.folder import Run

from ..support import TINY, assert_same_run, invoke, logged, start, wait_for

LONG = ["--preset", TINY, "--steps", "1M", "--name", "long"]


def training(run, beyond=0):
    return wait_for(lambda: run.status().state == "running" and run.status().env_step > beyond)


def with_default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.slow
def test_every_way_of_stopping_leads_to_the_uninterrupted_run(runs):
    run = Run(runs / "long")
    ways = [signal.SIGINT, signal.SIGKILL, signal.SIGTERM, "twice", signal.SIGHUP, "stop"]
    for way in ways:
        before = run.status().env_step
        process = start("train", *LONG, "--resume-if-exists", preexec_fn=with_default_signals)
        training(run, before)
        if way == "stop":
            assert "already running" in invoke("resume", "long").stderr
            assert invoke("stop", "long").exit_code == 0
        elif way == "twice":
            wait_for(lambda p=process: p.send_signal(signal.SIGINT) or p.poll() is not None)
        else:
            process.send_signal(way)
        output = process.communicate(timeout=120)[0]
        if way == signal.SIGKILL:
            assert run.status().state == "crashed"
        elif way != "twice":
            assert process.returncode == 128 + (signal.SIGTERM if way == "stop" else way)
            assert run.status().state == "stopped"
            assert "tdmpc resume runs/long" in output
        steps = [line["env_step"] for line in logged(run)]
        assert steps == sorted(steps)

    end = {"episodes": run.status().env_step // 80 + 4}
    whole = tdmpc_tui.train(TINY, steps="1M", overrides=end)
    assert_same_run(tdmpc_tui.resume(run, overrides=end), whole)


@pytest.mark.slow
def test_under_nohup_neither_a_hangup_nor_a_closed_pipe_stops_it(runs):
    run = Run(runs / "long")
    process = start("train", *LONG, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    training(run)
    process.stdout.close()
    process.send_signal(signal.SIGHUP)
    training(run, beyond=run.status().env_step + 700)
    process.terminate()
    assert process.wait(timeout=120) == 143
