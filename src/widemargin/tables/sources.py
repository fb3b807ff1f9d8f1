"""The rows of a text file or a workbook, as text, each with its line number."""

import csv
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import chardet

from widemargin.formats.compression import unpacked
from widemargin.tables.layout import Conventions, Format, Layout, Mark
from widemargin.tables.limits import LARGEST_WORKBOOK, LONGEST_LINE
from widemargin.tables.names import fold, listed, quoted, suggestion

Row = tuple[int, list[str]]

SAMPLE_BYTES, SNIFFED_LINES, SNIFFED_CHARACTERS = 2**20, 60, 50_000
"""How much of a file its encoding and its delimiter are found from."""

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
LIBSVM_LINE = re.compile(rb"\s*(?:[-+.\d][-+.\deE]*\s+)?(?:qid:\d+\s+)?\d+:[-+.\deE]+(?:\s|$)")


@dataclass
class Source:
    """A file, and what has been learnt about it so far."""

    path: Path
    layout: Layout = field(default_factory=Layout)
    usual: Conventions = field(default_factory=Conventions)
    """Those of the model that it is read for."""
    delimiter: str | None = None
    marks: set[Mark] = field(default_factory=set)
    """The decimal marks that its columns leave no doubt about."""
    date_orders: dict[str, bool] = field(default_factory=dict)
    """For each column that has shown it, whether the day comes first."""
    notes: list[str] = field(default_factory=list)
    unseen: dict[str, str] = field(default_factory=dict)
    """For each column, some of its categories that the model has not met."""

    def note(self, text: str) -> None:
        """Record, once, a choice that the user should know of."""
        if text not in self.notes:
            self.notes.append(text)

    def conventions(self) -> Conventions:
        """What reading it has settled. The point in a typed cell says nothing about text."""
        layout, shown = self.layout, self.marks if self.delimiter else self.marks - {"point"}
        decimal = layout.decimal or (next(iter(shown)) if len(shown) == 1 else None)
        return Conventions(sorted(set(layout.missing)), sorted(set(layout.not_missing)), decimal)

    def error(self, line: int, problem: str, column: str | None = None) -> ValueError:
        """An error that says where it is."""
        place = "" if column is None else f", column {quoted(column)}"
        return ValueError(f"{self.path}, line {line}{place}: {problem}")

    def sample(self) -> bytes:
        """The start of the file."""
        with unpacked(self.path) as file:
            return file.read(SAMPLE_BYTES)

    def format(self) -> Format:
        """Which of the readers the file is for."""
        if self.layout.format:
            return self.layout.format
        start = self.sample()
        if self.path.suffix.lower() in WORKBOOKS or start.startswith(b"PK\3\4"):
            return "excel"
        if start.startswith(b"PAR1"):
            return "parquet"
        lines = start.removeprefix(b"\xef\xbb\xbf").splitlines()[:SNIFFED_LINES]
        data = [text for line in lines if len((text := line.partition(b"#")[0]).split()) > 1]
        return "libsvm" if data and LIBSVM_LINE.match(data[0]) and b"," not in data[0] else "csv"


def text_rows(source: Source, expected: Sequence[str]) -> Iterator[Row]:
    """The records of a CSV file, or of one with any other delimiter."""
    layout = source.layout
    encoding = (
        layout.encoding or chardet.detect(source.sample(), max_bytes=SAMPLE_BYTES)["encoding"]
    )
    if encoding is None:
        raise ValueError(f"{source.path} does not look like text. Give --format or --encoding.")
    if encoding.lower() in ("ascii", "utf-8", "utf8", "utf-8-sig"):
        encoding = "utf-8-sig"
    elif not layout.encoding:
        source.note(f"Read the text as {encoding}. If letters look wrong, give --encoding.")
    with unpacked(source.path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
        except LookupError:
            raise ValueError(
                f"--encoding {quoted(encoding)} is unknown. Try utf-8, cp1252 or gb18030."
            ) from None
        lines = _lines(source, text, encoding.removesuffix("-sig"))
        first = list(islice(lines, SNIFFED_LINES))
        source.delimiter = layout.delimiter or _delimiter(first, expected)
        csv.field_size_limit(LONGEST_LINE)
        rest: Iterator[str] = chain(first, lines)
        if layout.quotes and source.delimiter != " ":  # stray spaces after a closing quote
            spaces = re.compile(f'(?<!")" +(?=[{re.escape(source.delimiter)}\r\n]|$)')
            rest = (spaces.sub('"', line) if '" ' in line else line for line in rest)
        records = csv.reader(
            rest,
            delimiter=source.delimiter,
            quoting=csv.QUOTE_MINIMAL if layout.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = 1
        try:
            for cells in records:
                yield line, cells
                line = records.line_num + 1
        except csv.Error as error:
            raise source.error(
                line,
                f"a quotation mark is not closed at the end of its cell ({error}). "
                "Mend it, or give --no-quotes if such marks are part of the text.",
            ) from None


def _delimiter(lines: list[str], expected: Sequence[str]) -> str:
    """Under a lone name, spaces part the words of one column."""
    sample = "".join(line for line in lines if line.strip())[:SNIFFED_CHARACTERS]
    top = "".join(sample.splitlines()[:1]).strip('" ')
    spaced = " " in top and fold(top) not in map(fold, expected)
    rivals = [*";\t|", *" " * spaced]
    if not any(rival in sample for rival in rivals):
        return ","
    from clevercsv import Sniffer  # which takes a tenth of a second

    dialect = Sniffer().sniff(sample, delimiters=[",", *rivals])
    return (dialect and dialect.delimiter) or ","


def _lines(source: Source, text: IO[str], encoding: str) -> Iterator[str]:
    undecoded = re.compile("[\0\udc80-\udcff]")
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE:
            raise source.error(number, f"a line may have at most {LONGEST_LINE:,} characters.")
        if "\0" in line or (not line.isascii() and undecoded.search(line)):
            raise source.error(
                number, f"this is not {encoding} text. Give --encoding, such as cp1252 or gb18030."
            )
        yield line


def sheet_rows(source: Source) -> Iterator[Row]:
    """The rows of a workbook's one sheet, or of the one that the layout names."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(source.path):
        with zipfile.ZipFile(source.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > LARGEST_WORKBOOK:
            raise ValueError(
                f"{source.path} unpacks to {size:,} bytes, and the limit for a workbook is "
                f"{LARGEST_WORKBOOK:,}. Save it as CSV."
            )
    try:
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            merges = source.path.suffix.lower() != ".ods"
            names, wanted = book.sheet_names, source.layout.sheet
            if wanted is not None:
                names = [name for name in names if fold(name) == fold(wanted)]
                if not names:
                    hint = suggestion(wanted, book.sheet_names)
                    raise ValueError(f"{source.path} has no sheet {quoted(wanted)}. {hint}")
            sheets = [
                sheet
                for name in names
                if (sheet := book.get_sheet_by_name(name, load_merged_cells=merges)).height
            ]
    except CalamineError as error:
        raise ValueError(
            f"{source.path} is not a readable workbook ({error}). Save it as CSV, or if it is "
            "text already, give --format csv."
        ) from None
    if len(sheets) > 1:
        names = [sheet.name for sheet in sheets]
        raise ValueError(f"{source.path} has the sheets {listed(names)}. Choose with --sheet.")
    for sheet in sheets:
        yield from _filled_down(sheet, sheet.merged_cell_ranges if merges else [])


def _filled_down(sheet: Any, merged: Any) -> Iterator[Row]:
    """The sheet's rows. A cell that is merged down a column counts in each of its rows."""
    above: list[str] = []
    reach: dict[int, int] = {}
    left, starting = sheet.start[1], defaultdict(list)
    for (top, column), (bottom, _) in merged:
        starting[top].append((column - left, bottom))
    for row, values in enumerate(sheet.iter_rows()):
        cells = [as_text(value) for value in values]
        for k, text in enumerate(above):
            if row <= reach.get(k, -1):
                cells[k] = text
        reach.update(starting.get(row, ()))
        yield row + 1, (above := cells)


def as_text(cell: Any) -> str:
    """A typed cell as a clean CSV file would have it. No digit is lost."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
