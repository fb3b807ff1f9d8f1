"""Columns of text that know where they came from, and can be read as numbers, dates or words."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from widemargin.runtime.arrays import Indices, Vector
from widemargin.tables import values
from widemargin.tables.layout import DateOrder
from widemargin.tables.limits import LARGEST_NUMBER
from widemargin.tables.names import fold, quoted, suggestion
from widemargin.tables.sources import Source
from widemargin.tables.values import Texts

MOSTLY = 0.9
"""The share of numbers from which the words in a column are taken for mistakes."""


@dataclass
class Table:
    """A file's rows, or a run of them."""

    source: Source
    columns: dict[str, Texts]
    lines: Indices
    headed: bool = True
    indexed: Any = None
    """The features of a file in LIBSVM's format, whose only column is the label."""
    written: Callable[[str], Texts] | None = None
    """In a piece, gives a column as the file has it, with its words for missing values."""
    _read: dict[tuple[str, str], Vector] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded = defaultdict(list)
        for name in self.columns:
            folded[fold(name)].append(name)
        return dict(folded)

    def match(self, name: str) -> str | None:
        """The one column of that name, however it is spaced or capitalised."""
        found = [name] if name in self.columns else self._folded.get(fold(name), [])
        return found[0] if len(found) == 1 else None

    def find(self, name: str) -> str:
        """The column that a user means by a name, by a place from 1, or by "last"."""
        if (found := self.match(name)) is not None:
            return found
        names = list(self.columns)
        if name == "last" or (name.isdecimal() and 1 <= int(name) <= len(names)):
            return names[-1 if name == "last" else int(name) - 1]
        hint = suggestion(name, names)
        if len(names) == 1 and self.source.delimiter:
            hint += " If the file has more columns, give --delimiter."
        raise ValueError(f"{self.source.path} has no column {quoted(name)}. {hint}")

    def error(self, name: str, row: Any, problem: str) -> ValueError:
        """An error about one cell. `problem` follows the cell's text."""
        text = quoted(self.columns[name][int(row)].as_py() or "")
        return self.source.error(self.lines[row], f"{text} {problem}", name)

    def words(self, name: str) -> tuple[list[str], Indices]:
        """The distinct texts, and each row's place among them. A missing one's is -1."""
        return _distinct(self.columns[name])

    def kind(self, name: str) -> Literal["number", "date", "word"]:
        """What the column is written as."""
        texts = self._values(name)
        count = len(texts) - texts.null_count
        numeric = ~np.isnan(self._as(name, "point"))
        if numeric.sum() < count:
            numeric |= ~np.isnan(self._as(name, "comma"))
        if 2 * numeric.sum() > count:
            numbers, words = (
                len(texts.filter(m).drop_null().unique()) for m in (numeric, ~numeric)
            )
            if numeric.sum() >= MOSTLY * count or (numbers > 10 and words <= 3):
                return "number"
        return "date" if 2 * values.matching(texts, values.DATE).sum() > count else "word"

    def numbers(self, name: str, advice: str = "") -> Vector:
        """The column's numbers, with NaN where one is missing. An error adds the `advice`."""
        given, marks = self.source.layout.decimal, self.source.marks
        texts = self._values(name)
        if given and self.source.delimiter:
            numbers = self._as(name, given)
        elif not values.matching(texts, "[.,]").any():
            numbers = self._as(name, "point")
        else:
            self._weigh_marks(name)
            numbers = self._either(name)
            if not np.array_equal(numbers, self._as(name, "point"), equal_nan=True):
                marks.add("comma")
                self.source.note("Read commas in numbers as decimal marks (--decimal).")
        self._require(name, ~np.isnan(numbers), "a number", advice)
        if (huge := np.abs(numbers) > LARGEST_NUMBER).any():
            raise self.error(name, huge.argmax(), f"is beyond the limit of ±{LARGEST_NUMBER:g}.")
        return numbers

    def _weigh_marks(self, name: str) -> None:
        """Record the decimal mark, if this column can be read with only one of them."""
        present = np.asarray(self._values(name).is_valid())
        fits = [m for m in values.NUMBERS if not np.isnan(self._as(name, m)[present]).any()]
        if len(fits) == 1:
            self.source.marks.add(fits[0])

    def _either(self, name: str) -> Vector:
        """The reading that explains more cells, or else the one that the file as a whole uses."""
        point, comma, source = self._as(name, "point"), self._as(name, "comma"), self.source
        if lead := int(np.isnan(comma).sum() - np.isnan(point).sum()):
            return point if lead > 0 else comma
        differ = np.abs(point - comma) > 0
        commas = values.matching(self.columns[name], ",").any()
        if not differ.any() or not (commas or source.delimiter):
            return point
        for other in () if source.marks else self.columns:
            self._weigh_marks(other)
        if (usual := source.usual.decimal) and not (source.layout.decimal or source.marks):
            source.marks.add(usual)
            source.note(f"Took the {usual} for the decimal mark, as in training (--decimal).")
        marks = {source.layout.decimal} if source.layout.decimal else source.marks
        if len(marks) == 1:
            return point if "point" in marks else comma
        if not (marks or commas or source.delimiter == ";"):
            return point
        row = differ.argmax()
        raise self.error(
            name,
            row,
            f"may be {point[row]:g} or {comma[row]:g}. "
            "Give --decimal point for the first, or --decimal comma for the second.",
        )

    def dates(self, name: str, usual: DateOrder | None = None, advice: str = "") -> Vector:
        """The column's dates in days since 1970, with NaN where one is missing.

        The `usual` order counts only if neither the user nor the column settles it.
        """

        def read() -> Vector:
            texts = self._values(name)
            texts, places = _distinct(pc.if_else(values.matching(texts, values.DATE), texts, None))
            day_first = self._day_first(name, texts, places, usual)
            return np.array([*(values.read_date(t, day_first) for t in texts), np.nan])[places]

        days: Vector = self._once(name, "date", read)
        self._require(name, ~np.isnan(days), "a date like the others", advice)
        return days

    def date_order(self, name: str) -> DateOrder | None:
        """The order that reading the column's dates has settled, if it has."""
        if self.source.layout.date_order or name not in self.source.date_orders:
            return self.source.layout.date_order
        return "dmy" if self.source.date_orders[name] else "mdy"

    def _day_first(
        self, name: str, texts: list[str], places: Indices, usual: DateOrder | None
    ) -> bool:
        if self.source.layout.date_order:
            return self.source.layout.date_order == "dmy"
        known, doubtful = self.source.date_orders, None
        for place, text in enumerate(texts):
            if parts := re.match(values.DAY_AND_MONTH, text):
                first, second = int(parts[1]), int(parts[2])
                if max(first, second) > 12:
                    return known.setdefault(name, first > 12)
                if first != second and doubtful is None:
                    doubtful = place
        if doubtful is None or name in known:
            return known.get(name, False)
        if usual:
            self.source.note(f"Read {quoted(name)} as {usual}, as in training (--date-order).")
            return known.setdefault(name, usual == "dmy")
        raise self.error(
            name,
            np.argmax(places == doubtful),
            "may start with the day or with the month. Give --date-order dmy or --date-order mdy.",
        )

    def _require(self, name: str, understood: Any, what: str, advice: str) -> None:
        if (strays := np.asarray(self._values(name).is_valid()) & ~understood).any():
            raise self.error(
                name,
                strays.argmax(),
                f"is not {what}. Mend it, or give it to --missing if it marks a missing value."
                + f" {advice}" * bool(advice),
            )

    def _values(self, name: str) -> Texts:
        return self._once(name, "", lambda: values.without(self.columns[name], values.NO_VALUE))

    def _as(self, name: str, mark: Any) -> Vector:
        return np.asarray(
            self._once(name, mark, lambda: values.read_numbers(self._values(name), mark))
        )

    def _once(self, name: str, reading: str, read: Callable[[], Any]) -> Any:
        if (name, reading) not in self._read:
            self._read[name, reading] = read()
        return self._read[name, reading]


def _distinct(texts: Texts) -> tuple[list[str], Indices]:
    encoded = texts.dictionary_encode()
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices.fill_null(-1), np.intp)
