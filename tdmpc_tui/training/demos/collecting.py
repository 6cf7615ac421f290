"""A checkpoint's episodes as a Minari data set, with a row for each env step of the task."""

import copy
import logging
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import minari
import numpy as np
from gymnasium.spaces import Box, Dict, Tuple
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from ...agents.common.noise import derive_seed
from ...envs import Env
from ...envs.vector import Episode
from ...errors import InputError, RunError
from ...runs.files import write_error
from ..evaluation import Evaluation, Evaluator
from ..factory import Stream

log = logging.getLogger(__name__)


def collect_episodes(evaluator: Evaluator, folder: Path, episodes: int, seed: int) -> Evaluation:
    """`folder` appears only once the data set is whole."""
    config = evaluator.config
    if evaluator.spaces.spec.two_players or config.agent.REACHES_GOALS:
        raise InputError(
            f"Cannot collect from {config.task}: a data set holds one player's episodes, with "
            "rewards and no goal."
        )
    played: list[Episode] = []
    seed = derive_seed(seed, Stream.DEMOS)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".collecting-") as scratch:
            (draft := Path(scratch, "set")).mkdir()
            storage = _new_storage(evaluator, draft, _dataset_id(folder.name), seed)
            storage.update_episodes(_record(evaluator, storage, episodes, seed, played))
            if not storage.total_episodes:
                raise RunError("The simulation became unstable in every episode.")
            draft.replace(folder)
    except OSError as error:
        raise write_error(f"Cannot write {folder}", error) from None
    return Evaluation.of(evaluator.actor.env_step, [x for x in played if not x.failed])


def _new_storage(evaluator: Evaluator, folder: Path, name: str, seed: int) -> MinariStorage:
    config, spaces = evaluator.config, _gymnasium_spaces(evaluator.env, seed)
    try:
        storage = MinariStorage.new(folder / "data", *spaces, jpeg_encoding=False)
    except NotImplementedError as error:
        raise InputError(f"Minari cannot hold the spaces of {config.task}: {error}.") from None
    storage.update_metadata(
        {
            "dataset_id": name,
            "minari_version": minari.__version__,
            "algorithm_name": config.agent.name,
            "description": f"{config.task}, after {evaluator.actor.env_step} env steps of training",
        }
    )
    return storage


def _record(
    evaluator: Evaluator, storage: MinariStorage, episodes: int, seed: int, played: list[Episode]
) -> Iterator[EpisodeBuffer]:
    """Yield each episode as it ends, so that only one is ever in memory."""
    env, seen = evaluator.env, 0
    observations: list[Any] = []
    masks: list[Any] = []
    steps: list[Any] = []

    def look() -> None:
        observations.append(copy.deepcopy(env.task_observation()))
        masks.append(env.task_mask())

    def note_step() -> None:
        steps.append(env.latest)
        look()

    def ended() -> Iterator[EpisodeBuffer]:
        for episode in played[seen:]:
            if episode.failed:
                log.warning("Left out an episode in which the simulation became unstable.")
            else:
                yield _episode(storage, observations, masks, steps)

    env.on_step = note_step
    try:
        for _ in evaluator.play(episodes, seed, 1, played):
            yield from ended()
            seen = len(played)
            if env.elapsed == 0:
                observations, masks, steps = [], [], []
                look()
        yield from ended()
    finally:
        env.on_step = None


def _episode(
    storage: MinariStorage, observations: list[Any], masks: list[Any], steps: list[Any]
) -> EpisodeBuffer:
    actions, rewards, terminations = map(list, zip(*steps, strict=True))
    masked = all(mask is not None for mask in masks)
    return EpisodeBuffer(
        observations=_stacked(storage.observation_space, observations),
        actions=_stacked(storage.action_space, actions),
        rewards=rewards,
        terminations=terminations,
        truncations=[False] * (len(steps) - 1) + [not terminations[-1]],
        infos={"action_mask": np.array(masks)} if masked else {},
    )


def _stacked(space: gymnasium.Space, values: list[Any]) -> Any:
    if isinstance(space, Dict):
        return {key: _stacked(part, [x[key] for x in values]) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(_stacked(part, [x[i] for x in values]) for i, part in enumerate(space))
    if space.shape is None:  # text
        return values
    return np.array(values, space.dtype).reshape(len(values), *space.shape)


def _gymnasium_spaces(env: Env, seed: int) -> tuple[gymnasium.Space, gymnasium.Space]:
    """Return the task's observation and action spaces. Only a Gymnasium task declares them."""
    own, action = getattr(env, "gymnasium_env", None), env.spaces.action
    if own is not None and env.config.observation == "state":
        return own.observation_space, own.action_space
    env.reset(seed)
    observation_space = _space_of(env.task_observation())
    if own is not None:
        return observation_space, own.action_space
    low, high = (np.reshape(bound, action.shape) for bound in (action.low, action.high))
    return observation_space, Box(low, high, dtype=np.dtype(action.dtype).type)


def _space_of(value: Any) -> gymnasium.Space:
    if isinstance(value, Mapping):
        return Dict([(key, _space_of(part)) for key, part in value.items()])
    array = np.asarray(value)
    if array.dtype == np.uint8:
        return Box(0, 255, array.shape, np.uint8)
    return Box(-np.inf, np.inf, array.shape, np.float64)


def _dataset_id(name: str) -> str:
    name = re.sub(r"[^\w-]", "_", name)
    return name if re.fullmatch(r".+-v\d+", name) else f"{name}-v0"
