"""Bringing the config of an older run folder up to the present format."""

from .tables import Table, merge
from .tasks import ATARI_PREFIX, GYM_PREFIX

FORMAT_VERSION = 2


def migrate(table: Table) -> Table:
    """Return a table of the present format that means what `table` did."""
    if table.get("format_version") == 1:
        table = table | {"format_version": 2}
        task = str(table.get("task"))
        if task.startswith(GYM_PREFIX) and not task.startswith(ATARI_PREFIX):
            table = merge({"env": {"rules": 1}}, table)
    return table
