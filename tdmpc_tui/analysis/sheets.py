"""CSV as spreadsheets save and open it: separators, title rows, numbers, and text as text."""

import csv
import io
import itertools
import logging
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formatting import printable

log = logging.getLogger(__name__)

_SEPARATORS = ",;\t"
_LINES_ABOVE_HEADER = 50
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}\s'\u2019]\d{{3}})+(\{mark}\d*)?")
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: re.compile(rf"[+-]?(\d+\{mark}?\d*|\{mark}\d+)([eE][+-]?\d+)?") for mark in ".,"}

Cell = str | int | float | None
RowTest = Callable[[Mapping[str, str]], bool]


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    header: list[str]
    headings: dict[str, str]  # the one that each column was found under
    lines: list[int]  # each row's place in the file
    columns: dict[str, list[str]]

    def only(self, rows: Sequence[bool]) -> "Sheet":
        columns = {name: [*itertools.compress(cells, rows)] for name, cells in self.columns.items()}
        return replace(self, lines=[*itertools.compress(self.lines, rows)], columns=columns)

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    def texts(self, column: str) -> list[str]:
        """Without the apostrophe that `write_sheet` guards text with. Empty if it is absent."""
        cells = self.columns.get(column, [""] * len(self.lines))
        return [cell[1:] if cell[:1] == "'" and _needs_guard(cell[1:]) else cell for cell in cells]

    def numbers(self, column: str, whole: bool = False) -> list[float]:
        """NaN for an empty cell. The column as a whole decides what its decimal mark is."""
        cells = self.texts(column)
        point, comma = ([_number(cell, mark) for cell in cells] for mark in ".,")
        readings = [reading for reading in (point, comma) if None not in reading]
        if not readings:
            row = max(point.index(None), comma.index(None))
            if point[row] is None and comma[row] is None:
                raise self.error(row, f"the {column} {cells[row]!r:.60} is not a number.")
            raise self.error(row, f"{cells[row]!r} has another decimal mark than the rows above.")
        first, last = ([value or 0.0 for value in readings[index]] for index in (0, -1))
        unclear = [row for row, value in enumerate(first) if abs(value - last[row]) > 0]
        if not unclear:
            return first
        row = unclear[0]
        if whole:  # 20.000 steps are not twenty
            return first if abs(first[row]) > abs(last[row]) else last
        if self.separator == "," and "," not in cells[row]:
            return first
        raise self.error(
            row,
            f"the {column} {cells[row]!r} could be {first[row]:g} or {last[row]:g}. "
            "Save the file with commas between cells, decimal points and no thousands separators.",
        )


def read_sheet(
    path: Path,
    headings: Mapping[str, Sequence[str]],
    needed: Sequence[str],
    is_summary: RowTest = lambda cells: False,
) -> Sheet:
    """Read the columns that have one of their `headings`, below the first row with all `needed`.

    A row is left out if `is_summary` holds of its cells by column, with its "first" among them.
    """
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        for start, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
            for separator in _SEPARATORS:
                header = [heading(cell) for cell in next(_rows([line], separator), [])]
                if all(set(map(heading, headings[column])) & set(header) for column in needed):
                    return _read_below(path, lines, start, separator, headings, is_summary)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}.") from None
    wanted = " and ".join(f"a {x} column ({', '.join(headings[x])})" for x in needed)
    raise InputError(f"{path} has no header row with {wanted}.")


def _read_below(
    path: Path,
    lines: list[str],
    start: int,
    separator: str,
    headings: Mapping[str, Sequence[str]],
    is_summary: RowTest,
) -> Sheet:
    rows = _rows(lines[start:], separator)
    header = [heading(cell) for cell in next(rows)]
    places = {}
    for column, names in headings.items():
        if name := next((name for name in map(heading, names) if name in header), None):
            if header.count(name) > 1:
                raise InputError(f"{path} has more than one column named '{name}'.")
            places[column] = header.index(name)
    found = {column: header[place] for column, place in places.items()}
    sheet = Sheet(path, separator, header, found, [], {column: [] for column in places})
    summaries = []
    for row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells) or [heading(cell) for cell in cells] == header:
            continue
        by_column = {column: cells[place] for column, place in places.items() if place < len(cells)}
        if is_summary(by_column | {"first": "" if 0 in places.values() else cells[0]}):
            summaries.append(str(start + rows.line_num))
            continue
        sheet.lines.append(start + rows.line_num)
        if any(cells[len(header) :]) or len(cells) <= max(places.values()):
            raise sheet.error(-1, f"it has {len(cells)} cells, but the header has {len(header)}.")
        for column, place in places.items():
            sheet.columns[column].append(cells[place])
    if summaries:
        log.warning(
            "Left out: the totals or averages in %s, line %.80s.", path, ", ".join(summaries)
        )
    return sheet


def _rows(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")


def heading(cell: str) -> str:
    """Return a label without its case and punctuation."""
    return re.sub(r"[\W_]+", " ", cell.lower()).strip()


def _number(cell: str, mark: str) -> float | None:
    """None if the cell is no number where `mark` is the decimal mark."""
    cell = cell.replace("\u2212", "-")
    if cell.lower() in _MISSING:
        return math.nan
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[^\d{mark}+-]", "", cell)
    if _PLAIN[mark].fullmatch(cell) and math.isfinite(value := float(cell.replace(",", "."))):
        return value
    return None


def _needs_guard(text: str) -> bool:
    """A spreadsheet would run it as a formula, or turn it into a number or a date."""
    return bool(text) and not text[0].isalpha()


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    def guarded(cell: Cell) -> str:
        if not isinstance(cell, str):
            return "" if cell is None or math.isnan(cell) else str(cell)
        cell = printable(cell).replace("\n", " ")
        if _needs_guard(cell):
            cell = f"'{cell}"
        # `csv` would leave `a;=1+1` bare, and where semicolons separate cells that is a formula.
        return cell if re.fullmatch(r"[\w ./-]*", cell) else '"' + cell.replace('"', '""') + '"'

    text = "".join(",".join(map(guarded, row)) + "\n" for row in [header, *rows])
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    path.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig")
