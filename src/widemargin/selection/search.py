"""Estimators that choose their own C and gamma by cross-validation."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.utils.validation import check_is_fitted

from widemargin.devices import open_device
from widemargin.estimators import SVC, SVR
from widemargin.estimators.control import SECONDS, warn
from widemargin.estimators.delegation import Chooser
from widemargin.estimators.inputs import check_weights
from widemargin.estimators.named_kernels import takes_gamma
from widemargin.kernels import Kernel
from widemargin.runtime.parameters import (
    COST,
    COUNT,
    FLAG,
    NOT_NEGATIVE,
    ParameterError,
    check_parameters,
)
from widemargin.runtime.progress import Progress
from widemargin.runtime.team import Team
from widemargin.selection.automatic import EPSILON_RANGE, GAMMA_RANGE, Axis, Explorer
from widemargin.selection.results import Params, Result, as_table, best_of
from widemargin.selection.scoring import Scorer
from widemargin.selection.task import Task
from widemargin.selection.trials import OutOfTimeError, Trials
from widemargin.solvers import Status

LARGE, SAMPLE_ROWS = 8000, 4000
"""Beyond LARGE rows, the automatic search walks on a sample, and only climbs on them all."""

ROUGHNESS = 30
"""The factor on `tol` in an automatic search. It moves a score far less than the folds do."""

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
        names = {field.name for field in fields(self._machine)} - {"max_time", "verbose"}
        return self._machine(**{name: value for name, value in vars(self).items() if name in names})

    def _axes(self, task: Task) -> tuple[Axis, list[Axis]]:
        """The axis of C, and the others."""
        kernel, others = task.model.kernel, []
        if takes_gamma(kernel):
            weights = check_weights(task.weights, len(task.targets))
            unit = float(task.model._kernel_for(task.X, weights, Team(1)).gamma)
            # A polynomial's gamma mostly rescales it, as C does, and a large one makes it stiff.
            span = GAMMA_RANGE if kernel == "rbf" else (2.0**-6, 2.0**2)
            others = [
                Axis("gamma", _values("gammas", self.gammas, unit / 100, unit * 100), unit, span)
            ]
        elif self.gammas is not None:
            if not (isinstance(kernel, Kernel) and "gamma" in kernel.get_params()):
                raise ParameterError(f"{kernel!r} has no gamma. Use param_grid for its parameters.")
            others = [Axis("kernel__gamma", _values("gammas", self.gammas, 1e-3, 10))]
        return Axis("C", _values("Cs", self.Cs, 1e-2, 1e3)), others

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and then refit on all the rows. `groups` go to the splitter."""
        check_parameters(self, {"max_time": SECONDS, "refit": FLAG})
        deadline = time.monotonic() + (self.max_time or math.inf)
        self.__dict__.pop("best_estimator_", None)
        task = Task.checked(self._template, X, y, sample_weight, groups, self.cv, self.scoring)
        with Team(self.n_jobs) as team, open_device(self.device, self.cache_size) as device:
            results = self._search(
                task,
                partial(Trials, deadline=deadline, device=device, team=team),
                device.workers > 0,
            )
        best = best_of(results)
        if best.mean == -np.inf:
            raise ValueError("No setting has a score on every fold. Check cv and scoring.")
        self.cv_results_, self.n_splits_ = as_table(results), len(task.splits)
        self.best_index_ = next(k for k, result in enumerate(results) if result is best)
        self.best_params_, self.best_score_, self.C_ = best.params, best.mean, best.params["C"]
        if self.refit:
            self.best_estimator_ = (
                clone(task.model).set_params(**best.params).fit(X, y, sample_weight)
            )
        return self

    def _search(
        self, task: Task, trials_for: Callable[[Task], Trials], remote: bool
    ) -> list[Result]:
        (C, others), extra = self._axes(task), dict(self.param_grid or {})
        grid = {axis.name: axis.given for axis in (C, *others)}
        if clash := grid.keys() & extra.keys():
            raise ParameterError(f"param_grid may not name {min(clash)!r}, which has its own list.")
        trials = scouts = trials_for(task)
        self.n_preset_candidates_: int | None = None
        results = []
        try:
            if None not in grid.values():
                results = self._cover(trials, grid | extra, remote)
            else:
                scouts = (
                    trials_for(task.sample(SAMPLE_ROWS)) if len(task.targets) > LARGE else trials
                )
                self._explore(scouts, trials, C, others, ParameterGrid(extra))
        except OutOfTimeError:
            scouts.endings.add(Status.TIME_LIMIT)
        done = trials if trials.results and Status.TIME_LIMIT not in trials.endings else scouts
        for ending in (scouts.endings | trials.endings) - {Status.OPTIMAL}:
            warn(
                f"{type(self).__name__} cut some fits short, because {ending.value}.",
                ConvergenceWarning,
            )
        return results or done.results

    def _cover(self, trials: Trials, grid: dict[str, Any], remote: bool) -> list[Result]:
        """The results for every point of the grid, in GridSearchCV's order."""
        # Ladders of one kernel stay together, so that its Gram matrix is made once.
        names = sorted(grid.keys() - {"C"}, key=lambda name: (name == "epsilon", name))
        ladders = [
            dict(zip(names, values, strict=True)) for values in product(*(grid[n] for n in names))
        ]
        with Progress(type(self).__name__, len(ladders), shown=bool(self.verbose)) as progress:
            if remote:
                trials.farm(ladders, grid["C"])
            for params in ladders:
                trials.run(params, grid["C"])
                progress.advance(1)
        if not any(
            isinstance(getattr(self, name, None), Integral) for name in ("gammas", "epsilons")
        ):
            self.n_preset_candidates_ = len(ladders) * len(grid["C"])
        return [trials.run(point, [point["C"]])[0] for point in ParameterGrid(grid)]

    def _explore(
        self, scouts: Trials, trials: Trials, C: Axis, others: list[Axis], fixed: Sequence[Params]
    ) -> None:
        scouts.roughness = trials.roughness = ROUGHNESS
        with Progress(
            type(self).__name__, USUAL_LADDERS * len(fixed), shown=bool(self.verbose)
        ) as progress:
            explorer = Explorer(C, others, partial(progress.advance, 1))
            explorer.climb(trials, best_of([explorer.walk(scouts, each) for each in fixed]).params)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The refitted model's score, by `scoring`."""
        check_is_fitted(self)
        model = self.best_estimator_
        return Scorer(model, self.scoring).of_model(model, X, y, sample_weight)


def _values(name: str, given: Any, low: float, high: float) -> list[float] | None:
    """A list as it is, or for a count, that many values from `low` to `high`."""
    if given is None:
        return None
    values = np.geomspace(low, high, given) if COUNT.accepts(given) else np.asarray(given)
    rule = COST if name == "Cs" else NOT_NEGATIVE
    if not (values.ndim == 1 and len(values) and all(map(rule.accepts, values))):
        raise ParameterError(
            f"{name} must be a count, or a list of which each is {rule.words}. Got {given!r}."
        )
    return list(map(float, values))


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

    def _axes(self, task: Task) -> tuple[Axis, list[Axis]]:
        C, others = super()._axes(task)
        spread = math.sqrt(np.cov(task.targets, aweights=task.weights, ddof=0)) or 1.0
        if self.epsilons is not None or any(axis.given is None for axis in (C, *others)):
            values = _values("epsilons", self.epsilons, spread / 100, spread / 2)
            others.append(Axis("epsilon", values, spread / 10, EPSILON_RANGE))
            task.model.tol *= 1 if values and self.Cs is not None else spread  # tol is in y's units
        return Axis("C", C.given, spread if self.loss == "epsilon_insensitive" else 1.0), others
