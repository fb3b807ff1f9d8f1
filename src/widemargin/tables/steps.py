"""How each kind of column becomes features. A step's fields are what a model file stores."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.tables.layout import DateOrder
from widemargin.tables.limits import MOST_CATEGORIES
from widemargin.tables.names import listed, quoted, word_key
from widemargin.tables.table import Table

MOST_TERMS = 20_000
"""The commonest terms that a text column keeps."""

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
TERM = f"[{_IDEOGRAPHS}]|[^\\W{_IDEOGRAPHS}]+"
"""A word, or one character of a script that puts no spaces between words."""


def centre_and_scale(values: Vector) -> tuple[float, float]:
    """The mean and the standard deviation. A constant's is only rounding, so it keeps its unit."""
    if values.min() == values.max():
        return float(values[0]), 1.0
    return float(values.mean()), float(values.std()) or 1.0


@dataclass(frozen=True)
class Step:
    """One column's preparation. Each kind also has `fit(table, column, rows)`."""

    column: str
    kind: ClassVar[str]

    @property
    def width(self) -> int:
        """The number of features that it makes."""
        return 1

    def apply(self, table: Table, name: str, rows: Indices) -> Any:
        """The features of some rows, from the column that `table` calls `name`."""
        raise NotImplementedError

    def describe(self) -> str:
        """What it does, for the user."""
        raise NotImplementedError


@dataclass(frozen=True)
class Number(Step):
    """(x - centre) / scale, where a missing x is `fill`. If `flagged`, a feature marks that."""

    fill: float
    centre: float
    scale: float
    flagged: bool
    kind = "number"

    @classmethod
    def fit(cls, table: Table, column: str, rows: Indices) -> Self:
        values = cls._read(table, column)[rows]
        known = values[~np.isnan(values)]
        return cls(
            column, float(np.median(known)), *centre_and_scale(known), len(known) < len(values)
        )

    @staticmethod
    def _read(table: Table, name: str) -> Vector:
        return table.numbers(name)

    @property
    def width(self) -> int:
        return 1 + self.flagged

    def apply(self, table: Table, name: str, rows: Indices) -> Matrix:
        return self._scaled(table.numbers(name)[rows])

    def _scaled(self, values: Vector) -> Matrix:
        missing = np.isnan(values)
        scaled = (np.where(missing, self.fill, values) - self.centre) / self.scale
        return np.column_stack([scaled, missing][: 1 + self.flagged])

    def describe(self) -> str:
        gaps = "; gaps marked, and filled with the median" * self.flagged
        return ("number" if (self.centre, self.scale) == (0, 1) else "number, standardised") + gaps


@dataclass(frozen=True)
class Date(Number):
    """Days since 1970 as a Number, and the place on a circle of the year, the week and the day."""

    order: DateOrder | None = None
    """How the training file wrote 01/02/2024, if that was settled."""
    kind = "date"
    PERIODS: ClassVar[tuple[float, ...]] = 365.2425, 7, 1

    @classmethod
    def fit(cls, table: Table, column: str, rows: Indices) -> Self:
        return replace(super().fit(table, column, rows), order=table.date_order(column))

    @staticmethod
    def _read(table: Table, name: str) -> Vector:
        return table.dates(name)

    @property
    def width(self) -> int:
        return super().width + 2 * len(self.PERIODS)

    def apply(self, table: Table, name: str, rows: Indices) -> Matrix:
        days = table.dates(name, self.order)[rows]
        angles = 2 * np.pi * (days[:, None] / self.PERIODS % 1)
        circles = np.nan_to_num(np.hstack([np.cos(angles), np.sin(angles)]))
        return np.hstack([self._scaled(days), circles])

    def describe(self) -> str:
        return "date: as time, season, weekday and hour" + "; gaps marked and filled" * self.flagged


@dataclass(frozen=True)
class Category(Step):
    """A feature for each of `levels`, where "" is a missing value. An unseen one sets none."""

    levels: list[str]
    kind = "category"

    @classmethod
    def fit(cls, table: Table, column: str, rows: Indices) -> Self:
        words, places = table.words(column)
        levels = {word_key(words[k]) if k >= 0 else "" for k in np.unique(places[rows])}
        if len(levels) > MOST_CATEGORIES:
            raise ValueError(
                f"{table.source.path}, column {quoted(column)}: there are {len(levels):,} "
                f"categories, and the limit is {MOST_CATEGORIES:,}. Give it to --ignore or --text."
            )
        return cls(column, sorted(levels))

    @property
    def width(self) -> int:
        return len(self.levels)

    def apply(self, table: Table, name: str, rows: Indices) -> Any:
        words, places = table.words(name)
        numbers = {level: k for k, level in enumerate(self.levels)}
        found = np.array([numbers.get(word_key(word), -1) for word in [*words, ""]])[places[rows]]
        known = found >= 0
        if unseen := [words[k] for k in np.unique(places[rows][~known]) if k >= 0]:
            table.source.unseen.setdefault(name, listed(unseen))
        entries = np.ones(known.sum()), found[known], np.append(0, known.cumsum())
        return sparse.csr_matrix(entries, shape=(len(rows), self.width))

    def describe(self) -> str:
        gaps = "" in self.levels
        return f"{self.width - gaps:,} categories, a feature each" + "; gaps have their own" * gaps


@dataclass(frozen=True)
class Text(Step):
    """tf-idf: (1 + log count) · weight for each of `terms`, and then unit length."""

    terms: list[str]
    weights: Vector
    kind = "text"

    @classmethod
    def fit(cls, table: Table, column: str, rows: Indices) -> Self:
        split, texts = _term_counter().build_analyzer(), _texts(table, column, rows)
        counts = Counter(term for text in texts for term in set(split(text))) or Counter([""])
        terms = sorted(sorted(counts, key=lambda term: (-counts[term], term))[:MOST_TERMS])
        holding = np.array([counts[term] for term in terms])
        return cls(column, terms, 1 + np.log((1 + len(rows)) / (1 + holding)))

    @property
    def width(self) -> int:
        return len(self.terms)

    @cached_property
    def _counter(self) -> Any:
        return _term_counter(self.terms)

    def apply(self, table: Table, name: str, rows: Indices) -> Any:
        from sklearn.preprocessing import normalize

        counts = self._counter.transform(_texts(table, name, rows))
        counts.data = (1 + np.log(counts.data)) * self.weights[counts.indices]
        return normalize(counts)

    def describe(self) -> str:
        return f"free text: tf-idf of {self.width:,} words"


@dataclass(frozen=True)
class String(Step):
    """The texts as they are, for a string kernel."""

    kind = "string"

    def apply(self, table: Table, name: str, rows: Indices) -> Any:
        return np.array(_texts(table, name, rows), object)

    def describe(self) -> str:
        return "strings, which the kernel compares"


@dataclass(frozen=True)
class Indexed(Step):
    """The features of a LIBSVM file at `indices`, each divided by its scale. Zeros stay zeros."""

    indices: Indices
    scales: Vector
    kind = "indexed"

    @classmethod
    def fit(cls, table: Table, column: str, rows: Indices) -> Self:
        X = table.indexed.X[rows]
        ranges = (X.max(axis=0) - X.min(axis=0)).toarray().ravel()
        return cls(column, np.asarray(table.indexed.features)[ranges > 0], ranges[ranges > 0])

    @property
    def width(self) -> int:
        return len(self.indices)

    def apply(self, table: Table, name: str, rows: Indices) -> Any:
        X = sparse.csr_matrix(table.indexed.over(self.indices)[rows])
        X.data = X.data / self.scales[X.indices]
        return X

    def describe(self) -> str:
        scaled = bool((self.scales != 1).any())
        return f"{self.width:,} numbered features" + ", each divided by its range" * scaled


def _term_counter(terms: list[str] | None = None) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer  # only free text pays for this

    return CountVectorizer(token_pattern=TERM, vocabulary=terms, dtype=float)


def _texts(table: Table, name: str, rows: Indices) -> list[str]:
    return list(table.columns[name].take(rows).fill_null("").to_pylist())


STEPS: dict[str, type[Step]] = {
    step.kind: step for step in (Number, Date, Category, Text, String, Indexed)
}
