"""The Watch view, without a real player."""

from textual.app import App

from tdmpc_tui.tui.views import player, rollout
from tdmpc_tui.tui.views.frame_display import FrameDisplay

from .folders import made_up_run
from .pilot import asynchronous, opened, see


def frame(env_step, decisions):
    """A reply of `tdmpc frames`, after that many decisions that each earned 1."""
    reading = {"reward": 1.0, "source": "", "action": 0, "move": "0"}
    reading |= {"visits": {}, "action_values": {}}
    return {
        "checkpoint": 0,
        "episode": 0,
        "env_step": env_step,
        "returns": [],
        "done": [reading] * decisions,
        "next": None,
        "scene": {"size": (1, 1), "rgb": "AAAA"},
        "imagined": None,
    }


@asynchronous
async def test_the_reward_earned_covers_the_whole_of_a_long_episode():
    async with App().run_test(size=(70, 5)) as pilot:
        display = FrameDisplay()
        display.styles.height = 5
        await pilot.app.mount(display)
        for env_step in (1500, 3000):
            display.show_frame(frame(env_step, 1500))
        await see(pilot, "earned 3k")
        display.show_frame(frame(0, 1))
        await see(pilot, "earned 0")


@asynchronous
async def test_a_player_that_cannot_start_is_reported(runs, monkeypatch):
    made_up_run(runs / "a")
    monkeypatch.setattr(rollout, "list_checkpoints", lambda run: ["a checkpoint"])
    monkeypatch.setattr(player, "TDMPC", [str(runs / "missing")])
    async with opened(runs) as pilot:
        await pilot.press("4")
        await see(pilot, "Cannot start tdmpc")
