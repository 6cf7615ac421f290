import pytest

from tdmpc_tui.tui import poller
from tdmpc_tui.tui.runs import watcher


@pytest.fixture(autouse=True)
def _own_preferences(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "preferences"))


@pytest.fixture(autouse=True)
def _frequent_scans(monkeypatch):
    """Tests would otherwise wait seconds for the app to notice each change."""
    monkeypatch.setattr(poller, "_SCAN_SECONDS", 0.25)
    monkeypatch.setattr(watcher, "_SECONDS_BETWEEN_SEARCHES", 0.25)
