"""What each column is good for."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from widemargin.runtime.arrays import Indices, Vector
from widemargin.tables.names import fold, quoted
from widemargin.tables.steps import TERM, Category, Date, Indexed, Number, Step, String, Text
from widemargin.tables.table import Table

ENOUGH_ROWS = 20
"""With fewer values than this, it means little that all of them differ."""

NEARLY_ALL = 0.9
ID_NAME = re.compile(
    r"(^| )(id|uuid|guid)$|^id |^(index|row|key|no\.?|#|unnamed: 0|index level 0)$"
)
AMOUNT = re.compile(r"(?:[A-Z]{3} |[-<>~≈] ?)?\d[\d.,: ]*\D{0,10}$")
"""Such as "12 kg", "USD 5" or "1:30"."""

IDENTIFIER = "it looks like an identifier (to use it: --numeric, --categorical or --text)"
AS_CATEGORIES = "To train on the column as categories, give its name to --categorical."
CONSTANT, EMPTY = "it has one value", "it is empty"


def choose_steps(
    table: Table, rows: Indices, roles: Mapping[str, str], *, scale: bool, strings: bool
) -> tuple[list[Step], dict[str, str]]:
    """The steps that `rows` call for, and the reason why each other column is left out.

    A role is "number", "category" or "text", or else a reason to leave the column out.
    """
    steps: list[Step] = []
    left_out = {}
    if table.indexed is not None:
        steps.append(Indexed.fit(table, "features", rows))
    for name in table.columns:
        role = roles.get(name) or _role(table, name, rows)
        if role in ("number", "date"):
            values = (table.numbers if role == "number" else table.dates)(
                name, advice=AS_CATEGORIES
            )
            role = EMPTY if np.isnan(values[rows]).all() else role
        if strings and role in ("text", "category", IDENTIFIER) and table.kind(name) == "word":
            steps.append(String(name))
        elif role in _FITS:
            steps.append(_FITS[role](table, name, rows))
        else:
            left_out[name] = role
    if strings and [step.kind for step in steps] != ["string"]:
        raise ValueError("A string kernel needs one column of text. Give the others to --ignore.")
    if not sum(step.width for step in steps):
        reasons = "; ".join(f"{quoted(n)}: {why}" for n, why in list(left_out.items())[:8])
        raise ValueError(f"{table.source.path} has no column to learn from. {reasons}.")
    return steps if scale else list(map(_unscaled, steps)), left_out


_FITS = {"number": Number.fit, "date": Date.fit, "category": Category.fit, "text": Text.fit}


def _unscaled(step: Step) -> Step:
    if isinstance(step, Indexed):
        return replace(step, scales=np.ones(step.width))
    return replace(step, centre=0.0, scale=1.0) if type(step) is Number else step


def _role(table: Table, name: str, rows: Indices) -> str:
    column = table.columns[name].take(rows)
    texts = column.drop_null()
    distinct = len(texts.unique())
    if not distinct or (distinct == 1 and not column.null_count):
        return CONSTANT if distinct else EMPTY
    if ID_NAME.search(fold(re.sub("(?<=[a-z])(?=I[dD]$)", " ", name))) and 2 * distinct > len(
        texts
    ):
        return IDENTIFIER
    kind, varied = table.kind(name), distinct >= max(NEARLY_ALL * len(texts), ENOUGH_ROWS)
    if kind == "number" and varied:
        return _varied_numbers(table, name, table.numbers(name, AS_CATEGORIES)[rows])
    if kind != "word":
        return kind
    sample = texts[:: max(len(texts) // 1000, 1)].to_pylist()
    if np.mean([bool(AMOUNT.match(text)) for text in sample]) > 0.5 and distinct > 10:
        table.source.note(
            f"Did not read {quoted(name)} as numbers, since it has text among its digits. If they "
            "are amounts, remove that text."
        )
    spaced = np.mean([" " in text or not text.isascii() for text in sample]) > 0.5
    terms = np.mean([len(re.findall(TERM, text)) for text in sample]) if spaced else 1
    if (terms >= 3 and 2 * distinct > len(texts)) or (terms >= 5 and distinct > ENOUGH_ROWS):
        return "text"
    return IDENTIFIER if varied else "category"


def _varied_numbers(table: Table, name: str, numbers: Vector) -> str:
    """Row numbers are identifiers. Other long whole numbers may as well be prices."""
    numbers = numbers[~np.isnan(numbers)]
    if (numbers % 1 != 0).any():
        return "number"
    counts = len(np.unique(numbers)) == len(numbers) and np.ptp(numbers) < 1.1 * len(table)
    years = numbers.min() > 1500 and numbers.max() < 2200
    if counts and not years:
        return IDENTIFIER
    if numbers.min() >= 10_000:
        table.source.note(
            f"Used {quoted(name)} as a number, though nearly all its values differ. "
            "If it is an identifier, give it to --ignore."
        )
    return "number"
