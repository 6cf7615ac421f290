"""Charts, as the text that they are drawn in."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdmpc_tui.tui.plots.axes import x_axis, y_axis
from tdmpc_tui.tui.plots.chart import Chart, Line, PlotOptions
from tdmpc_tui.tui.plots.drawing import Drawing
from tdmpc_tui.tui.text import format_number
from tdmpc_tui.tui.theme import BLUE, ORANGE

X = np.arange(101.0)


def drawn(*lines, size=(60, 14), **chart):
    return Drawing(Chart("title", lines, **chart), PlotOptions(), *size).strips


def is_braille(char):
    return "\u2800" < char <= "\u28ff"


@settings(max_examples=300)
@given(
    values=st.lists(st.floats(), max_size=30),
    size=st.tuples(st.integers(1, 90), st.integers(1, 25)),
    options=st.builds(
        PlotOptions,
        st.sampled_from(["off", "heavy"]),
        st.booleans(),
        st.booleans(),
        st.sampled_from([(0.0, 1.0), (0.5, 0.75), (0.9999, 1.0)]),
        st.none() | st.floats(0, 40),
    ),
)
def test_any_data_fills_any_size_exactly(values, size, options):
    y = np.array(values, float)
    lines = [
        Line("日本語 y", X[: len(y)], y, (y - 1, y + 1)),
        Line("far", X * 1e9, X, reference=True),
    ]
    strips = Drawing(Chart("title", lines), options, *size).strips
    assert [strip.cell_length for strip in strips] == [size[0]] * size[1]


@given(low=st.floats(-1e4, 1e4), span=st.floats(0.1, 1e7), cells=st.integers(5, 120))
def test_ticks_are_evenly_spaced_and_the_data_fits(low, span, cells):
    for axis, start, end in [
        (y_axis(low, low + span, cells, False), low, low + span),
        (x_axis(0, span + 100, cells + 20, False), 0, span + 100),
        (x_axis(0, span + 100, cells + 20, True), 0, span + 100),
    ]:
        assert len(set(np.diff(list(axis.ticks)))) == 1
        assert len(set(axis.ticks.values())) == len(axis.ticks)
        assert axis.place(start) > -0.5 and axis.cells / 3 < axis.place(end) < axis.cells - 0.5


def test_a_line_lies_level_with_the_tick_of_its_value():
    rows = [strip.text for strip in drawn(Line("y", X, X * 0 + 0.5), size=(60, 11), limits=(0, 1))]
    assert [row[1:5].strip() for row in rows if any(map(is_braille, row))] == ["0.5"]


def test_lines_that_coincide_both_show():
    pieces = [piece for strip in drawn(Line("a", X, X), Line("b", X, X))[1:] for piece in strip]
    colours = {x.style.color.name for x in pieces if any(map(is_braille, x.text))}
    assert colours == {BLUE, ORANGE}
    assert {"●", "■"} <= set("".join(piece.text for piece in pieces))


def test_a_thin_band_has_no_gaps_and_no_blocks():
    rows = [strip.text[6:-1] for strip in drawn(Line("y", X, X, (X - 3, X + 3)))[1:-1]]
    marked = [any(is_braille(char) for char in column) for column in zip(*rows, strict=True)]
    assert all(marked[: len(marked) - marked[::-1].index(True)])
    assert all(is_braille(char) or char in " ·●" for char in "".join(rows))


@pytest.mark.parametrize("width", range(18, 40, 3))
def test_a_legend_cuts_its_label_and_never_its_value(width):
    strips = drawn(Line("a rather long label", X, X * 0 - 3.31e-5), size=(width, 12))
    assert any("-3.31e-5" in strip.text for strip in strips[:2])


def test_numbers_are_short_and_have_units():
    values = (0.0123, 833, 12_500, 1e-7, 0.000331, -1e20, 0.0, -0.0)
    assert " ".join(map(format_number, values)) == "0.0123 833 12.5k 1e-7 3.31e-4 -1e20 0 0"
    assert (format_number(224, 2), format_number(224_000, 1)) == ("220", "200k")
