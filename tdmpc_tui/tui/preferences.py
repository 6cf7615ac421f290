"""The user's choices that outlast the app, kept under their config folder."""

import os
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from ..errors import RunError
from ..runs.files import replace


class Preferences(BaseModel):
    model_config = ConfigDict(defer_build=True)

    # By agent, then by a default panel's title: what is shown in its place.
    panels: dict[str, dict[str, str]] = {}
    cluster: dict[str, str] = {}  # the forms' fields for Slurm, as last used

    @classmethod
    def load(cls) -> "Preferences":
        try:
            return cls.model_validate_json(_path().read_bytes())
        except (OSError, ValueError):
            return cls()

    def save(self, field: str) -> None:
        """Write one field, and leave the others as another open app may have set them."""
        merged = self.load().model_copy(update={field: getattr(self, field)})
        try:
            _path().parent.mkdir(parents=True, exist_ok=True)
            replace(_path(), merged.model_dump_json(indent=2).encode(), sync=False)
        except OSError as error:
            raise RunError(f"Cannot write {_path()}: {error.strerror}.") from None


def _path() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(folder, "tdmpc-tui", "preferences.json")
