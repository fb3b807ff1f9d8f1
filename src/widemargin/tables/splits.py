"""Which rows are held out, and how the rest fall into folds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from widemargin.runtime.arrays import Indices
from widemargin.tables.names import quoted, word_key
from widemargin.tables.settings import Settings
from widemargin.tables.table import Table

Split = tuple[Indices, Indices]


@dataclass(frozen=True)
class Splitter:
    """Splits at random within each class, or by whole groups, or into earlier and later rows."""

    keys: Any
    """For each of the table's rows, its class, its group or its time."""
    by: str
    """One of "class", "group" and "time"."""
    seed: int

    @classmethod
    def of(cls, table: Table, rows: Indices, classes: Any, settings: Settings) -> Self:
        """The splitter for the `rows` that have a target."""
        if settings.group and settings.time:
            raise ValueError("Give --group or --time, not both.")
        if not (column := settings.group or settings.time):
            return cls(classes, "class", settings.seed)
        name = table.find(column)
        if settings.group:
            words, places = table.words(name)
            groups = np.unique([word_key(word) for word in words], return_inverse=True)[1]
            keys = np.append(groups, np.nan)[places]
        else:
            keys = table.dates(name) if table.kind(name) == "date" else table.numbers(name)
        if (absent := np.isnan(keys[rows])).any():
            raise table.error(name, rows[absent.argmax()], "is missing, and the split needs it.")
        if len(np.unique(keys[rows])) < 3:
            raise ValueError(f"To split by {quoted(name)}, it needs at least 3 different values.")
        return cls(keys, "group" if settings.group else "time", settings.seed)

    def hold_out(self, rows: Indices, share: float) -> Split:
        """The rows to learn from, and about `share` of them to test on."""
        keys, rng = self.keys[rows], np.random.default_rng(self.seed)
        if self.by == "class":
            order = self._shuffled_by_class(keys)
            held = np.zeros(len(rows), bool)
            held[order] = np.diff(np.floor(np.arange(len(rows) + 1) * share + rng.random())) > 0
            for whole in np.setdiff1d(keys, keys[~held]):
                held[np.argmax(keys == whole)] = False  # every class is learnt
        else:
            distinct, places = np.unique(keys, return_inverse=True)
            ranks = places if self.by == "time" else rng.permutation(len(distinct))[places]
            before = np.bincount(ranks).cumsum()[:-1]
            held = ranks > np.abs(before - (1 - share) * len(rows)).argmin()
        return rows[~held], rows[held]

    def folds(self, rows: Indices, count: int) -> list[Split]:
        """Up to `count` pairs of training and test places among `rows`."""
        keys, places = self.keys[rows], np.arange(len(rows))
        if self.by == "class":
            tests = [np.sort(self._shuffled_by_class(keys)[k::count]) for k in range(count)]
            return [(np.setdiff1d(places, test), test) for test in tests if len(test)]
        if (distinct := len(np.unique(keys))) < 2:
            raise ValueError(f"One {self.by} is left to tune on. Lower --holdout, or fix --C.")
        if self.by == "group":
            from sklearn.model_selection import GroupKFold  # slow to import

            return list(GroupKFold(min(count, distinct)).split(places, groups=keys))
        cuts = np.quantile(keys, np.arange(1, count + 1) / (count + 1), method="lower")
        periods = np.unique(
            np.append(cuts[cuts < keys.max()], [] if cuts[0] < keys.max() else keys.min())
        )
        ages = periods.searchsorted(keys)
        return [(places[ages < k], places[ages == k]) for k in range(1, len(periods) + 1)]

    def _shuffled_by_class(self, keys: Any) -> Indices:
        return np.lexsort((np.random.default_rng(self.seed).random(len(keys)), keys))
