"""Predictions as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import IO, Any

from widemargin.tables.model import TableModel
from widemargin.tables.table import Table

_FORMULA = re.compile(r"\s*[-=+@＝＋－＠].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[-+](\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?%?")


def inert(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it.

    >>> [inert(text) for text in ["=1+1", "-1", "+1", "-1+A1", "-"]]
    ["'=1+1", '-1', '+1', "'-1+A1", '-']
    """
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def prediction_columns(
    model: TableModel, table: Table, *, keep: Sequence[str], probabilities: bool, margins: bool
) -> list[tuple[str, Any]]:
    """Each output column's name and values."""
    X, estimator = model.features(table), model.estimator
    written = table.written or table.columns.__getitem__
    columns = [(name, written(name).to_pylist()) for name in map(table.find, keep)]
    columns.append(("prediction", model.predict(X).tolist()))

    def by_class(prefix: str, scores: Any, pairwise: bool = False) -> list[tuple[str, Any]]:
        if scores.ndim == 1:
            return [(prefix, scores.tolist())]
        names = map("_vs_".join, combinations(model.classes, 2)) if pairwise else model.classes
        return list(zip([f"{prefix}_{name}" for name in names], scores.T.tolist(), strict=True))

    if probabilities:
        columns += by_class("probability", estimator.predict_proba(X))
    if margins:
        columns += by_class("margin", estimator.decision_function(X), model.pairwise)
    return columns


def write_csv(file: IO[bytes], pieces: Iterable[list[tuple[str, Any]]], delimiter: str) -> int:
    """Write pieces that have the same columns, in UTF-8, and count their rows."""
    count = 0
    for columns in pieces:
        names, values = zip(*columns, strict=True)
        rows = [names] * (count == 0) + list(zip(*values, strict=True))
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
            [inert(cell).replace("\r", "\n") if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )
        file.write(text.getvalue().encode())
        count += len(values[0])
    return count
