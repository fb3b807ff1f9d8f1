"""What LIBSVM's three kinds of text file share: lines, numbers, and errors that give a place."""

import io
import json
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from widemargin.formats.atomic import PathLike
from widemargin.formats.compression import unpacked

NUMBER = r"[+-]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?+[0-9]++)?+"
"""Stricter than `float`, which also takes nan, inf and 1_000."""

INDEX = r"[0-9]{1,18}+"
"""As many digits as always fit in 64 bits."""

LONGEST_LINE = 2**28
SHOWN = 40
"""Characters of an offending word that an error quotes."""


class Line(NamedTuple):
    """A line that says something, without its comment."""

    path: str
    number: int
    text: str

    def error(self, word: int, problem: str) -> ValueError:
        """An error at a word, counted from 0. `{}` in the `problem` stands for that word."""
        words = list(re.finditer(r"\S+", self.text))
        start, found = (
            (words[word].start(), words[word][0])
            if word < len(words)
            else (len(self.text.rstrip()), "")
        )
        quoted = repr(found[:SHOWN] + "..." * (len(found) > SHOWN))
        place = f"{self.path}, line {self.number}, column {start + 1}"
        return ValueError(f"{place}: {problem.replace('{}', quoted)}")

    def numbers(self, count: int, skip: int = 0) -> list[float]:
        """Exactly `count` finite numbers, after `skip` words."""
        words = self.text.split()[skip:]
        for k, word in enumerate(words):
            if not is_number(word):
                raise self.error(skip + k, f"{{}} is not a finite number.{advice(word)}")
        if len(words) != count:
            raise self.error(
                skip + min(count, len(words)), f"expected {count} numbers, but found {len(words)}."
            )
        return list(map(float, words))


def is_number(word: str) -> bool:
    """Whether this is a finite number, as C writes one."""
    return bool(re.fullmatch(NUMBER, word)) and math.isfinite(float(word))


def advice(word: str) -> str:
    """How to mend a word that is not a number, if that is plain."""
    if is_number(word.replace(",", ".")):
        return " Write decimals with a point, and no commas."
    if word.lower().lstrip("+-") in ("nan", "na", "?", "inf", "infinity", ""):
        return " Fill in the value, or leave the entry out to mean 0."
    return ""


def read_lines(path: PathLike) -> Iterator[Line]:
    """The lines that are not blank. The file may be compressed, and may be a pipe."""
    with unpacked(path) as stream:
        # Only comments go beyond ASCII, so any single-byte encoding may pass for UTF-8.
        encoding = json.detect_encoding(stream.peek(4)[:4])
        with io.TextIOWrapper(stream, encoding, "replace") as text:
            for number, whole in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                # Joined files have a byte-order mark in the middle.
                line = Line(str(path), number, whole.partition("#")[0].lstrip("\ufeff"))
                if len(whole) == LONGEST_LINE:
                    raise line.error(0, f"the line is over {LONGEST_LINE:,} characters long.")
                if line.text and not line.text.isspace():
                    yield line
