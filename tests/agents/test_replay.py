"""Properties of the replay and its samplers, against a plain list of everything ever added."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.agents.common.acceleration import Accelerator
from tdmpc_tui.agents.common.normalizer import RunningMeanStd
from tdmpc_tui.agents.common.replay import ReplayBuffer
from tdmpc_tui.agents.common.samplers import PrioritizedSampler, Starts, UniformSampler
from tdmpc_tui.agents.common.state import state_dict
from tdmpc_tui.agents.core import OBSERVATION, ObsSpec, Spec, Step

CPU, ENVS = torch.device("cpu"), 2
SAMPLERS = [UniformSampler, lambda replay: PrioritizedSampler(replay, 0.6, 0.4)]
# For each row, whether each environment begins an episode in it.
histories = st.lists(st.tuples(*[st.sampled_from([False, False, True])] * ENVS), min_size=25)


def label(row, env):
    return row * ENVS + env


def add(replay, first, pixels=False):
    labels = np.array([label(replay.end, env) for env in range(ENVS)], np.float32)
    obs = np.tile(labels.astype(np.uint8)[:, None, None, None], (1, 9, 1, 1))
    no = np.zeros(ENVS, bool)
    replay.add(
        Step({OBSERVATION: obs if pixels else labels[:, None]}, labels, np.array(first), no, no)
    )


def even_draws(count=48):
    places = (torch.arange(count, dtype=torch.float64) + 0.5) / count
    return torch.cartesian_prod(places, places).T


@pytest.mark.parametrize("make_sampler", SAMPLERS)
@given(history=histories, capacity=st.integers(2, 14), horizon=st.integers(1, 5))
def test_slices_are_consecutive_and_reach_every_transition(
    make_sampler, history, capacity, horizon
):
    replay = ReplayBuffer(Spec({OBSERVATION: ObsSpec((1,))}, 1), ENVS, capacity, {}, CPU)
    sampler, firsts = make_sampler(replay), np.array([(True, True), *history[:40]])
    for first in firsts:
        add(replay, first)
        sampler.added()
        if replay.end < 2:
            continue
        starts = sampler.sample(even_draws(16))
        obs, fields, valid = replay.slices(starts.row, starts.env, horizon)
        obs = obs[OBSERVATION]
        rows, env = (starts.row + torch.arange(1, horizon + 1)[:, None]).numpy(), starts.env.numpy()
        continues = (rows < replay.end) & ~firsts[np.minimum(rows, replay.end - 1), env]
        assert np.array_equal(valid, continues.cumprod(0))
        for column in (obs[1:, :, 0], fields["reward"]):
            assert np.array_equal(column * valid, label(rows, env) * valid.numpy())
        held = range(label(replay.start, 0), label(replay.end - 1, 0))
        assert set(obs[0, :, 0].tolist()) == set(held)
    assert replay.end > 3 * replay.rows


@given(history=histories, capacity=st.integers(2, 14))
def test_a_stack_is_rebuilt_from_frames_kept_once(history, capacity):
    replay = ReplayBuffer(
        Spec({OBSERVATION: ObsSpec((9, 1, 1), "image", 3)}, 1), ENVS, capacity, {}, CPU
    )
    stacks = {}
    for row, first in enumerate([(True, True), *history[:40]]):
        add(replay, first, pixels=True)
        for env in range(ENVS):
            older = [label(row, env)] * 2 if first[env] else stacks[row - 1, env][1:]
            stacks[row, env] = [*older, label(row, env)]
    starts = UniformSampler(replay).sample(even_draws(8))
    obs = replay.slices(starts.row, starts.env, 1).obs[OBSERVATION]
    for index, (row, env) in enumerate(zip(starts.row.tolist(), starts.env.tolist(), strict=True)):
        assert obs[:, index, ::3, 0, 0].tolist() == [stacks[row, env], stacks[row + 1, env]]
    assert replay.export_rows(0, 1)["obs.observation"].nbytes == ENVS * 3


@given(rows=st.integers(2, 40), cut=st.integers(1, 7))
def test_exported_rows_rebuild_the_replay(rows, cut):
    original, copy = (
        ReplayBuffer(Spec({OBSERVATION: ObsSpec((1,))}, 1), ENVS, 14, {}, CPU) for _ in range(2)
    )
    for row in range(rows):
        add(original, (row % 5 == 0, row == 0))
    for start in range(original.start, original.end, cut):
        copy.import_rows(start, original.export_rows(start, min(start + cut, original.end)))
    for replay in (original, copy):
        add(replay, (False, False))
    assert copy.span.tolist() == original.span.tolist()
    torch.testing.assert_close(*(r.export_rows(r.start, r.end) for r in (original, copy)))


def test_priorities_set_the_chances_and_weights_undo_them():
    replay = ReplayBuffer(Spec({OBSERVATION: ObsSpec((1,))}, 1), ENVS, 100, {}, CPU)
    sampler = PrioritizedSampler(replay, exponent=0.5, importance_exponent=1.0)
    for row in range(3):
        add(replay, (row == 0,) * ENVS)
        sampler.added()
    every = Starts(torch.tensor([0, 0, 1, 1]), torch.tensor([0, 1, 0, 1]), None)
    sampler.report(every, torch.tensor([1.0, 4.0, 9.0, 16.0]))
    starts = sampler.sample(even_draws(50))
    labels = label(starts.row, starts.env)
    assert (labels.bincount() / len(labels)).tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4])
    torch.testing.assert_close(starts.weight, 1 / (labels + 1))


@given(st.lists(st.lists(st.floats(-99, 99, width=32), min_size=1), min_size=1))
def test_running_statistics_equal_those_of_all_the_data(batches):
    normalizer = RunningMeanStd(1, Accelerator())
    for batch in map(torch.tensor, batches):
        normalizer.add(batch[:, None])
    data, state = np.concatenate(batches), state_dict(normalizer)
    measured = [float(state["mean"]), float(state["variance"])]
    assert measured == pytest.approx([data.mean(), data.var()], abs=1e-4, rel=1e-5)


def test_a_large_buffer_takes_only_what_its_budget_can_fill_with_images_as_bytes():
    spec = Spec({"camera": ObsSpec((3, 84, 84), "image"), "joints": ObsSpec((4,))}, 1)
    replay = ReplayBuffer(spec, 4, 10**6, {}, CPU, budget=240)
    assert 2 * 240 / 4 < replay.rows < 130  # each step might end an episode
    assert replay.export_rows(0, 1)["obs.camera"].nbytes == 4 * 3 * 84 * 84


def test_recency_draws_the_newest_rows_three_times_as_often_as_the_oldest():
    replay = ReplayBuffer(Spec({OBSERVATION: ObsSpec((1,))}, 1), ENVS, 1000, {}, CPU)
    for row in range(101):
        add(replay, (row == 0,) * ENVS)
    draws = torch.linspace(0, 1, 50_001, dtype=torch.float64)[:-1].expand(2, -1)
    counts = UniformSampler(replay, 0.5).sample(draws).row.bincount()
    assert len(counts) == 100
    assert (counts[-1] / counts[0]).item() == pytest.approx(3, rel=0.03)
