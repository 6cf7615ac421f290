"""Short pieces of text for the screen. Nothing here is ever read as markup."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from ..formatting import printable
from .theme import FAINT, MUTED

_LEVELS = "▁▂▃▄▅▆"  # any taller, and the rows of a table run together


def plain(text: object, style: str = "") -> Text:
    """Return untrusted text on one line, with its control codes escaped."""
    return Text(printable(str(text)).replace("\n", " "), style)


def format_number(value: float | None, digits: int = 3) -> str:
    """`0.0123`, `833`, `12.5k` or `1e-7`."""
    if value is None:
        return "-"
    value, digits = float(f"{value:.{digits}g}"), max(3, digits)  # or 220 would show as 2.2e2
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if size <= abs(value) < size * 1000:
            return f"{value / size:.{digits}g}{unit}"
    text = f"{value:z.{digits}g}"
    if 0 < abs(value) < 1e-3:
        text = f"{value:.{digits - 1}e}"
    return re.sub(r"\.?0*e\+?(-?)0*", r"e\1", text)


def format_value(value: float, percent: bool) -> str:
    return f"{value:.0%}" if percent else format_number(value)


def shortened(text: str, width: int) -> str:
    """Cut the middle out of text that is too long, since names tend to differ at their ends."""
    text = plain(text).plain
    if cell_len(text) <= width:
        return text
    tail = "…" + text[-(width // 2) :] if width >= 8 else "…"
    tail = tail if cell_len(tail) < width else ""
    return set_cell_size(text, max(0, width - cell_len(tail))) + tail


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def short_path(path: Path) -> str:
    """A path from the working folder if it lies under it."""
    here = Path.cwd()
    return str(path.relative_to(here)) if here in path.parents else str(path)


def sparkline(values: Sequence[float], limits: tuple[float, float] | None = None) -> str:
    if not values:
        return ""
    low, high = limits or (min(values), max(values))
    shares = ((value - low) / (high - low or 1) for value in values)
    return "".join(_LEVELS[round(_clamped(share) * (len(_LEVELS) - 1))] for share in shares)


def bar(share: float, width: int, colour: str) -> Text:
    filled = int(_clamped(share) * width)
    return Text.assemble(("━" * filled, colour), ("─" * (width - filled), FAINT))


def hint(key: str, meaning: str) -> Text:
    return Text.assemble((key, "bold"), (f" {meaning}", MUTED))


def left_and_right(left: Text, right: Text, width: int) -> Text:
    """Put one text at each end of a line. If they do not fit, the left one is cut."""
    left = left.copy()
    left.truncate(max(1, width - right.cell_len - 2), overflow="ellipsis", pad=True)
    return Text.assemble(left, "  ", right)


def _clamped(share: float) -> float:
    return min(1.0, max(0.0, share)) if math.isfinite(share) else 0.0
