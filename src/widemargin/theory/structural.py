"""Structural risk minimisation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.model_selection import ParameterGrid

from widemargin.estimators.delegation import Chooser
from widemargin.estimators.inputs import check_weights
from widemargin.runtime.parameters import (
    NONE,
    POSITIVE,
    ParameterError,
    check_parameters,
    check_values,
    one_of,
)
from widemargin.runtime.team import Team
from widemargin.theory.bounds import DELTA, RATE, vc_confidence
from widemargin.theory.provenance import Provenance, trace
from widemargin.theory.sample import SUPPORTED, Sample

NORM = "max_norm"
LOG_C_RANGE, HALVINGS = (-16.0, 12.0), 14
"""Where, and how finely, the C is sought at which |w| meets a limit."""

_RULES = {
    "strategy": one_of("bound", "limit_confidence", "limit_risk"),
    "capacity": one_of("margin", "dimension"),
    "delta": DELTA,
    "max_confidence": POSITIVE | NONE,
    "max_empirical_risk": RATE,
}


@dataclass(eq=False, repr=False)
class StructuralRiskSearch(ClassifierMixin, MetaEstimatorMixin, Chooser):  # type: ignore[misc]
    """Choose among nested classes of classifiers by training error and capacity, with no folds.

    Parameters
    ----------
    estimator : classifier, or list of classifiers
        A list is the structure itself.
    structure : dict, optional
        Values for the estimator's parameters, such as `{"degree": [1, 2, 3]}`. The special name
        "max_norm" lists limits on |w|, for each of which the largest C within it is found.
    strategy : {"bound", "limit_confidence", "limit_risk"}, default="bound"
        Minimise empirical risk plus confidence term; minimise empirical risk where the confidence
        term is at most `max_confidence`; or take the least capacity where the empirical risk is at
        most `max_empirical_risk`. Ties go to the lesser capacity.
    vc_dimensions : list of numbers, optional
        Each class's VC dimension, in the order of `results_`. They are taken on trust. Other
        libraries' estimators need them.
    capacity : {"margin", "dimension"}, default="margin"
        Otherwise, the estimate min(⌈R²|w|²⌉, N) + 1, which is a heuristic, or N + 1, which is exact
        for linear and polynomial kernels. Several machines count by their mean.
    delta : float, default=0.05
        It is split among the classes.

    Attributes
    ----------
    best_estimator_, best_index_, best_params_
        The chosen class.
    results_ : dict
        For each class its "params", "empirical_risk", "vc_dimension", "confidence" and "bound".
    guaranteed_ : bool
        Whether the bounds are guarantees. That takes two classes, true VC dimensions, no
        weights, and no kernel, scaling or inner search that the sample shaped.

    Examples
    --------
    >>> from widemargin import SVC
    >>> X = np.linspace(-1, 1, 400)[:, None]
    >>> machine = SVC(kernel="poly", gamma=1, coef0=1, C=1000)
    >>> search = StructuralRiskSearch(machine, {"degree": [1, 2, 3, 4]})
    >>> search.fit(X, abs(X[:, 0]) < 0.5).best_params_
    {'degree': 2}
    """

    estimator: Any
    structure: Mapping[str, Sequence[Any]] | None = None
    _: KW_ONLY
    strategy: str = "bound"
    vc_dimensions: Sequence[float] | None = None
    capacity: str = "margin"
    delta: float = 0.05
    max_confidence: float | None = None
    max_empirical_risk: float = 0.0

    @property
    def _template(self) -> Any:
        return self.estimator[0] if isinstance(self.estimator, list | tuple) else self.estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit every class to rows `X` and labels `y`, and choose one."""
        check_parameters(self, _RULES)
        if self.strategy == "limit_confidence" and self.max_confidence is None:
            raise ParameterError("strategy='limit_confidence' needs max_confidence.")
        listed = isinstance(self.estimator, list | tuple)
        grid = list(ParameterGrid(self.structure or {}))
        classes = [
            (each, params)
            for each in (self.estimator if listed else [self.estimator])
            for params in grid
        ]
        if not classes or not all(is_classifier(each) for each, _ in classes):
            raise ParameterError(
                "StructuralRiskSearch needs classifiers: its bound is on the error rate."
            )
        stated = self.vc_dimensions
        if stated is not None and len(stated) != len(classes):
            raise ParameterError(
                f"There are {len(classes)} classes, but {len(stated)} vc_dimensions."
            )
        for limit in (self.structure or {}).get(NORM, ()):
            check_values(type(self).__name__, max_norm=(limit, POSITIVE))
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        delta, models, table, preset = self.delta / len(classes), [], [], True
        for k, (estimator, params) in enumerate(classes):
            model = clone(estimator).set_params(
                **{key: value for key, value in params.items() if key != NORM}
            )
            model = (
                _within_norm(model, params[NORM], X, y, weighted)
                if NORM in params
                else model.fit(X, y, **weighted)
            )
            wrong = model.predict(X) != np.asarray(y).ravel()
            n = np.count_nonzero(weights := check_weights(sample_weight, len(wrong)))
            origin = trace(model, X)
            preset = preset and not origin.taints and origin.candidates == 1
            parts = (
                [(stated[k], n)]
                if stated is not None
                else self._capacities(origin, params.get(NORM), y, sample_weight)
            )
            confidence = np.mean([vc_confidence(h, int(rows), delta) for h, rows in parts])
            table.append(
                (
                    np.average(wrong, weights=weights),
                    np.mean([float(min(h, 1e300)) for h, _ in parts]),
                    confidence,
                )
            )
            models.append(model)
        risk, capacity, confidence = np.array(table).T
        self.results_ = {
            "params": [
                params | ({"estimator": each} if listed else {}) for each, params in classes
            ],
            "empirical_risk": risk,
            "vc_dimension": capacity,
            "confidence": confidence,
            "bound": risk + confidence,
        }
        self.best_index_ = self._choose(risk, capacity, confidence)
        self.best_estimator_, self.best_params_ = (
            models[self.best_index_],
            self.results_["params"][self.best_index_],
        )
        self.n_preset_candidates_ = None if NORM in grid[0] else len(classes)
        exact = preset and (stated is not None or self.capacity == "dimension")
        self.guaranteed_ = exact and len(self.classes_) == 2 and sample_weight is None
        return self

    def _capacities(
        self, origin: Provenance, norm: float | None, y: Any, sample_weight: Any
    ) -> list[tuple[float, int]]:
        """Each machine's VC dimension and rows."""
        if not isinstance(origin.model, SUPPORTED):
            raise ParameterError(
                f"The capacity of {type(origin.model).__name__} is unknown. Give vc_dimensions."
            )
        with Team(origin.model.n_jobs) as team:
            sample = Sample(
                origin.model, origin.rows, y, sample_weight, team, virtual=origin.virtual
            )
            if self.capacity == "dimension" and sample.dimension == math.inf:
                raise ParameterError(
                    f"{sample.kernel!r} has no finite dimension. Use capacity='margin'."
                )
            if self.capacity == "margin" and not sample.definite:
                raise ValueError(
                    f"{sample.kernel!r} is not positive definite, so it has no margin."
                )
            by_margin = self.capacity == "margin"
            return [
                (sample.capacity(m, norm) if by_margin else sample.dimension + 1, len(m.rows))
                for m in sample.machines
            ]

    def _choose(self, risk: Any, capacity: Any, confidence: Any) -> int:
        allowed, keys = np.ones(len(risk), bool), (capacity, risk + confidence)
        if self.strategy == "limit_confidence":
            allowed, keys = confidence <= self.max_confidence, (capacity, risk)
            problem = (
                f"confidence term within {self.max_confidence}: the least is {confidence.min():.4g}"
            )
        elif self.strategy == "limit_risk":
            allowed, keys = risk <= self.max_empirical_risk, (risk, capacity)
            problem = (
                f"empirical risk within {self.max_empirical_risk}: the least is {risk.min():.4g}"
            )
        if not allowed.any():
            raise ValueError(f"No class has its {problem}. Raise the limit.")
        return int(np.lexsort((*keys, ~allowed))[0])


def _within_norm(model: Any, limit: float, X: Any, y: Any, weighted: dict[str, Any]) -> Any:
    """The fit at the largest C whose |w| is within the limit. |w| never falls as C grows."""
    if not (hasattr(model, "C") and hasattr(type(model), "margin_")):
        raise ParameterError(f"{NORM} needs a kernel machine with a C, not {type(model).__name__}.")
    low, high = LOG_C_RANGE
    search = clone(model).set_params(warm_start=True)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        fits = (
            2 / search.set_params(C=math.exp(middle)).fit(X, y, **weighted).margin_.min() <= limit
        )
        low, high = (middle, high) if fits else (low, middle)
    return model.set_params(C=math.exp(low)).fit(X, y, **weighted)
