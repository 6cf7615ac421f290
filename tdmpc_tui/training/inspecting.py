"""Playing a checkpoint with a recorder attached: for a figure, for a video, and for the TUI."""

import base64
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..envs.vector import Episode
from ..errors import RunError
from ..formatting import outcome, printable
from ..inspection.hindsight import Hindsight
from ..inspection.probes import probe_for
from ..inspection.readings import Reading
from ..inspection.recorder import Recorder
from ..runs import files
from ..runs.folder import Run
from .evaluation import Evaluation, Evaluator
from .saving import load_learner
from .video import Shot, frames


@dataclass(frozen=True)
class Inspection:
    path: Path  # of the figure
    evaluation: Evaluation  # of the one episode
    figures: dict[str, Any]  # the numbers behind the figure's summaries


class Inspector:
    def __init__(self, run: Run, evaluator: Evaluator) -> None:
        self._run, self._evaluator = run, evaluator
        probe = probe_for(evaluator.config.agent, evaluator.actor.model)
        if probe.needs_calibrating:
            probe.calibrate(load_learner(run, evaluator.actor.env_step))
        self._recorder = Recorder(probe, evaluator.env)

    def draw(self, path: Path, seed: int) -> Inspection:
        """Play one episode, and write its figure."""
        from ..inspection.figure import draw_figure

        evaluator, played = self._evaluator, list[Episode]()
        for _ in evaluator.play(1, seed, 1, played, self._recorder):
            pass
        episode, result = self._hindsight(0), Evaluation.of(evaluator.actor.env_step, played)
        task = evaluator.config.task
        score = outcome(task, result.mean if result.returns else None).removeprefix("eval ")
        facts = [f"{self._run.name}: {task} after {result.env_step:,} env steps", f"seed {seed}"]
        title = printable(", ".join(filter(None, [*facts, score])))
        content = draw_figure(episode, title, path.suffix[1:].lower())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            files.replace(path, content, sync=False)
        except OSError as error:
            raise files.write_error(f"Cannot write {path}", error) from None
        return Inspection(path, result, episode.summary())

    def film(
        self, shot: Shot, episodes: int, seed: int, played: list[Episode]
    ) -> Iterator[np.ndarray]:
        """The plots show a whole episode, so its scenes wait, compressed, until it is over."""
        from ..inspection.overlay import Overlay, scene_size

        width, height = scene_size(shot.width, shot.height)
        scene = replace(shot, width=width, height=height)
        taken = frames(self._evaluator, scene, episodes, seed, played, self._recorder)
        for number, group in groupby(taken, lambda frame: frame.episode):
            waiting = [(_compressed(frame.image), frame.env_step) for frame in group]
            overlay = Overlay(self._hindsight(number), shot.width, shot.height)
            for file, env_step in waiting:
                yield overlay.frame(Image.open(file), env_step)

    def serve(self, shot: Shot, seed: int, requests: Iterable[int]) -> Iterator[dict[str, Any]]:
        """For each request, carry out that many decisions, and describe the next as JSON values.

        Nothing moves between requests, and none goes past the end of an episode.
        """
        evaluator, recorder, env = self._evaluator, self._recorder, self._evaluator.env
        played: list[Episode] = []
        env.enable_drawing()
        decisions = evaluator.play(evaluator.config.eval.episodes, seed, 1, played, recorder)
        for count in requests:
            done: list[Reading] = []
            for _ in range(count):
                done += filter(None, [recorder.pending])
                if next(decisions, None) is None:
                    return
                if not recorder.pending or not recorder.pending.env_step:
                    break
            recorder.episodes.clear()
            now = recorder.pending
            yield {
                "checkpoint": evaluator.actor.env_step,
                "seconds": env.seconds_per_step * env.spec.action_repeat,  # of a decision
                "episode": env.trial,
                "env_step": env.elapsed,
                "returns": [episode.total for episode in played],
                "done": [reading.summary() for reading in done],
                "next": now and now.summary(),
                "scene": _encoded(env.render(shot.width, shot.height, shot.camera)),
                "imagined": _encoded(now.imagined) if now and np.ndim(now.imagined) == 3 else None,
            }

    def _hindsight(self, number: int) -> Hindsight:
        if number not in self._recorder.episodes:
            raise RunError("The simulation became unstable before the first decision.")
        return Hindsight(self._recorder.episodes.pop(number), self._recorder.probe)


def _compressed(image: np.ndarray) -> io.BytesIO:
    Image.fromarray(image).save(file := io.BytesIO(), "jpeg", quality=95, subsampling=0)
    return file


def _encoded(image: Any) -> dict[str, Any]:
    return {"size": image.shape[1::-1], "rgb": base64.b64encode(image.tobytes()).decode()}
