"""Rollouts as frames, and frames as an MP4 that lasts the simulated time."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..envs import SimulationError
from ..envs.vector import Episode
from ..errors import InputError, RunError
from ..inspection.recorder import Recorder
from .evaluation import Evaluation, Evaluator

MAX_FPS = 50
_ENCODING = [
    *("-preset", "veryfast", "-crf", "20", "-movflags", "+faststart"),
    # Unlabelled, ffmpeg writes BT.601 colours, and players read a large video as BT.709.
    *("-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"),
]


# From a shot, a number of episodes and a seed, the images of a video. It lists the episodes played.
Film = Callable[["Shot", int, int, list[Episode]], Iterator[np.ndarray]]


class Frame(NamedTuple):
    image: np.ndarray  # [height, width, 3]
    episode: int
    env_step: int  # within the episode


@dataclass(frozen=True)
class Shot:
    width: int = 640
    height: int = 480
    camera: str | None = None

    def stride(self, evaluator: Evaluator) -> int:
        """Return the env steps in a frame. A rate may be over MAX_FPS by rounding."""
        return math.ceil(0.999 / (evaluator.env.seconds_per_step * MAX_FPS))

    def fps(self, evaluator: Evaluator) -> float:
        return 1 / (evaluator.env.seconds_per_step * self.stride(evaluator))

    def test(self, evaluator: Evaluator) -> None:
        """Fail now, rather than after the work, if the task cannot be drawn like this."""
        env = evaluator.env
        env.enable_drawing()
        with contextlib.suppress(SimulationError):
            env.reset(0)
            env.render(self.width, self.height, self.camera)


def frames(
    evaluator: Evaluator,
    shot: Shot,
    episodes: int,
    seed: int,
    played: list[Episode],
    recorder: Recorder | None = None,
) -> Iterator[Frame]:
    """Frames are taken between env steps, so that an action repeat does not make them jerk."""
    env, stride = evaluator.env, shot.stride(evaluator)
    taken: list[Frame] = []
    count = 0

    def take() -> None:
        nonlocal count
        count += 1
        image = env.render(shot.width, shot.height, shot.camera)
        taken.append(Frame(image, env.trial or 0, env.elapsed))

    env.enable_drawing()
    env.on_step = lambda: None if env.elapsed % stride else take()
    try:
        for _ in evaluator.play(episodes, seed, 1, played, recorder):
            yield from taken
            taken.clear()
        if not count:  # every episode was shorter than a frame
            take()
        yield from taken
    finally:
        env.on_step = None


def record_video(
    evaluator: Evaluator,
    path: Path,
    shot: Shot,
    episodes: int,
    seed: int,
    between_frames: Callable[[], None] = lambda: None,
    film: Film | None = None,
) -> Evaluation:
    """Write H.264 in yuv420p, which every player takes. `path` appears only once it is whole."""
    import imageio.v2 as imageio

    shot.test(evaluator)
    draft = path.with_name(f".{path.stem[:100]}.partial.mp4")
    played: list[Episode] = []
    task, written = (shot, episodes, seed, played), 0
    images = film(*task) if film else (frame.image for frame in frames(evaluator, *task))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        draft.touch()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        writer = imageio.get_writer(
            draft,
            fps=shot.fps(evaluator),
            codec="libx264",
            pixelformat="yuv420p",
            quality=None,
            macro_block_size=1,
            ffmpeg_log_level="quiet",  # a failure shows in the file, which is checked below
            output_params=_ENCODING,
        )
        # Its own `with` would leave the encoder running after an exception.
        with contextlib.closing(writer):
            for image in images:
                writer.append_data(image)
                written += 1
                between_frames()
        if _frames_in(draft) != written:
            raise OSError("the encoder could not finish it. Is the disk full?")
        draft.replace(path)
    except OSError as error:
        between_frames()  # a signal to stop may have reached the encoder too
        raise RunError(f"Cannot write {path}: {str(error).splitlines()[0]}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return Evaluation.of(evaluator.actor.env_step, played)


def _frames_in(video: Path) -> int:
    """imageio ignores ffmpeg's exit code, so a failure at the very end shows only in the file."""
    from imageio_ffmpeg import count_frames_and_secs

    try:
        return count_frames_and_secs(video)[0]
    except RuntimeError:
        return 0
