"""Cross-validated scores for settings, a ladder of Cs at a time, and the record of them all."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier

from widemargin.estimators.inputs import check_classes, check_targets, check_weights
from widemargin.gram import Gram
from widemargin.gram.device import Device
from widemargin.kernels.stored import Store
from widemargin.machines.joint import Joint
from widemargin.machines.multiclass import Binary, Scheme
from widemargin.machines.training import Trainer
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.memory import MEGABYTE
from widemargin.runtime.parameters import check_parameters
from widemargin.runtime.team import Team
from widemargin.selection.folds import Folds, held_out_outputs
from widemargin.selection.scoring import Scorer
from widemargin.solvers import Status

STORED_SHARE = 0.8
"""The share of the memory budget that whole matrices may take."""

Params = dict[str, Any]
Split = tuple[Indices, Indices]


class OutOfTimeError(Exception):
    """The deadline has passed."""


@dataclass(frozen=True)
class Result:
    """One setting's score on each fold."""

    params: Params
    scores: Vector
    seconds: float
    """For each fit. A ladder's time is shared evenly among its fits."""

    @property
    def mean(self) -> float:
        """The mean score, or -∞ if there is none."""
        return float(np.nan_to_num(self.scores.mean(), nan=-np.inf, neginf=-np.inf))

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return float(self.scores.std() / np.sqrt(max(len(self.scores) - 1, 1)))

    @property
    def merit(self) -> tuple[float, ...]:
        """Greater is better. Ties go to the smaller C, the smaller gamma and the wider tube."""
        gamma = (
            np.mean(self.params.get("gamma", self.params.get("kernel__gamma", 0.0)) or 0.0)
            if not isinstance(self.params.get("gamma"), str)
            else 0.0
        )
        return (
            float(f"{self.mean:.12g}"),
            -self.params["C"],
            -float(gamma),
            self.params.get("epsilon", 0.0),
        )


class Trials:
    """`model` on some data and splits. `run` scores settings, and `results` remembers them."""

    def __init__(
        self,
        model: Any,
        X: Data,
        y: Any,
        weights: Vector | None,
        splits: Sequence[Split],
        scorer: Scorer,
        team: Team,
        deadline: float,
        device: Device | None = None,
    ) -> None:
        self.model, self._scorer, self._team, self._deadline = model, scorer, team, deadline
        self._device = device
        self.results: list[Result] = []
        self.endings: set[Status] = set()
        self._weighted, n = weights is not None, X.shape[0]
        self._classes, order = None, np.arange(n)
        if is_classifier(model):
            self._classes, targets, *_ = check_classes(model, y, weights, n)
            order = targets.argsort(kind="stable")
        else:
            targets = check_targets(model, y, n)  # type: ignore[assignment]
        self.X = X if self._classes is None else self._take(X, order, order)
        self.targets: Any = targets[order]
        self.weights = check_weights(weights, n)[order]
        places = order.argsort()
        self._splits = [(places[train], places[test]) for train, test in splits]
        self._schemes: list[Any] = [None] * len(splits)
        table = np.array(
            [np.bincount(train, minlength=n) * self.weights for train, _ in self._splits]
        )
        if not all(len(test) for _, test in splits) or not table.any(axis=1).all():
            raise ValueError("Every fold needs training rows with weight, and test rows.")
        for fold in range(len(table) if self._classes is not None else 0):
            table[fold] = self._weigh_classes(fold, table[fold])
        self._folds = Folds(table, [test for _, test in self._splits])
        self._budget = (device or Device()).budget(model.cache_size, need=64 * n * n)
        self._store = Store(self.X, int(STORED_SHARE * self._budget))
        self._gram: Gram | None = None

    def _take(self, X: Data, rows: Indices, columns: Indices) -> Data:
        return X[np.ix_(rows, columns)] if self.model._precomputed else X[rows]

    def _weigh_classes(self, fold: int, weights: Vector) -> Vector:
        try:
            found = check_classes(
                self.model, np.asarray(self._classes)[self.targets], weights, len(weights)
            )
        except ValueError as error:
            raise ValueError(f"Fold {fold} cannot be fitted. {error}") from None
        self._schemes[fold] = self._scheme(found.present)
        return np.asarray(weights * found.factors[self.targets])

    def _scheme(self, present: Any) -> Scheme:
        kind: type[Scheme] = Binary if len(present) == 2 else self.model._many_classes
        return kind(present)

    @property
    def best(self) -> Result:
        """The best result so far."""
        return max(self.results, key=lambda result: result.merit)

    def run(self, params: Params, Cs: Sequence[float]) -> list[Result]:
        """The results for `params` at each of `Cs`. Those that are on record are not run again."""
        known = {
            r.params["C"]: r for r in self.results if _same(r.params, params | {"C": r.params["C"]})
        }
        if len(fresh := np.array(sorted(set(Cs) - known.keys()), float)):
            start, model = time.monotonic(), copy.copy(self.model).set_params(C=1.0, **params)
            check_parameters(model, model._rules)
            if start > self._deadline and self.results:
                raise OutOfTimeError
            separately = (
                self._scorer.needs_model
                or isinstance(self._schemes[0], Joint)
                or fresh[-1] == np.inf
                or model.n_landmarks
                or (model.gamma == "scale" and model.kernel in ("rbf", "poly", "sigmoid"))
            )
            scores = self._fit_each(model, fresh) if separately else self._share(model, fresh)
            seconds = (time.monotonic() - start) / scores.size
            for C, row in zip(fresh.tolist(), scores, strict=True):
                known[C] = Result(dict(sorted((params | {"C": C}).items())), row, seconds)
                self.results.append(known[C])
        return [known[C] for C in Cs]

    def _share(self, model: Any, Cs: Vector) -> Matrix:
        """The scores, by C and fold, with all that can be shared shared."""
        kernel = model._kernel_for(self.X, self.weights, self._team)
        if self._gram is None or self._gram.kernel != kernel:
            self._gram = None
            self._gram = Gram(
                kernel, self.X, self._team, self._budget / MEGABYTE, self._store, self._device
            )
        settings = replace(
            model._settings(len(self.weights)), deadline=self._deadline, shrinking=model.shrinking
        )
        scheme, offset = None, 0.0
        if self._classes is None:
            offset = float(np.median(self.targets))
        else:
            scheme = self._scheme(np.bincount(self.targets) > 0)
        targets = self.targets - offset if scheme is None else self.targets
        outputs, endings = held_out_outputs(
            self._gram, scheme, targets, self._folds, Cs, Trainer(model._formulation(), settings)
        )
        if Status.TIME_LIMIT in endings and self.results:
            raise OutOfTimeError
        self.endings |= endings
        scores = [
            self._scorer.of_outputs(
                values + offset, scheme, self._classes, self.targets[test], self._test_weights(test)
            )
            for values, scheme, test in zip(outputs, self._schemes, self._folds.tests, strict=True)
        ]
        return np.column_stack(scores)

    def _test_weights(self, test: Indices) -> Vector | None:
        return self.weights[test] if self._weighted else None

    def _fit_each(self, model: Any, Cs: Vector) -> Matrix:
        """The same from real fits, each fold's starting from its last."""
        y = self.targets if self._classes is None else self._classes[self.targets]
        scores = np.empty((len(Cs), len(self._splits)))
        for fold, (train, test) in enumerate(self._splits):
            X, X_test = self._take(self.X, train, train), self._take(self.X, test, train)
            fitted = copy.copy(model).set_params(warm_start=True)
            for k, C in enumerate(Cs.tolist()):
                if time.monotonic() > self._deadline and self.results:
                    raise OutOfTimeError
                fitted.set_params(C=C).fit(X, y[train], self.weights[train])
                scores[k, fold] = self._scorer.of_model(
                    fitted, X_test, y[test], self._test_weights(test)
                )
        return scores


def _same(a: Params, b: Params) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[key], b[key]) for key in a)


def as_table(results: Sequence[Result]) -> dict[str, Any]:
    """The results in the layout of GridSearchCV's `cv_results_`. Scoring is part of the fit time."""
    scores, zeros = np.array([result.scores for result in results]), np.zeros(len(results))
    table: dict[str, Any] = {
        "mean_fit_time": np.array([result.seconds for result in results]),
        "std_fit_time": zeros,
        "mean_score_time": zeros.copy(),
        "std_score_time": zeros.copy(),
    }
    for name in sorted({name for result in results for name in result.params}):
        values = [result.params.get(name) for result in results]
        column = np.fromiter(values, float if all(isinstance(v, float) for v in values) else object)
        table[f"param_{name}"] = np.ma.MaskedArray(column, [name not in r.params for r in results])
    table["params"] = [result.params for result in results]
    table |= {f"split{fold}_test_score": column for fold, column in enumerate(scores.T)}
    ranks = rankdata([-result.merit[0] for result in results], method="min").astype(np.int32)
    return table | {
        "mean_test_score": scores.mean(axis=1),
        "std_test_score": scores.std(axis=1),
        "rank_test_score": ranks,
    }
