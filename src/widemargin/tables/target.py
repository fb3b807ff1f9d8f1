"""The column to predict."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from widemargin.runtime.arrays import Indices
from widemargin.tables.limits import MOST_CLASSES
from widemargin.tables.names import listed, quoted, word_key
from widemargin.tables.settings import Task
from widemargin.tables.table import Table

FEW_VALUES = 10
"""Whole numbers are taken for classes if there are no more different ones than this."""


@dataclass(frozen=True)
class Target:
    """The estimator predicts a place among `labels`, or else (y - centre) / scale."""

    task: Task
    column: str
    labels: list[str]
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, table: Table, column: str, task: Task | None) -> Self:
        """The target in `column`, as yet unscaled. With no `task`, its values decide."""
        if (task or _task(table, column)) == "regression":
            return cls("regression", column, [])
        words, places = table.words(column)
        spellings: dict[str, list[str]] = {}
        for place, _ in Counter(places[places >= 0].tolist()).most_common():
            spellings.setdefault(word_key(words[place]), []).append(words[place])
        where = f"{table.source.path}, column {quoted(column)}"
        if len(spellings) > MOST_CLASSES:
            raise ValueError(
                f"{where}: there are {len(spellings):,} classes, and the limit is "
                f"{MOST_CLASSES:,}. Check --target, or give --task regression."
            )
        if len(spellings) < 2:
            raise ValueError(
                f"{where}: two classes are needed, and it has {listed(words) or 'none'}."
            )
        for group in spellings.values():
            if len(group) > 1:
                table.source.note(f"Took {listed(group)} for one class.")
        return cls(
            "classification", column, [spellings[k][0] for k in sorted(spellings, key=_order)]
        )

    def read(self, table: Table, name: str) -> tuple[Indices, Any]:
        """The rows that have a target, and every row's number or label."""
        if self.task == "regression":
            values = table.numbers(name)
            known = ~np.isnan(values)
        else:
            words, places = table.words(name)
            own = {word_key(label): label for label in self.labels}
            spelt = [own.setdefault(word_key(word), word) for word in words]
            values, known = np.array([*spelt, ""], object)[places], places >= 0
        if not known.any():
            raise ValueError(f"{table.source.path}, column {quoted(name)}: no row has a value.")
        return known.nonzero()[0], values

    def encode(self, values: Any) -> Any:
        """Numbers or labels as the estimator learns them."""
        if self.task == "regression":
            return (values - self.centre) / self.scale
        places = {label: place for place, label in enumerate(self.labels)}
        return np.array([places[label] for label in values])

    def decode(self, outputs: Any) -> Any:
        """The estimator's predictions in the user's terms."""
        if self.task == "regression":
            return outputs * self.scale + self.centre
        if self.task == "novelty":
            return np.where(outputs > 0, "normal", "outlier").astype(object)
        return np.array(self.labels, object)[outputs]


def _order(key: str) -> tuple[bool, int, str]:
    whole = key.removeprefix("-").isdecimal() and len(key) < 20
    return not whole, int(key) if whole else 0, key


def _task(table: Table, column: str) -> Task:
    kind = table.kind(column)
    if kind == "date":
        raise ValueError(
            f"{table.source.path}, column {quoted(column)}: the target holds dates. Turn them into "
            "numbers, or give --task classification."
        )
    if kind == "word":
        return "classification"
    numbers = table.numbers(column, "If the values are classes, give --task classification.")
    numbers = numbers[~np.isnan(numbers)]
    values = np.unique(numbers)
    few = len(values) <= min(FEW_VALUES, len(numbers) / 2) and not (values % 1).any()
    task: Task = "classification" if few or len(values) <= 2 else "regression"
    if len(values) > 2:
        table.source.note(
            f"Chose {task}: the target has {len(values):,} different numbers (--task)."
        )
    return task
