"""From a file to Tables, whole or in pieces."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile, islice, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from widemargin.formats.compression import cut_short
from widemargin.formats.libsvm_data import join, parse_examples
from widemargin.formats.text import Line, read_lines
from widemargin.runtime.arrays import Indices
from widemargin.tables.header import column_names, find_header, refuse_units
from widemargin.tables.layout import Format, Layout
from widemargin.tables.limits import MOST_BYTES, MOST_CELLS
from widemargin.tables.names import quoted
from widemargin.tables.sources import Row, Source, as_text, sheet_rows, text_rows
from widemargin.tables.table import Table
from widemargin.tables.values import MISSING, Texts, without

HEAD_ROWS = 60
"""The rows in which the header is sought."""

PIECE_CELLS, PIECE_ROWS = 500_000, (200, 20_000)
"""A piece's size trades memory against the cost of each call on a column."""

_OF_TEXT = "encoding", "delimiter", "quotes"
UNUSED: dict[Format, tuple[str, ...]] = {
    "csv": ("sheet",),
    "excel": _OF_TEXT,
    "parquet": (*_OF_TEXT, "sheet", "header_line"),
    "libsvm": (*_OF_TEXT, "sheet", "header_line", "decimal", "date_order"),
}
"""The fields of a Layout that each format has no use for."""

LABEL = "label"
"""The name of the target in LIBSVM's format."""


def read_table(source: Source, expected: Sequence[str] = ()) -> Table:
    """All the rows. Names that are `expected` help to find the header."""
    pieces, cells, size = [], 0, 0
    for piece in read_pieces(source, expected):
        piece.written = None  # which would double the memory
        pieces.append(piece)
        cells += len(piece) * len(piece.columns)
        size += sum(column.nbytes for column in piece.columns.values())
        if cells > MOST_CELLS or size > MOST_BYTES:
            raise source.error(
                piece.lines[-1],
                f"the table passes the limit of {MOST_CELLS:,} cells or {MOST_BYTES >> 30} GiB. "
                "Use fewer rows, with --last-line.",
            )
    columns = {
        name: pa.concat_arrays([piece.columns.pop(name) for piece in pieces])
        for name in list(pieces[0].columns)
    }
    lines = np.concatenate([piece.lines for piece in pieces])
    indexed = pieces[0].indexed and join([piece.indexed for piece in pieces])
    return replace(pieces[0], columns=columns, lines=lines, indexed=indexed)


def read_pieces(source: Source, expected: Sequence[str] = ()) -> Iterator[Table]:
    """The rows in order, in at least one piece."""
    empty = True
    try:
        match _checked_format(source):
            case "libsvm":
                pieces = _from_libsvm(source)
            case "parquet":
                pieces = _from_parquet(source)
            case other:
                rows = sheet_rows(source) if other == "excel" else text_rows(source, expected)
                pieces = _from_rows(source, rows, expected)
        for piece in pieces:
            empty = False
            yield piece
    except pa.ArrowException as error:
        raise cut_short(source.path, error) from None
    except UnicodeError as error:
        raise ValueError(f"{source.path} cannot be decoded ({error}). Give --encoding.") from None
    if empty:
        raise ValueError(f"{source.path} has no rows of data.")


def _checked_format(source: Source) -> Format:
    found = source.format()
    for name in UNUSED[found]:
        if getattr(source.layout, name) != getattr(Layout, name):
            option = "no-quotes" if name == "quotes" else name.replace("_", "-")
            raise ValueError(
                f"--{option} has no effect on {source.path}, whose format is {found}. "
                "Leave it out, or give --format."
            )
    return found


def _piece_rows(width: int) -> int:
    return int(np.clip(PIECE_CELLS // max(width, 1), *PIECE_ROWS))


def _cleaned(source: Source, texts: Texts) -> Texts:
    words = MISSING
    for given in source.usual, source.layout:
        words |= {word.strip().lower() for word in given.missing}
        words -= {word.strip().lower() for word in given.not_missing}
    return without(pc.utf8_trim_whitespace(texts), words)


def _from_rows(source: Source, rows: Iterator[Row], expected: Sequence[str]) -> Iterator[Table]:
    first, last = source.layout.header_line or 0, source.layout.last_line or np.inf
    rows = takewhile(lambda row: row[0] <= last, dropwhile(lambda row: row[0] < first, rows))
    rows = _filled(source, rows)
    if not (head := list(islice(rows, HEAD_ROWS))):
        return
    start, header = find_header(source, head, expected)
    line, top = head[start - 1 if header else start]
    if header and head[start:] and all(len(c) == len(top) + 1 and c[-1] for _, c in head[start:]):
        raise source.error(
            line,
            f"the header has {len(top)} names, and the rows have {len(top) + 1} cells. "
            "Add the missing name, or give --delimiter.",
        )
    if header:
        refuse_units(source, head[start:])
    names = column_names(source, line, header or [""] * len(top))
    least = max(k for k, cell in enumerate(header, 1) if cell.strip()) if header else len(names)
    body = _checked(source, chain(head[start:], rows), header, least, len(names))
    places = {name: k for k, name in enumerate(names)}
    while piece := list(islice(body, _piece_rows(len(names)))):
        lines, records = zip(*piece, strict=True)
        written = pa.array(chain.from_iterable(records), pa.large_string())
        cells = _cleaned(source, written)
        columns = {name: _column(cells, places, name) for name in names}
        yield Table(
            source,
            columns,
            np.array(lines),
            headed=header is not None,
            written=partial(_column, written, places),
        )


def _column(cells: Texts, places: dict[str, int], name: str) -> Texts:
    """One column of `cells`, which come row after row."""
    return cells.take(np.arange(places[name], len(cells), len(places)))


def _filled(source: Source, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are neither blank nor skipped by request."""
    skipped, count, gap = set(source.layout.skip_line), 0, False
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            gap = count > 1
        elif line not in skipped:
            if gap:
                source.note("Skipped the blank rows between the others.")
            count += 1
            yield line, cells


def _checked(
    source: Source, rows: Iterable[Row], header: list[str] | None, least: int, width: int
) -> Iterator[Row]:
    """The rows of data, each with `width` cells. Those after the `least` may be left out."""
    row = None
    for line, cells in rows:
        if cells == header:
            source.note("Skipped the repeats of the header.")
            continue
        if len(cells) != width:
            if len(cells) < least or any(map(str.strip, cells[width:])):
                raise source.error(
                    line,
                    f"the row has {len(cells)} cells, and the table has {width} columns when split "
                    f"at {source.delimiter!r}. Mend the row, or give --delimiter or --header-line. "
                    f"If the table ends above it, give --last-line {line - 1}.",
                )
            cells = (cells + [""] * width)[:width]
        yield (row := (line, cells))
    if row and source.layout.last_line is None:
        line, opening = row[0], next(filter(None, map(str.strip, row[1])))
        if re.fullmatch(r"(?i)(grand )?totals?:?|sum|合计|总计", opening):
            raise source.error(
                line,
                f"{quoted(opening)} may start a row of totals. Give --last-line {line - 1} to "
                f"leave it out, or --last-line {line} to keep it.",
            )


def _piece(source: Source, written: dict[str, Texts], lines: Indices, indexed: Any = None) -> Table:
    columns = {name: _cleaned(source, texts) for name, texts in written.items()}
    return Table(source, columns, lines, indexed=indexed, written=written.get)


def _from_parquet(source: Source) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(source.path) as file:
        names, done = column_names(source, 1, file.schema_arrow.names), 0
        last = source.layout.last_line or np.inf
        for whole in file.iter_batches(_piece_rows(len(names))):
            if done >= last:
                return
            lines = done + 1 + np.arange(len(whole))
            done += len(whole)
            if not (wanted := (lines <= last) & ~np.isin(lines, source.layout.skip_line)).any():
                continue
            batch = whole if wanted.all() else whole.filter(wanted)
            written = {}
            for name, column in zip(names, batch.columns, strict=True):
                if pa.types.is_nested(column.type):
                    raise source.error(1, f"a cell holds a {column.type}. Flatten it.", name)
                written[name] = column.cast(pa.large_string())
            yield _piece(source, written, lines[wanted])


def _from_libsvm(source: Source) -> Iterator[Table]:
    skipped, last = set(source.layout.skip_line), source.layout.last_line or np.inf
    numbers: list[int] = []

    def wanted() -> Iterator[Line]:
        for line in takewhile(lambda line: line.number <= last, read_lines(source.path)):
            if line.number not in skipped:
                numbers.append(line.number)
                yield line

    for data in parse_examples(wanted()):
        labels = pa.array(map(as_text, data.y.tolist()), pa.large_string())
        yield _piece(source, {LABEL: labels}, np.array(numbers), data)
        numbers.clear()
