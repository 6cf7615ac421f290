"""A body with no reward. Only evaluation episodes have a goal, and they take each in turn."""

import copy
import math
from pathlib import Path

import numpy as np
from PIL import Image

from ...config.env import EnvConfig
from ...config.tasks import normalize_name
from ...errors import InputError, did_you_mean
from ..spaces import Field, Obs
from ..suite import Look, SuiteEnv
from .pictures import read_picture, side_by_side, squared
from .poses import DOMAINS

# A goal is a pose, as a picture of it would be, so a state observation leaves these out.
_MOTION = ("velocity", "torso_velocity", "imu", "force_torque")
_MASS_RADIUS, _START_SPREAD = 0.045, 0.02


class GoalEnv(SuiteEnv):
    parallel_trials = 16

    def __init__(self, name: str, config: EnvConfig, seed: int) -> None:
        self.domain, self._is_point_mass = DOMAINS[name], name == "point-mass"
        super().__init__(self.domain.task, config, seed)
        self.distinct_trials = len(self.domain.goals)
        self._chosen: str | Image.Image | None = None  # instead of each in turn
        self._aim: str | Image.Image | None = None
        self._goal: Obs | None = None
        self._portrait: np.ndarray | None = None
        if self._is_point_mass:
            model = self.physics.named.model
            model.geom_size["pointmass", 0], model.geom_rgba["target", 3] = _MASS_RADIUS, 0
            model.mat_reflectance["grid"] = 0

    def choose_goal(self, goal: str) -> None:
        names = self.domain.goals
        if (name := normalize_name(goal)) in names:
            self._chosen = name
        elif not (path := Path(goal).expanduser()).suffix and not path.is_file():
            hint = did_you_mean(name, names)
            raise InputError(f"Unknown goal '{goal}'.{hint} Give a picture, or {', '.join(names)}.")
        elif not self.spec.pixels:
            raise InputError("This agent learned from state, so its goal cannot be a picture.")
        else:
            self._chosen = read_picture(path)

    def goal(self) -> Obs | None:
        return self._goal

    def result(self, total: float) -> tuple[float, dict[str, float]]:
        """Score success at the final step. A user's picture cannot be scored."""
        if not isinstance(self._aim, str):
            return total if self._aim is None else math.nan, {}
        success = float(self._is_there(self._aim))
        figures = {"success_rate": success, "reached_rate": float(self._reached)}
        return success, figures | {f"success/{self._aim}": success}

    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        """Draw in the agent's own lighting, so that a still from a video can be a goal."""
        view = self._camera_id(camera)
        look: Look = "plain" if self.config.lighting == "plain" else "video"
        if self._aim is None:
            return self._draw(width, height, view, look)
        side = min(width // 2, height)
        if self._portrait is None and isinstance(self._aim, str):
            self._portrait = self._draw(side, side, view, look, self._posed)
        elif self._portrait is None and isinstance(self._aim, Image.Image):
            self._portrait = squared(self._aim, side)
        assert self._portrait is not None
        label = f"goal: {self._aim}" if isinstance(self._aim, str) else "goal"
        scene = self._draw(side, side, view, look)
        return side_by_side(scene, self._portrait, label, (width, height))

    def _fields(self, config: EnvConfig) -> list[Field]:
        return [field for field in super()._fields(config) if field.name not in _MOTION]

    def _reset(self, seed: int) -> None:
        names = list(self.domain.goals)
        in_turn = None if self.trial is None else names[self.trial % len(names)]
        self._aim, self._reached = self._chosen or in_turn, False
        self._goal = self._portrait = None
        if isinstance(self._aim, str):
            self._pose(self._aim)
            self._goal = self.observation()
        elif self._aim is not None:
            self._goal = self.observer(self._shaded(squared(self._aim, self.config.image_size)))
        self.observer.reset()
        super()._reset(seed)
        if self._is_point_mass:  # in the middle, so that the rest has to be discovered
            with self.physics.reset_context():
                self.physics.data.qpos = self.task.random.uniform(-1, 1, 2) * _START_SPREAD

    def _reward(self) -> float:
        if isinstance(self._aim, str) and (self.elapsed + 1) % self.config.action_repeat == 0:
            self._reached = self._reached or self._is_there(self._aim)
        return 0.0

    def _pose(self, name: str) -> None:
        """Put the body at rest in a pose and take one idle step, as the benchmark does."""
        with self.physics.reset_context():
            self.physics.data.qpos = self.domain.goals[name]
        self._advance(np.zeros(self.spec.action_size))
        self._posed, self._reached = copy.copy(self.physics.data.ptr), False

    def _is_there(self, name: str) -> bool:
        return self.domain.distance(self.physics.data.qpos, name) < self.domain.tolerance
