"""The settings under `env`."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue

from ..agents.settings import Count, Settings, Steps
from .tasks import MODULE


def _listed(value: Any) -> Any:
    """Read `a,b` and `[a, b]`, which is what a shell leaves of `["a", "b"]`, as a list."""
    if isinstance(value, str):
        return [part.strip() for part in value.strip("[] ").split(",") if part.strip()]
    if isinstance(value, dict):
        return [value]
    return list(value) if isinstance(value, tuple) else value


def _wrapper(value: Any) -> Any:
    table = {"name": value} if isinstance(value, str) else value
    name = table.get("name") if isinstance(table, dict) else None
    if not isinstance(name, str) or not re.fullmatch(rf"({MODULE}:)?\w+", name):
        raise ValueError(
            'expected a name such as "ClipAction" or "my_module:MyWrapper", or a table such as '
            '{ name = "FrameStackObservation", stack_size = 4 }'
        )
    return table


Names = Annotated[list[str], BeforeValidator(_listed)]
Wrapper = Annotated[dict[str, JsonValue], BeforeValidator(_wrapper)]


class EnvConfig(Settings):
    action_repeat: Annotated[Count, Field(le=1000)]
    """Env steps for which each action is held. By default 8 for cartpole, 2 for finger, walker,
    humanoid and dog, 4 for the rest of the Control Suite and for Atari, a goal task's own,
    and 1 for other tasks."""
    num_envs: Annotated[Count, Field(le=1024)] = 4
    """Environments stepped together in training."""
    episode_limit: Steps = 0
    """Env steps after which an episode is cut. 0 leaves that to the task."""
    training_limit: Steps = 0
    """Env steps after which a training episode is cut, so that the agent sees more starts.
    Evaluation still plays whole episodes. With 0, training does too."""
    reward: Literal["task", "ending"] = "task"
    """`ending` replaces the task's reward with 1 at a real ending and 0 elsewhere."""
    observation: Literal["state", "pixels"] = "state"
    """What the agent sees: the task's own observation, images included, or its rendering."""
    keys: Names = Field(default_factory=list)
    """The keys of the task's observation that the agent sees. By default all of them."""
    image_size: Annotated[Count, Field(ge=16, le=256)] = 84
    """The side of a pixel observation."""
    grayscale: bool = False
    """Whether a pixel observation has one plane of brightness, instead of three of colour."""
    lighting: Literal["plain", "full"] = "plain"
    """How a Control Suite or goal task is drawn for the agent. `full` has MuJoCo's shadows and
    reflections, and smooth edges. `plain` is about four times as quick without a GPU."""
    frames: Annotated[Count, Field(le=128)] = 3
    """Rendered images, or a game's boards, stacked in an observation."""
    show_actions: bool = False
    """Whether each image has a fourth plane, of the discrete action that led to it."""
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    """Passed to `gymnasium.make`, to the Control Suite task, or to the OpenSpiel game."""
    wrappers: Annotated[list[Wrapper], BeforeValidator(_listed)] = Field(default_factory=list)
    """Gymnasium wrappers, innermost first. Each is a name from `gymnasium.wrappers`, or
    `module:Class`, or a table of such a `name` and the wrapper's arguments."""
    log_info: Names = Field(default_factory=list)
    """Numbers in the task's `info` to log as each episode ends, as `train/info/NAME` and
    `eval/info/NAME`."""
    rules: Literal[1, 2] = 2
    """The run format by whose rules a Gymnasium task is read. A run of format 1 keeps 1: images
    are flattened, masks are ignored, bounds from a million up count as none, any `RuntimeError`
    drops an episode, and a task that registers no limit is cut at 1,000 env steps."""
