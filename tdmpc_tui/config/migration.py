"""Bringing the config of an older run folder up to the present format."""

from .tables import Table

FORMAT_VERSION = 2


def migrate(table: Table) -> Table:
    """Return a table of the present format that means what `table` did."""
    if table.get("format_version") == 1:
        table = table | {"format_version": 2}
    return table
