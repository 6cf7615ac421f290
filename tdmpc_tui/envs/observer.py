"""A task's observations as the agent sees them: joined into vectors, or stacked as frames."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import SimulationError
from .spaces import Field, Obs, Spaces


class Observer:
    """Turns a task's observations into the agent's. It remembers an episode's latest frames."""

    def __init__(self, spaces: Spaces) -> None:
        self._spaces = spaces
        self._frames = {
            key: deque[np.ndarray](maxlen=x.frames) for key, x in spaces.spec.obs.items()
        }
        self._last_action = 0

    def reset(self) -> None:
        self._last_action = 0
        for frames in self._frames.values():
            frames.clear()

    def act(self, action: np.ndarray) -> Any:
        """Note the agent's action, and return it as the task takes it."""
        if self._spaces.show_actions:
            self._last_action = int(action)
        return self._spaces.action.to_task(action)

    def __call__(self, observation: Any) -> Obs:
        return {
            key: self._image(key, fields[0], observation)
            if fields[0].axes
            else self._vector(key, fields, observation)
            for key, fields in self._spaces.fields.items()
        }

    def stack(self, key: str, frame: np.ndarray) -> np.ndarray:
        """Add a frame and return the stack, oldest first. An episode's first frame fills it."""
        frames, count = self._frames[key], self._spaces.spec.obs[key].frames
        if count == 1:
            return frame
        frames.extend([frame] * (1 if frames else count))
        return np.concatenate(frames)

    def _image(self, key: str, field: Field, observation: Any) -> np.ndarray:
        frame = field.to_image(observation)
        if self._spaces.show_actions:
            shade = 255 * self._last_action // self._spaces.action.size
            frame = np.concatenate([frame, np.full_like(frame[:1], shade)])
        return self.stack(key, frame)

    def _vector(self, key: str, fields: Sequence[Field], observation: Any) -> np.ndarray:
        joined = isinstance(observation, np.ndarray) and fields[0].path
        if joined and observation.shape == self._spaces.spec.obs[key].shape:
            vector = observation.astype(np.float32)
        else:
            parts = [field.to_vector(observation) for field in fields]
            vector = np.concatenate(parts, dtype=np.float32)
        if not np.isfinite(vector).all():
            raise SimulationError("the observation is not finite")
        return vector
