"""A classifier that tunes itself by gradient descent on a bound."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import ClassifierMixin

from widemargin.estimators import SVC
from widemargin.estimators.control import JOBS
from widemargin.estimators.delegation import Chooser
from widemargin.estimators.inputs import CLASS_WEIGHT, check_classes, check_rows
from widemargin.kernels import Gaussian
from widemargin.machines.fingerprint import row_fingerprints
from widemargin.runtime.arrays import Data, Indices, Vector
from widemargin.runtime.blas import single_threaded
from widemargin.runtime.parameters import COUNT, FLAG, check_parameters, one_of
from widemargin.runtime.team import Team
from widemargin.theory.criteria import Criterion
from widemargin.tiles.moments import column_moments

MOST_ROWS = 2000
"""Rows on which the criterion is descended. It holds matrices over their support vectors."""

LOG_C_LIMITS, LOG_GAMMA_REACH = (-6.0, 9.0), (-12.0, 7.0)
"""Where log C may go, and how far a log gamma may go from its start."""

_RULES = {
    "criterion": one_of("radius_margin", "span"),
    "per_feature": FLAG,
    "max_iter": COUNT,
    "class_weight": CLASS_WEIGHT,
    "n_jobs": JOBS,
}


@dataclass(kw_only=True, eq=False, repr=False)
class RadiusMarginSVC(ClassifierMixin, Chooser):  # type: ignore[misc]
    """A Gaussian machine with squared slack, whose C and gamma are chosen without folds.

    Parameters
    ----------
    criterion : {"radius_margin", "span"}, default="radius_margin"
        R²·|w|²/n, or the smoothed span estimate of the leave-one-out error. With many classes it
        is summed over the pairs. The descent is local, and uses at most 2,000 of the rows.
        Equal rows count as one, with their weights summed.
    per_feature : bool, default=False
        Whether each feature has a gamma of its own. Those of irrelevant features shrink.
    max_iter : int, default=50
        The most steps in each stage of the descent.
    class_weight, n_jobs
        As in `SVC`.

    Attributes
    ----------
    C_, gamma_ : float, and float or ndarray of shape (n_features,)
        The choice.
    criterion_ : float
        The criterion there.
    best_estimator_ : SVC
        The fit on all rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(80, 3))
    >>> int(RadiusMarginSVC(per_feature=True).fit(X, X[:, 1] > 0).gamma_.argmax())
    1
    """

    criterion: str = "radius_margin"
    per_feature: bool = False
    max_iter: int = 50
    class_weight: Mapping[Any, float] | str | None = None
    n_jobs: int | None = None

    @property
    def _template(self) -> SVC:
        return SVC(loss="squared_hinge", class_weight=self.class_weight, n_jobs=self.n_jobs)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose C and gamma for rows `X` and labels `y`, and fit with them."""
        check_parameters(self, _RULES)
        model = self._template
        rows = check_rows(model, X, reset=True)
        _, labels, weights, factors, _ = check_classes(model, y, sample_weight, rows.shape[0])
        rows, labels, weights = _distinct(rows, labels, weights)
        shares = weights * factors[labels]
        kept = _sample(labels, shares.nonzero()[0])
        rows, labels = rows[kept], labels[kept]
        pairs = (
            (((labels == i) | (labels == j)).nonzero()[0], i)
            for i, j in combinations(np.unique(labels), 2)
        )
        contests = [(members, 2.0 * (labels[members] == i) - 1) for members, i in pairs]
        with Team(self.n_jobs) as team, single_threaded():
            _, variances = column_moments(rows, weights[kept], team)
            criterion = Criterion("radius_margin", rows, shares[kept], contests, team)
            logs = self._descend(criterion, np.array([0, -np.log(variances.sum() or 1)]))
            if self.per_feature and len(variances) > 1:
                # One width may have found no signal, or suit only the widest column.
                even = np.append(logs[0], np.full(len(variances), logs[1]))
                own = np.append(0, -np.log(len(variances) * np.where(variances > 0, variances, 1)))
                ends = [self._descend(criterion, start) for start in (even, own)]
                logs = min(ends, key=lambda end: criterion(end)[0])
            if self.criterion == "span":
                criterion.name = "span"
                logs = self._descend(criterion, logs)
            self.criterion_, _ = criterion(logs)
        self.C_ = float(np.exp(logs[0]))
        self.gamma_: Any = np.exp(logs[1:]) if self.per_feature else float(np.exp(logs[1]))
        self.best_estimator_ = model.set_params(C=self.C_, kernel=Gaussian(self.gamma_)).fit(
            X, y, sample_weight
        )
        return self

    def _descend(self, criterion: Criterion, start: Vector) -> Vector:
        def logarithm(logs: Vector) -> tuple[float, Vector]:
            value, gradient = criterion(logs)
            return float(np.log(value)), gradient / value

        limits = [LOG_C_LIMITS, *(start[1:, None] + LOG_GAMMA_REACH)]
        options = {"maxiter": self.max_iter, "ftol": 1e-6, "gtol": 1e-5}
        return np.asarray(minimize(logarithm, start, jac=True, bounds=limits, options=options).x)


def _distinct(X: Data, labels: Indices, weights: Vector) -> tuple[Data, Indices, Vector]:
    """Equal rows as one, in a fixed order. A row's copy would hide the cost of leaving it out."""
    keys = np.column_stack([row_fingerprints(X), labels])
    _, first, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return X[first], labels[first], np.bincount(places.ravel(), weights).astype(float)


def _sample(labels: Indices, rows: Indices) -> Indices:
    """At most MOST_ROWS of `rows`, and one more of each class in case it has none."""
    if len(rows) <= MOST_ROWS:
        return rows
    drawn = np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)
    return np.union1d(drawn, rows[np.unique(labels[rows], return_index=True)[1]])
