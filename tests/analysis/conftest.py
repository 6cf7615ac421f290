import pytest

from tdmpc_tui.analysis.report import Report


@pytest.fixture
def figures():
    """Only the tests that ask for this draw a report's figures, which takes most of its time."""


@pytest.fixture(autouse=True)
def _without_figures(request, monkeypatch):
    if "figures" not in request.fixturenames:
        monkeypatch.setattr(Report, "_plot", lambda *_: None)
