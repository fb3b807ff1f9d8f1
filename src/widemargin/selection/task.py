"""What a search is asked: a model, checked data, splits and a scorer."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from widemargin.estimators.inputs import check_classes, check_targets, check_weights
from widemargin.runtime.arrays import Data, Indices, Vector
from widemargin.selection.scoring import Scorer

FEW = 20
"""Rows of each class, and of each test set, that a sample keeps however small it is."""


@dataclass(frozen=True)
class Task:
    """A classifier's `targets` number its `classes`. A regressor has no classes."""

    model: Any
    X: Data
    targets: Any
    classes: Any
    weights: Vector | None
    splits: list[tuple[Indices, Indices]]
    scorer: Scorer

    @classmethod
    def checked(
        cls, model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, cv: Any, scoring: Any
    ) -> Self:
        """The task that a user's arguments describe. A classifier's rows are sorted by class."""
        X, scorer, classifies = model._begin(X), Scorer(model, scoring), is_classifier(model)
        everyone = np.arange(n := X.shape[0])
        weights = None if sample_weight is None else check_weights(sample_weight, n)
        found = (
            check_classes(model, y, weights, n)
            if classifies
            else (None, check_targets(model, y, n))
        )
        task = cls(model, X, found[1], found[0], weights, [], scorer)
        for train, test in check_cv(cv, task.y, classifier=classifies).split(X, task.y, groups):
            task.splits.append((everyone[train], everyone[test]))
        if not task.splits:
            raise ValueError("cv gave no splits.")
        return task.on(task.targets.argsort(kind="stable")) if classifies else task

    @property
    def y(self) -> Any:
        """The targets as the user gave them."""
        return self.targets if self.classes is None else self.classes[self.targets]

    def rows(self, rows: Indices, training: Indices) -> Data:
        """Some rows, as a model that is fitted to the `training` rows takes them."""
        return self.X[np.ix_(rows, training)] if self.model._precomputed else self.X[rows]

    def weights_of(self, rows: Indices) -> Vector | None:
        """Some rows' weights, if any were given."""
        return None if self.weights is None else self.weights[rows]

    def on(self, kept: Indices) -> Self:
        """The same splits, on only these rows, in this order."""
        places = np.full(len(self.targets), -1)
        places[kept] = np.arange(len(kept))
        splits = [(places[a][places[a] >= 0], places[b][places[b] >= 0]) for a, b in self.splits]
        X, weights = self.rows(kept, kept), self.weights_of(kept)
        return replace(self, X=X, targets=self.targets[kept], weights=weights, splits=splits)

    def sample(self, count: int) -> Self:
        """The task on a seeded draw of about `count` rows."""
        n = len(self.targets)
        chance = np.full(n, count / n)
        if self.classes is not None:
            chance = np.maximum(chance, FEW / np.bincount(self.targets)[self.targets])
        for _, test in self.splits:
            chance[test] = np.maximum(chance[test], FEW / max(len(test), 1))
        return self.on(np.flatnonzero(np.random.default_rng(0).random(n) < chance))
