"""Each domain's goals as joint positions, and how far a body is from one.

The walker's and the quadruped's are RoboYoga's (Mendonca et al., 2021).
"""

import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

Pose = Sequence[float]


class Domain(NamedTuple):
    task: str  # of the Control Suite, whose body and resets it borrows
    goals: Mapping[str, Pose]
    distance: Callable[[np.ndarray, str], float]  # from a qpos to the goal of that name
    tolerance: float


# height, x, torso, then the hip, knee and ankle of the right leg and of the left
WALKER = {
    "lie-back": (-1.2, 0, -1.57, 0, 0, 0, 0, 0, 0),
    "lie-front": (-1.2, 0, 1.57, 0, 0, 0, 0, 0, 0),
    "legs-up": (-1.24, 0, -1.57, 1.57, 0, 0, 1.57, 0, 0),
    "kneel": (-0.5, 0, 0, 0, -1.57, -0.8, 1.57, -1.57, 0),
    "side-angle": (-0.3, 0, 0.9, 0, 0, -0.7, 1.87, -1.07, 0),
    "stand-up": (-0.15, 0, 0.34, 0.74, -1.34, 0, 1.1, -0.66, -0.1),
    "lean-back": (-0.27, 0, -0.45, 0.22, -1.5, 0.86, 0.6, -0.8, -0.4),
    "boat": (-1.04, 0, -0.8, 1.6, 0, 0, 1.6, 0, 0),
    "bridge": (-1.1, 0, -2.2, -0.3, -1.5, 0, -0.3, -0.8, -0.4),
    "one-foot": (-0.2, 0, 0, 0.7, -1.34, 0.5, 1.5, -0.6, 0.1),
    "head-stand": (-1, 0, -3, 0.6, -1, -0.3, 0.9, -0.5, 0.3),
    "arabesque": (-0.34, 0, 1.57, 1.57, 0, 0, 0, 0, 0),
}


def walker_distance(qpos: np.ndarray, name: str) -> float:
    """Return the largest error of height, torso, hips and knees, with the legs in either role."""
    goal = np.array(WALKER[name])
    gaps = np.abs(qpos - [goal, goal[[0, 1, 2, 6, 7, 8, 3, 4, 5]]])
    gaps[:, 2] = _wrapped(gaps[:, 2])
    return float(gaps[:, [0, 2, 3, 4, 6, 7]].max(1).min())


# pitch, knee and ankle
_LEGS = {"O": (0.5, -1, 0.5), "D": (1, -0.75, -0.3), "W": (-0.2, -0.8, 1), "U": (-0.35, -0.2, 0.6)}
_UPRIGHT, _TURNED_OVER = (0.7068, 0, 0, 0.7074), (0.0003, 0.9211, 0.3894, 0.0007)


def _quadruped(height: float, quaternion: Pose, legs: str, yaw: float = 0) -> Pose:
    joints = [(yaw * (-1) ** (index + 1), *_LEGS[leg]) for index, leg in enumerate(legs)]
    return (0, 0, height, *quaternion, *itertools.chain(*joints))


QUADRUPED = {
    "lie-legs-together": _quadruped(0.2, (0, 1, 0, 0.0008), "WWWW", 0.7),
    "lie-rotated": _quadruped(0.2, _TURNED_OVER, "WWWW"),
    "lie-two-legs-up": _quadruped(0.2, _TURNED_OVER, "DWDW"),
    "lie-on-side": _quadruped(0.3, (0, 0, -0.7068, 0.7074), "OOOO", 0.7),
    "lie-on-other-side": _quadruped(0.3, (0, 0, 0.7068, 0.7074), "OOOO", 0.7),
    "stand": _quadruped(0.2, _UPRIGHT, "UUUU"),
    "stand-rotated": _quadruped(0.2, (0.3894, 0, 0, 0.9211), "UUUU"),
    "stand-one-leg-up": _quadruped(0.7, _UPRIGHT, "DWDD"),
    "attack": _quadruped(0.7, (0.6927, 0.1404, -0.1405, 0.6933), "OOOO"),
    "balance-front": _quadruped(0.7, (0.5, -0.4996, 0.5, 0.5004), "UUUU"),
    "balance-back": _quadruped(0.7, (0.5, 0.4996, -0.5, 0.5004), "UUUU"),
    "balance-diagonal": _quadruped(0.7, _UPRIGHT, "DWDW"),
}
# The others are scored on the legs' yaws alone.
_SCORED_ON_EVERY_JOINT = ("lie-on-side", "lie-on-other-side", "balance-front", "balance-back")


def torso_angles(qpos: np.ndarray) -> np.ndarray:
    """The benchmark reads MuJoCo's (w, x, y, z) as (x, y, z, w), in its goals and scores alike."""
    with warnings.catch_warnings(action="ignore"):  # gimbal lock, which some goals are in
        return Rotation.from_quat(qpos[3:7]).as_euler("XYZ")


def quadruped_distance(qpos: np.ndarray, name: str) -> float:
    """Return the largest error of height, torso and joints, at the best of four quarter turns."""
    goal = np.array(QUADRUPED[name])
    angles = torso_angles(qpos) - torso_angles(goal)
    legs, wanted = qpos[7:].reshape(4, 4), goal[7:].reshape(4, 4)
    scored = 4 if name in _SCORED_ON_EVERY_JOINT else 1
    return min(
        max(
            abs(qpos[2] - goal[2]),
            _wrapped(angles + np.array([1.57 * turns, 0, 0])).max(),
            np.abs(np.roll(legs, -turns, 0) - wanted)[:, :scored].max(),
        )
        for turns in range(4)
    )


_ACROSS = (-0.21, -0.07, 0.07, 0.21)  # the arena reaches 0.29
# Named as on a chess board.
POINT_MASS = {
    f"{column}{row}": (x, y)
    for column, x in zip("abcd", _ACROSS, strict=True)
    for row, y in enumerate(_ACROSS, start=1)
}


def point_mass_distance(qpos: np.ndarray, name: str) -> float:
    return float(np.linalg.norm(qpos - POINT_MASS[name]))


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return np.abs((angles + np.pi) % (2 * np.pi) - np.pi)


DOMAINS = {
    "walker": Domain("walker-walk", WALKER, walker_distance, 0.7),
    "quadruped": Domain("quadruped-run", QUADRUPED, quadruped_distance, 0.7),
    "point-mass": Domain("point-mass-easy", POINT_MASS, point_mass_distance, 0.06),
}
