"""The settings under `env`."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from ..agents.settings import Count, Settings, Steps


class EnvConfig(Settings):
    action_repeat: Annotated[Count, Field(le=1000)]
    """Env steps for which each action is held. By default 8 for cartpole, 2 for finger, walker,
    humanoid and dog, 4 for the rest of the Control Suite and for Atari, and 1 for other tasks."""
    num_envs: Annotated[Count, Field(le=1024)] = 4
    """Environments stepped together in training."""
    episode_limit: Steps = 0
    """Env steps after which an episode is cut. 0 keeps the task's own limit, or 1,000 if it has
    none."""
    reward: Literal["task", "ending"] = "task"
    """`ending` replaces the task's reward with 1 at a real ending and 0 elsewhere."""
    observation: Literal["state", "pixels"] = "state"
    """What the agent sees."""
    image_size: Annotated[Count, Field(ge=16, le=256)] = 84
    """The side of a pixel observation."""
    frames: Annotated[Count, Field(le=128)] = 3
    """Images, or a game's boards, stacked in an observation."""
    show_actions: bool = False
    """Whether each image has a fourth plane, of the discrete action that led to it."""
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    """Passed to `gymnasium.make`, to the Control Suite task, or to the OpenSpiel game."""
