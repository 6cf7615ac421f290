"""Driving the app under Textual's pilot."""

import asyncio
import functools
import time

from tdmpc_tui.tui.app import TdmpcApp
from tdmpc_tui.tui.workspace import Workspace


def asynchronous(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


def opened(runs, size=(80, 24), **options):
    return TdmpcApp(Workspace(runs, **options)).run_test(size=size)


def screen(pilot):
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def see(pilot, *texts, gone=""):
    deadline = time.monotonic() + 120
    while not all(text in screen(pilot) for text in texts) or (gone and gone in screen(pilot)):
        assert time.monotonic() < deadline, screen(pilot)
        await pilot.pause(0.05)
