"""Estimators that choose their own C and gamma by cross-validation."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils.validation import check_is_fitted

from widemargin.devices import open_device
from widemargin.estimators import SVC, SVR
from widemargin.estimators.control import SECONDS, warn
from widemargin.estimators.delegation import Chooser
from widemargin.estimators.inputs import check_classes, check_targets, check_weights
from widemargin.kernels import Kernel
from widemargin.runtime.arrays import Data, Indices, Vector
from widemargin.runtime.parameters import FLAG, ParameterError, check_parameters
from widemargin.runtime.progress import Progress
from widemargin.runtime.team import Team
from widemargin.selection.automatic import EPSILON_RANGE, GAMMA_RANGE, Axis, Explorer
from widemargin.selection.scoring import Scorer
from widemargin.selection.trials import OutOfTimeError, Params, Result, Split, Trials, as_table
from widemargin.solvers import Status

LARGE, SAMPLE_ROWS = 8000, 4000
"""Beyond LARGE rows, the automatic search walks on a sample, and only climbs on them all."""

USUAL_LADDERS = 14
"""About how many ladders an automatic search runs, for the progress bar."""


@dataclass(kw_only=True, eq=False, repr=False)
class _Search(Chooser):
    Cs: Any = None
    gammas: Any = None
    param_grid: Mapping[str, Sequence[Any]] | None = None
    cv: Any = None
    scoring: Any = None
    refit: bool = True
    max_time: float | None = None
    verbose: bool | int = False
    kernel: Any = "rbf"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    cache_size: float | None = None
    n_jobs: int | None = None
    device: Any = None

    _machine: ClassVar[type[SVC | SVR]]

    @property
    def _template(self) -> Any:
        shared = {field.name for field in fields(self)} & {
            field.name for field in fields(self._machine)
        }
        return self._machine(
            **{name: getattr(self, name) for name in shared - {"max_time", "verbose"}}
        )

    def _axes(self, trials: Trials) -> tuple[Axis, list[Axis]]:
        """The axis of C, and the others."""
        model, others = trials.model, []
        if model.kernel in ("rbf", "poly", "sigmoid"):
            unit = float(model._kernel_for(trials.X, trials.weights, Team(self.n_jobs)).gamma)
            # A polynomial's gamma mostly rescales it, as C does, and a large one makes it stiff.
            span = GAMMA_RANGE if model.kernel == "rbf" else (2.0**-6, 2.0**2)
            others.append(
                Axis("gamma", _values("gammas", self.gammas, unit / 100, unit * 100), unit, span)
            )
        elif self.gammas is not None:
            if not (isinstance(model.kernel, Kernel) and "gamma" in model.kernel.get_params()):
                raise ParameterError(
                    f"{model.kernel!r} has no gamma. Use param_grid for its parameters."
                )
            others.append(Axis("kernel__gamma", _values("gammas", self.gammas, 1e-3, 10)))
        return Axis("C", _values("Cs", self.Cs, 1e-2, 1e3)), others

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and then refit on all the rows. `groups` go to the splitter."""
        check_parameters(self, {"max_time": SECONDS, "refit": FLAG})
        deadline = time.monotonic() + (self.max_time or math.inf)
        self.__dict__.pop("best_estimator_", None)
        model = self._template
        rows, scorer = model._begin(X), Scorer(model, self.scoring)
        n = rows.shape[0]
        weights = None if sample_weight is None else check_weights(sample_weight, n)
        if is_classifier(model):
            classes, labels, *_ = check_classes(model, y, weights, n)
            targets = classes[labels]
        else:
            targets = check_targets(model, y, n)
        splits = [
            (np.arange(n)[a], np.arange(n)[b])
            for a, b in check_cv(self.cv, targets, classifier=is_classifier(model)).split(
                rows, targets, groups
            )
        ]
        if not splits:
            raise ValueError("cv gave no splits.")
        with Team(self.n_jobs) as team, open_device(self.device) as device:

            def trials_on(kept: Indices | None = None) -> Trials:
                data = (
                    (rows, targets, weights, splits)
                    if kept is None
                    else _restricted(model, rows, targets, weights, splits, kept)
                )
                return Trials(model, *data, scorer, team, deadline, device)

            def farm(
                ladders: list[Params], Cs: Sequence[float]
            ) -> Iterator[tuple[list[Result], set[Status]]]:
                """Whole ladders go to a cluster's workers, and keep their sharing there."""
                local = clone(model).set_params(device=None)
                build = partial(
                    _trials_there,
                    local,
                    rows,
                    targets,
                    weights,
                    splits,
                    scorer,
                    deadline - time.monotonic(),
                )
                return device.farm(
                    build, partial(_run_there, Cs), [tuple(each.items()) for each in ladders]
                )

            results, endings = self._search(
                trials_on,
                farm if device.remote else None,
                _sample(targets, is_classifier(model)) if n > LARGE else None,
            )
        for ending in endings - {Status.OPTIMAL}:
            warn(
                f"Some of {type(self).__name__}'s fits stopped because {ending.value}.",
                ConvergenceWarning,
            )
        self.cv_results_, self.n_splits_ = as_table(results), len(splits)
        self.best_index_ = max(range(len(results)), key=lambda k: results[k].merit)
        best = results[self.best_index_]
        if best.mean == -np.inf:
            raise ValueError("No setting has a score on every fold. Check cv and scoring.")
        self.best_params_, self.best_score_, self.C_ = best.params, best.mean, best.params["C"]
        if self.refit:
            self.best_estimator_ = clone(model).set_params(**best.params).fit(X, y, sample_weight)
        return self

    def _search(
        self, trials_on: Any, farm: Any, sample: Indices | None
    ) -> tuple[list[Result], set[Status]]:
        trials = scouts = trials_on()
        C, others = self._axes(trials)
        grid = {axis.name: axis.given for axis in (C, *others)}
        if clash := grid.keys() & (self.param_grid or {}).keys():
            raise ParameterError(f"param_grid may not name {min(clash)!r}, which has its own list.")
        fixed, given = list(ParameterGrid(self.param_grid or {})), None not in grid.values()
        # A kernel's settings stay together, so that its Gram matrix is made once.
        ladders = [each | rest for each in fixed for rest in _product(others)] if given else []
        preset = given and not any(
            isinstance(getattr(self, name, None), Integral) for name in ("gammas", "epsilons")
        )
        self.n_preset_candidates_ = len(ladders) * len(grid["C"] or ()) if preset else None
        total = len(ladders) or USUAL_LADDERS * len(fixed)
        with Progress(type(self).__name__, total, shown=bool(self.verbose)) as progress:
            try:
                for found, endings in farm(ladders, C.given) if farm else ():
                    trials.results += found
                    trials.endings |= endings
                for params in ladders:
                    trials.run(params, C.given)
                    progress.advance(1)
                if given:
                    points = ParameterGrid(grid | dict(self.param_grid or {}))
                    return [
                        trials.run({k: v for k, v in p.items() if k != "C"}, [p["C"]])[0]
                        for p in points
                    ], trials.endings
                scouts = trials if sample is None else trials_on(sample)
                explorers = [
                    Explorer(C, others, each, lambda: progress.advance(1)) for each in fixed
                ]
                explorer, best = max(
                    ((e, e.walk(scouts)) for e in explorers), key=lambda pair: pair[1].merit
                )
                explorer.climb(trials, best.params)
            except OutOfTimeError:
                warn(
                    f"{type(self).__name__} reached max_time, and chose among the settings tried so far.",
                    ConvergenceWarning,
                )
        done = (
            trials
            if trials.results and not (trials is not scouts and Status.TIME_LIMIT in trials.endings)
            else scouts
        )
        return done.results, done.endings

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The refitted model's score, by `scoring`."""
        check_is_fitted(self)
        return Scorer(self.best_estimator_, self.scoring).of_model(
            self.best_estimator_, X, y, sample_weight
        )


def _trials_there(
    model: Any,
    X: Data,
    y: Any,
    weights: Any,
    splits: Any,
    scorer: Scorer,
    seconds: float,
    team: Team,
) -> Trials:
    return Trials(model, X, y, weights, splits, scorer, team, time.monotonic() + seconds)


def _run_there(
    Cs: Sequence[float], trials: Trials, params: Any
) -> tuple[list[Result], set[Status]]:
    try:
        return trials.run(dict(params), Cs), trials.endings
    except OutOfTimeError:
        return [], trials.endings


def _values(name: str, given: Any, low: float, high: float) -> list[float] | None:
    """A list as it is, or for a count, that many values from `low` to `high`."""
    if given is None:
        return None
    values = (
        np.geomspace(low, high, given)
        if isinstance(given, Integral) and given > 0
        else np.asarray(given)
    )
    if (
        values.ndim != 1
        or not len(values)
        or values.dtype.kind not in "iuf"
        or not (values > 0 if name == "Cs" else values >= 0).all()
    ):
        raise ParameterError(
            f"{name} must be a list of positive numbers, or a count. Got {given!r} instead."
        )
    return list(map(float, values))


def _product(axes: Sequence[Axis]) -> list[dict[str, float]]:
    return [
        dict(zip((axis.name for axis in axes), values, strict=True))
        for values in product(*(axis.given or () for axis in axes))
    ]


def _sample(targets: Any, classifies: bool) -> Indices:
    """About SAMPLE_ROWS rows, with every rare class whole."""
    rng, keep = np.random.default_rng(0), np.full(len(targets), SAMPLE_ROWS / len(targets))
    if classifies:
        _, labels, counts = np.unique(targets, return_inverse=True, return_counts=True)
        keep = np.maximum(keep, 20 / counts[labels])
    return np.flatnonzero(rng.random(len(targets)) < keep)


def _restricted(
    model: Any, X: Data, y: Any, weights: Vector | None, splits: Sequence[Split], kept: Indices
) -> tuple[Data, Any, Vector | None, list[Split]]:
    """The data and the same splits, with only the rows `kept`. Tiny test sets stay whole."""
    kept = np.union1d(kept, np.concatenate([test[:20] for _, test in splits]))
    places = np.full(len(y), -1)
    places[kept] = np.arange(len(kept))
    fewer = [
        (places[train][places[train] >= 0], places[test][places[test] >= 0])
        for train, test in splits
    ]
    return (
        X[np.ix_(kept, kept)] if model._precomputed else X[kept],
        y[kept],
        None if weights is None else weights[kept],
        fewer,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class SVCCV(ClassifierMixin, _Search):  # type: ignore[misc]
    """`SVC`, with C and gamma chosen by cross-validation.

    Parameters
    ----------
    Cs, gammas : list of floats or int, optional
        The values to try, or how many. Whichever is left out is searched automatically, outward
        from the data's own scale. A kernel object is left as it is unless `gammas` are given.
    param_grid : dict, optional
        Values for other parameters, such as `{"degree": [2, 3]}` or `{"kernel__order": [1, 2]}`.
    cv : int, splitter or list of splits, optional
        As in GridSearchCV. By default, 5 stratified folds.
    scoring : str or scorer, optional
        As in GridSearchCV, with one metric. By default, accuracy.
    refit : bool, default=True
        Whether to fit the best setting on all the rows.
    max_time : float, optional
        Seconds after which the search ends with the best so far. The refit comes on top.
    kernel, degree, coef0, loss, multiclass, probability, class_weight, break_ties, tol
        As in `SVC`.
    cache_size, verbose, n_jobs, device
        As in `SVC`.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_
        As in GridSearchCV. Ties go to the smaller C, and then to the smaller gamma.
    C_ : float
        The chosen C.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> SVCCV(Cs=[0.01, 1], gammas=[0.1, 100]).fit(*load_iris(return_X_y=True)).best_params_
    {'C': 1.0, 'gamma': 0.1}
    """

    loss: str = "hinge"
    multiclass: str = "ovo"
    probability: bool = False
    class_weight: Mapping[Any, float] | str | None = None
    break_ties: bool = True

    _machine, score = SVC, _Search.score


@dataclass(kw_only=True, eq=False, repr=False)
class SVRCV(RegressorMixin, _Search):  # type: ignore[misc]
    """`SVR`, with C, gamma and epsilon chosen by cross-validation.

    Parameters
    ----------
    epsilons : list of floats or int, optional
        The tubes to try. Left out, they are searched automatically, from a tenth of the target's
        standard deviation; but beside given `Cs` and `gammas`, epsilon is `SVR`'s 0.1.
    Cs, gammas, param_grid, cv, scoring, refit, max_time
        As in `SVCCV`, which also explains the attributes. The default score is R².
    kernel, degree, coef0, loss, tol, cache_size, verbose, n_jobs, device
        As in `SVR`.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-3, 3, (100, 1))
    >>> SVRCV().fit(X, 1000 * np.sin(X[:, 0])).best_score_ > 0.99
    True
    """

    epsilons: Any = None
    loss: str = "epsilon_insensitive"

    _machine, score = SVR, _Search.score

    def _axes(self, trials: Trials) -> tuple[Axis, list[Axis]]:
        C, others = super()._axes(trials)
        spread = math.sqrt(np.cov(trials.targets, aweights=trials.weights, ddof=0)) or 1.0
        if self.epsilons is not None or any(axis.given is None for axis in (C, *others)):
            values = _values("epsilons", self.epsilons, spread / 100, spread / 2)
            others.append(Axis("epsilon", values, spread / 10, EPSILON_RANGE))
            trials.model.tol *= (
                1 if values and self.Cs is not None else spread
            )  # tol is in y's units
        return Axis("C", C.given, spread if self.loss == "epsilon_insensitive" else 1.0), others
