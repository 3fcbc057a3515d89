"""Finding the table in a CSV, TSV, Excel or Parquet file."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from bs4 import UnicodeDammit

from fairnb.data.names import key, listing
from fairnb.data.quantities import decimal_marks

MAX_ROWS, MAX_COLUMNS, MAX_BYTES = 20_000_000, 2_000, 4_000_000_000
_HEAD_ROWS = 50
_TOTALS = {"total", "totals", "total:", "grand total", "sum"}


@dataclass
class Cells:
    """A table whose columns have no kinds yet, its decimal marks, and what was skipped."""

    table: pd.DataFrame
    marks: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def read_cells(source: str | Path | pd.DataFrame, decimal: str | None = None) -> Cells:
    """Read a file, or take a DataFrame, and check its size and its column names."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    cells = Cells(source) if isinstance(source, pd.DataFrame) else _read_file(Path(source))
    _check_size(*cells.table.shape)
    names = [" ".join(str(name).split()) for name in cells.table.columns]
    table = cells.table.set_axis(names, axis=1)
    if "" in names:
        if (table.loc[:, [""]].astype("string").fillna("") != "").any(axis=None):
            cells.notes.append("Left out the cells under an empty heading.")
        table = table.drop(columns="")
    if twice := [name for name, count in Counter(map(key, table.columns)).items() if count > 1]:
        raise ValueError(f"More than one column is named {listing(twice)}. Rename or remove one.")
    if table.empty:
        raise ValueError("The table has no rows under its header.")
    mixed = [
        name for name in table if table[name].dtype == object or table[name].dtype.kind in "mM"
    ]
    table = table.astype(dict.fromkeys(mixed, "string[pyarrow]"))
    table = table if table.index.is_unique else table.reset_index(drop=True)
    return Cells(table, {decimal} if decimal else decimal_marks(table) or cells.marks, cells.notes)


def _check_size(rows: int, columns: int) -> None:
    for count, limit, what in (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"):
        if count > limit:
            raise ValueError(f"The table has {count:,} {what}, and the limit is {limit:,}.")


def _read_file(path: Path) -> Cells:
    path = path.expanduser()
    readers = {".parquet": _parquet, ".pq": _parquet, ".xlsx": _excel, ".xlsm": _excel}
    readers |= dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".gz"], _delimited)
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path} (looking from {Path.cwd()}).")
    if path.suffix.lower() not in readers:
        raise ValueError(f"Save {path.name} as one of these types: {' '.join(readers)}.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_BYTES / 1e9:g} GB.")
    try:
        return readers[path.suffix.lower()](path)
    except (pa.ArrowException, csv.Error, BadZipFile, ParseError, OSError, KeyError) as error:
        raise ValueError(f"{path.name} cannot be read as a {path.suffix} file: {error}") from None


def _parquet(path: Path) -> Cells:
    metadata = pyarrow.parquet.read_metadata(path)
    _check_size(metadata.num_rows, metadata.num_columns)
    table = pd.read_parquet(path)
    return Cells(table.reset_index(drop=not any(table.index.names)))


def _excel(path: Path) -> Cells:
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    name = max(sheets, key=lambda name: sheets[name].size)
    grid = sheets[name].fillna("")
    if grid.empty:
        raise ValueError(f"{path.name} is empty.")
    start = _header_row(grid.head(_HEAD_ROWS).to_numpy().tolist())
    cells = _without_stray_rows(grid.iloc[start + 1 :], list(grid.iloc[start]))
    if sum(sheet.size > 0 for sheet in sheets.values()) > 1:
        cells.notes.append(f"Read the largest sheet, {name!r}.")
    return cells


def _delimited(path: Path) -> Cells:
    with pa.input_stream(path) as stream:  # unpacks .gz
        content = stream.read()
    _check_size(content.count(b"\n") - 1, 0)
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    del content
    if not text or text.isspace():
        raise ValueError(f"{path.name} is empty.")
    if "\0" in text:
        raise ValueError(f"{path.name} holds NUL characters. Save it as CSV UTF-8.")
    lines = io.StringIO(text[:2_000_000], newline="").readlines()
    delimiter = max("\t;|,", key=lambda delimiter: _regular_rows(lines, delimiter))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*[(row, reader.line_num) for row in islice(reader, _HEAD_ROWS)], strict=True)
    start = _header_row(rows)
    header, above = rows[start], ends[start]
    _check_size(0, len(header))
    # Some programs end every row with a delimiter, but not the header, or the other way round.
    body = [row for row in rows[start + 1 :] if len(row) > 1] or [header]
    if all(len(row) == len(header) + 1 and not row[-1].strip() for row in body):
        header = [*header, ""]
    elif all(len(row) == len(header) - 1 for row in body) and not header[-1].strip():
        header = header[:-1]
    content = (text[sum(map(len, lines[:above])) :] + "\n").encode()
    del text
    remarks: list[pyarrow.csv.InvalidRow] = []
    broken: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        filled = [cell for cell in row.text.split(delimiter) if cell.strip()]
        is_remark = row.actual_columns == 1 or row.text.startswith("#")
        if filled:
            (remarks if is_remark and "\n" not in row.text else broken).append(row)
        return "error" if broken else "skip"

    names = [str(position) for position in range(len(header))]
    try:
        grid = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    except pa.ArrowInvalid:
        if not broken:
            raise
        raise ValueError(
            f"In {path.name}, row {broken[0].number:,} under the header has "
            f"{broken[0].actual_columns} cells where the header has {len(header)}. Look for a "
            f"cell left out, a stray quote, or a {delimiter!r} in a cell without quotes around it."
        ) from None
    if content.count(b'"') % 2 and any(grid[name].str.contains("\n").any() for name in grid):
        raise ValueError(f"{path.name} has a quote that is never closed, which swallows rows.")
    cells = _without_stray_rows(grid, header, len(remarks))
    cells.marks = {".", ","} if delimiter == ";" else set()
    return cells


def _regular_rows(lines: list[str], delimiter: str) -> float:
    """Count the first rows that `delimiter` splits into the same number of cells."""
    rows = islice(csv.reader(lines[: 4 * _HEAD_ROWS], delimiter=delimiter), _HEAD_ROWS)
    widths = Counter(len(row) for row in rows if row)
    unsplit = widths.pop(1, 0)  # these count a little for the comma, so that one column is CSV
    return max([*widths.values(), unsplit / 3 if delimiter == "," else 0])


def _header_row(rows: Sequence[list[str]]) -> int:
    """Find the first row that is more than half as full as the fullest: titles are not."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next((i for i, count in enumerate(filled) if 2 * count > max(filled)), 0)


def _without_stray_rows(grid: pd.DataFrame, header: list[str], remarks: int = 0) -> Cells:
    """Name the columns, and leave out empty rows, repeats of the header and a row of totals."""
    empty, repeats = grid, grid
    for column, name in zip(grid, header, strict=True):
        empty = empty[empty[column].str.strip() == ""]
        repeats = repeats[repeats[column].str.strip(" \ufeff") == name.strip()]
    stray = repeats.index.difference(empty.index)
    last = grid.index.difference(empty.index)[-1:]
    if len(header) > 2 and any(key(grid.iat[grid.index.get_loc(i), 0]) in _TOTALS for i in last):
        stray = stray.union(last)
    if len(stray) + len(empty):
        grid = grid.drop(index=stray.union(empty.index))
    cells = Cells(grid.set_axis(header, axis=1).reset_index(drop=True))
    if skipped := remarks + len(stray):
        cells.notes.append(f"Lines skipped as remarks, totals or repeated headers: {skipped:,}.")
    return cells
