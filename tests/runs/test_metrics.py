"""Reading `metrics.jsonl` as it grows, is cut back, or is damaged."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdmpc_tui.runs.metrics import MetricsReader, read_metrics, sample_metric

TAGS = ("train/return", "eval/return", "loss/é")
metrics = st.dictionaries(st.sampled_from(TAGS), st.floats(allow_nan=False), min_size=1)
logs = st.lists(metrics, max_size=30)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("metrics") / "metrics.jsonl"


def numbered(log, first=0, clock=0.0):
    return [
        {"env_step": step, "seconds": clock + step / 2, **row}
        for step, row in enumerate(log, first)
    ]


def encoded(rows):
    return b"".join(json.dumps(row).encode() + b"\n" for row in rows)


def expected(rows):
    return {
        tag: [(row["env_step"], row["seconds"], row[tag]) for row in rows if tag in row]
        for tag in TAGS
        if any(tag in row for row in rows)
    }


def points(curves):
    return {
        tag: list(zip(curve.steps, curve.seconds, curve.values, strict=True))
        for tag, curve in curves.items()
    }


def drain(reader, max_bytes=1 << 20):
    while reader.poll(max_bytes):
        pass
    return points(reader.curves)


@given(logs, st.lists(st.integers(0, 3000)), st.integers(1, 500))
def test_a_growing_file_yields_exactly_its_whole_lines(path, log, cuts, max_bytes):
    rows = numbered(log)
    content, reader = encoded(rows), MetricsReader(path)
    for cut in [*sorted(cuts), len(content)]:
        path.write_bytes(content[:cut])
        assert drain(reader, max_bytes) == expected(rows[: content[:cut].count(b"\n")])


@given(logs, st.integers(0, 30), logs)
def test_a_resume_replaces_what_it_cut_even_if_it_has_written_past_it(path, log, kept, more):
    before, reader = numbered(log), MetricsReader(path)
    path.write_bytes(encoded(before))
    drain(reader)
    after = before[:kept] + numbered(more, len(before[:kept]), clock=1000.25)
    path.write_bytes(encoded(after))
    assert drain(reader) == expected(after)


damage = st.binary(max_size=40) | st.sampled_from(
    [b"[1]", b'{"env_step": "a", "x": 1}', b'{"env_step": NaN, "x": 1}', b"[" * 100_000]
)


@given(logs, damage, st.integers(0, 30))
def test_a_damaged_line_costs_no_other(path, log, junk, place):
    rows = numbered(log)
    path.write_bytes(encoded(rows[:place]) + junk + b"\n" + encoded(rows[place:]))
    assert points(read_metrics(path)) == expected(rows)


def test_only_numbers_are_metrics(path):
    path.write_text('{"env_step": 1, "a": "x", "b": true, "c": null, "d": NaN, "e": 2}\n')
    curves = read_metrics(path)
    assert set(curves) == {"d", "e"}
    assert math.isnan(curves["d"].values[0]) and math.isnan(curves["e"].seconds[0])


def test_old_bytes_are_not_read_again(path):
    rows = numbered([{"train/return": 1.0}] * 50)
    path.write_bytes(encoded(rows[:49]))
    reader = MetricsReader(path)
    drain(reader)
    path.write_bytes(encoded(rows).replace(b"1.0}", b"7.0}", 1))
    assert drain(reader) == expected(rows)
    revision = reader.revision
    assert not reader.poll() and reader.revision == revision


def test_a_missing_file_is_an_empty_one(tmp_path):
    reader = MetricsReader(tmp_path / "none")
    assert not reader.poll() and reader.curves == {} and reader.share_read == 1
    assert sample_metric(tmp_path / "none", "a", 5) == []


@given(st.integers(1, 1500), st.integers(4, 100), st.integers(1, 20_000))
def test_a_bounded_curve_keeps_its_shape_and_its_newest_point(path, count, limit, max_bytes):
    path.write_bytes(encoded(numbered([{"train/return": 3 * step} for step in range(count)])))
    kept = drain(MetricsReader(path, limit), max_bytes)["train/return"]
    steps = [step for step, _, _ in kept]
    assert len(kept) == count if count <= limit else limit // 4 <= len(kept) <= limit
    assert steps == sorted(set(steps)) and steps[-1] == count - 1
    assert kept == [(step, pytest.approx(step / 2), pytest.approx(3 * step)) for step in steps]


def test_a_bounded_curve_spreads_its_points_over_the_whole_run(path):
    log = [{"train/return": math.nan if step % 2 else 1.0} for step in range(20_000)]
    path.write_bytes(encoded(numbered(log)))
    kept = drain(MetricsReader(path, 400), 1000)["train/return"]
    first_half = [value for step, _, value in kept if step < 10_000]
    assert len(first_half) >= 50 and set(first_half) == {1.0}


@given(st.integers(1, 3000), st.integers(1, 20))
def test_a_sample_follows_the_curve(path, count, places):
    log = [{"train/return": step, "train/return_std": -5} for step in range(count)]
    path.write_bytes(encoded(numbered(log)) + b'{"env_step": 1, "train/return": -1')
    outline = sample_metric(path, "train/return", places)
    assert outline == sorted(set(outline))
    assert min(places, count) * 0.8 <= len(outline) <= places
    assert outline[0] >= 0 and outline[-1] >= count - 3
