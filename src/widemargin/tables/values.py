"""What a number, a date and a missing value look like."""

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from widemargin.runtime.arrays import Vector
from widemargin.tables.layout import Mark

Texts = Any
"""An Arrow array of strings, in which a missing value is null."""

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
NO_VALUE = frozenset(
    {"none", "nil", "missing", "n.a.", "nat", ".", "-", "--", "–", "—"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""These are missing among numbers and dates. Among words they may be categories."""

_SPACES = " \u00a0\u202f\u2009"
_MONEY = f"[{_SPACES}]*[$€£¥₹][{_SPACES}]*"
_GAP = f"[{_SPACES}'’]"


def _number(point: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{2}})*(?:{group}\d{{3}})+|(?:{_GAP}\d{{3}})+)"
    digits = rf"(?:(?:\d+|{grouped})(?:{point}\d*)?|{point}\d+)(?:[eE][-+−]?\d+)?"
    amount = rf"(?:{_MONEY})?{digits}(?:{_MONEY}|[{_SPACES}]*%)?"
    return rf"^(?:[-+−–]?{amount}|{_MONEY}-{digits}|\({amount}\)|{digits}-)$"


NUMBERS: dict[Mark, str] = {"point": _number(r"\.", ","), "comma": _number(",", r"\.")}

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CLOCK = r"(?:,?[ T]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?"
DAY_AND_MONTH = r"(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)"
DATE = (
    rf"(?i)^(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{DAY_AND_MONTH}"
    rf"|\d\d?[- ]{_MONTH}[- ,]+(?:\d{{4}}|\d\d)|{_MONTH}\.? \d\d?,? \d{{4}}){_CLOCK}$"
)
_VALUES = [re.compile(pattern, re.ASCII) for pattern in (*NUMBERS.values(), DATE)]


def is_value(text: str) -> bool:
    """Whether one cell is a number or a date."""
    return any(pattern.match(text.strip()) for pattern in _VALUES)


def is_blank(text: str) -> bool:
    """Whether one cell could stand for a missing number."""
    return (word := text.strip().lower()) in MISSING or word in NO_VALUE


def without(texts: Texts, words: frozenset[str]) -> Texts:
    """The texts, with null for any of these lower-case words."""
    found = pc.is_in(pc.utf8_lower(texts), pa.array(sorted(words), texts.type))
    return pc.if_else(found, None, texts)


def matching(texts: Texts, pattern: str) -> Any:
    """For each text, whether it matches."""
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def read_numbers(texts: Texts, mark: Mark) -> Vector:
    """Each text's value with this decimal mark, or NaN.

    >>> read_numbers(pa.array(["1.234,5", "(2 €)", "50%", "1.5"]), "comma").tolist()
    [1234.5, -2.0, 0.5, nan]
    """
    texts = pc.if_else(matching(texts, NUMBERS[mark]), texts, None)
    percent = False
    if matching(texts, r"[^-+.\deE]|-$" if mark == "point" else r"[^-+\deE]|-$").any():
        point, percent = "." if mark == "point" else ",", matching(texts, "%")
        if matching(texts, "-$").any():
            texts = pc.replace_substring_regex(texts, "^(.*)-$", r"-\1")
        texts = pc.replace_substring_regex(texts, "[−–(]", "-")
        texts = pc.replace_substring_regex(texts, rf"[^-\deE{point}]", "")
        texts = pc.replace_substring(texts, point, ".")
    numbers = np.asarray(pc.cast(texts, pa.float64()).fill_null(np.nan))
    return np.where(percent, numbers / 100, numbers)


class _Calendar(parser.parserinfo):  # type: ignore[misc]
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """POSIX's rule for two-digit years, which does not depend on today's date."""
        return year if century_specified or year > 99 else year + (1900 if year > 68 else 2000)


_PARSER = parser.parser(_Calendar())


def read_date(text: str, day_first: bool) -> float:
    """Days since 1970 of a text that matches DATE, or NaN if the calendar has no such day."""
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?", text):
            moment = datetime.fromisoformat(text)  # the usual form, 100 times as fast
        else:
            parts = re.match(DAY_AND_MONTH, text)
            moment = _PARSER.parse(text, dayfirst=day_first and bool(parts))
            if parts and moment.day != int(parts[1 if day_first else 2]):
                return np.nan  # dateutil swaps the day and the month when that makes a date
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86400
    except (ValueError, OverflowError):
        return np.nan
