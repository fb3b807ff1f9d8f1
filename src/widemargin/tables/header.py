"""Which row names the columns, if any does."""

from collections import Counter
from collections.abc import Sequence

from widemargin.tables.limits import MOST_COLUMNS
from widemargin.tables.names import fold, quoted
from widemargin.tables.sources import Row, Source
from widemargin.tables.values import is_blank, is_value


def find_header(
    source: Source, rows: Sequence[Row], expected: Sequence[str]
) -> tuple[int, list[str] | None]:
    """Where in these first `rows` the data start, and the header's cells if there is one.

    `expected` are names that the caller is going to ask for. None of the rows is blank.
    """
    given = source.layout.header_line
    if given == 0:
        return 0, None
    if given is not None:
        if rows[0][0] != given:
            raise source.error(given, "--header-line names this line, but no row starts on it.")
        return 1, rows[0][1]
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    wide = [k for k, count in enumerate(filled) if 2 * count > usual]
    wanted = {fold(name) for name in expected if not is_value(name)}
    matches = [len(wanted.intersection(map(fold, rows[k][1]))) for k in wide]
    if any(matches):
        top = max(zip(matches, wide, strict=True), key=lambda m: (m[0], filled[m[1]]))[1]
        named = True
    else:
        length = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        top = next((k for k in wide if len(rows[k][1]) >= length - 1), wide[0])
        named = _names_columns(source, rows[top], [cells for _, cells in rows[top + 1 :]])
        if not named and any(wanted.intersection(map(fold, cells)) for _, cells in rows[:top]):
            raise source.error(
                rows[0][0],
                f"this may be the header, but the rows have more cells when split at "
                f"{source.delimiter!r}. Give another --delimiter, or remove it if it is a title.",
            )
        if not named and top and any(is_value(c) for _, cells in rows[:top] for c in cells):
            raise source.error(
                rows[0][0],
                "this may be a title, or a row with few values. "
                "Remove it if it is a title, and otherwise give --header-line 0.",
            )
    if top:
        source.note(f"Skipped the lines above line {rows[top][0]}, as a title (--header-line).")
    if not named:
        source.note("Found no header, so the columns are column1, column2, ... (--header-line).")
    return (top + 1, rows[top][1]) if named else (top, None)


def _names_columns(source: Source, row: Row, below: Sequence[list[str]]) -> bool:
    """Whether a row is unlike those below it: words over numbers, or words that never recur."""
    line, cells = row[0], [cell.strip() for cell in row[1]]
    if len(cells) > 2 and cells == [str(k) for k in range(len(cells))]:
        return True  # what pandas writes for columns with no names
    over_values, recurs = [], False
    for k, cell in enumerate(cells):
        column = [other[k].strip() for other in below if k < len(other) and not is_blank(other[k])]
        if is_blank(cell) or not column:
            continue
        if 2 * sum(map(is_value, column)) > len(column):
            over_values.append(is_value(cell))
        else:
            recurs |= cell in column
    if not over_values:
        return not recurs and not any(map(is_value, cells))
    if any(over_values) and not all(over_values):
        raise source.error(
            line,
            "this may be the header or a row of data, since it has both names and numbers. "
            f"Give --header-line {line} if it is the header, or --header-line 0 if there is none.",
        )
    return not any(over_values)


def refuse_units(source: Source, rows: Sequence[Row]) -> None:
    """Raise if the first row under the header has something like "(kg)", and no number."""
    if len(rows) < 2 or any(map(is_value, rows[0][1])):
        return
    (line, cells), (_, below) = rows[:2]
    for cell, under in zip(cells, below, strict=False):
        if not is_blank(cell) and is_value(under) and source.layout.header_line is None:
            raise source.error(
                line,
                f"this may be a row of units, since it has {quoted(cell)} above a number. Give "
                f"--skip-line {line} if so, and otherwise say where the header is: --header-line.",
            )


def column_names(source: Source, line: int, cells: Sequence[str]) -> list[str]:
    """Distinct names. A column with none is called after its place."""
    if len(cells) > MOST_COLUMNS:
        raise source.error(
            line,
            f"there are {len(cells):,} columns, and the limit is {MOST_COLUMNS:,}. "
            "LIBSVM's text format holds wider data.",
        )
    names = [" ".join(cell.split()) or f"column{k}" for k, cell in enumerate(cells, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise source.error(
            line,
            f"{count} columns are called {quoted(name)}. "
            "Rename them, or give --header-line if this is not the header.",
        )
    return names
