"""Choosing whichever of an estimator's main parameters the user has left open.

The searches are slow to import, so that waits until there is something to tune.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor

import widemargin
from widemargin.estimators import SVC, SVR
from widemargin.estimators.named_kernels import resolve_kernel
from widemargin.kernels import Linear
from widemargin.runtime.team import Team
from widemargin.tables.machines import tunable_parameters
from widemargin.tables.names import listed, quoted, suggestion
from widemargin.tables.settings import Settings
from widemargin.tables.splits import Split

CS, NUS, GAMMA_FACTORS = (
    4.0 ** np.arange(-2, 5),
    [0.02, 0.05, 0.1, 0.2, 0.4, 0.6],
    4.0 ** np.arange(-2, 2),
)
"""The grid of a machine that has no automatic search. Gamma's unit comes from the data."""

ALIASES = {
    "mae": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "auc": "roc_auc",
    "log_loss": "neg_log_loss",
}
OF_PROBABILITIES = ("log_loss", "brier", "roc_auc_ov")
OF_NUMBERS = ("_error", "deviance", "r2", "explained_variance", "d2_absolute")
OF_TWO_CLASSES = ("f1", "precision", "recall", "jaccard", "roc_auc")


def scoring(settings: Settings, estimator: Any, classes: int) -> str:
    """scikit-learn's name for the metric to tune for."""
    if settings.metric is None:
        return "accuracy" if is_classifier(estimator) else "r2"
    from sklearn.metrics import get_scorer_names

    name = settings.metric.lower().replace("-", "_")
    name, said = ALIASES.get(name, name), f"--metric {quoted(settings.metric)}"
    fitting = [
        each
        for each in get_scorer_names()
        if any(part in each for part in OF_NUMBERS) == is_regressor(estimator)
        and not (classes > 2 and each in OF_TWO_CLASSES)
    ]
    if name not in fitting:
        raise ValueError(f"{said} does not apply to this target. {suggestion(name, fitting)}")
    if any(part in name for part in OF_PROBABILITIES) and not settings.probability:
        raise ValueError(f"{said} needs --probability.")
    return name


def search(
    estimator: Any,
    fixed: Collection[str],
    X: Any,
    y: Any,
    folds: Callable[[], list[Split]],
    settings: Settings,
    verbose: bool,
    note: Callable[[str], None],
) -> Any:
    """A finished search over the parameters that are not `fixed`, or None if there is none."""
    if "(" in (settings.kernel or ""):  # a formula with arguments is used as it is written
        fixed = {*fixed, "kernel__gamma"}
    if y is None or not (grid := _grid(estimator, fixed, X)):
        why = "novelty models are not tuned" if y is None else "the parameters are all given"
        _refuse(settings, ["select", "metric", "folds", "max_time"], why)
        return None
    metric = scoring(settings, estimator, len(np.unique(y)) if is_classifier(estimator) else 0)
    estimator = clone(estimator).set_params(verbose=False)
    if settings.probability and not any(part in metric for part in OF_PROBABILITIES):
        estimator.set_params(probability=False)
    if settings.select == "structural-risk":
        if not is_classifier(estimator) or settings.metric:
            raise ValueError(
                "--select structural-risk bounds a classifier's error rate, so it suits neither "
                "regression nor --metric."
            )
        _refuse(
            settings, ["folds", "max_time"], "--select structural-risk fits its whole grid once"
        )
        return widemargin.theory.StructuralRiskSearch(estimator, grid).fit(X, y)
    splits = folds()
    shared = {"cv": splits, "scoring": metric, "refit": False}
    if any(part in metric for part in (*OF_PROBABILITIES, "auc", "average_precision")) and any(
        len(np.unique(y[part])) < len(np.unique(y)) for split in splits for part in split
    ):
        raise ValueError(
            f"--metric {settings.metric} needs every class in every fold, and one is too rare. "
            "Lower --folds, or tune for balanced_accuracy."
        )
    automatic = widemargin.SVCCV() if is_classifier(estimator) else widemargin.SVRCV()
    own = {name: value for name, value in estimator.get_params(deep=False).items() if name in fixed}
    own.pop("verbose", None)
    lists = {name + "s": [own.pop(name)] for name in ("C", "gamma", "epsilon") if name in own}
    # An estimator's max_time limits each fit, where the search's own limits them all together.
    foreign = sorted(own.keys() - (automatic.get_params().keys() - {"max_time"}))
    if type(estimator) not in (SVC, SVR):
        _refuse(settings, ["max_time"], f"--machine {settings.machine} searches a fixed grid")
    elif foreign:
        why = f"the automatic search takes no {listed(foreign)}, so a fixed grid is searched"
        _refuse(settings, ["max_time"], why)
        note(f"The tuning is slower and coarser: {why}.")
    else:
        if "kernel__gamma" in grid:
            lists["gammas"] = grid["kernel__gamma"]
        elif "gamma" in fixed and isinstance(estimator.gamma, str):
            lists["gammas"] = [_named_gamma(estimator, X)]
        automatic.set_params(**own | lists | shared, max_time=settings.max_time, verbose=verbose)
        return automatic.fit(X, y)
    from sklearn.model_selection import GridSearchCV

    # A nu that the classes' sizes do not allow fails, and the search passes over it.
    failure = np.nan if len(grid.get("nu", ())) > 1 else "raise"
    return GridSearchCV(estimator, grid, error_score=failure, **shared).fit(X, y)


def _refuse(settings: Settings, names: list[str], why: str) -> None:
    """Raise if the user has changed any of these settings."""
    for name in names:
        if getattr(settings, name) != getattr(Settings, name):
            raise ValueError(f"--{name.replace('_', '-')} has no effect: {why}. Leave it out.")


def _named_gamma(estimator: Any, X: Any) -> float:
    """The number that "scale" or "auto" stands for on these rows."""
    rows = Linear().check(X)
    return float(
        resolve_kernel(estimator, rows, np.ones(X.shape[0]), Team(1)).get_params()["gamma"]
    )


def _grid(estimator: Any, fixed: Collection[str], X: Any) -> dict[str, list[float]]:
    free = tunable_parameters(estimator) - set(fixed)
    grid = {"C": CS.tolist()} if "C" in free else {}
    if "nu" in free and is_classifier(estimator):
        grid["nu"] = NUS
    for name in free & {"gamma", "kernel__gamma"}:
        squares = X.multiply(X).mean(axis=0) if sparse.issparse(X) else np.mean(X**2, axis=0)
        spread = np.sum(squares) - np.sum(np.square(X.mean(axis=0)))
        grid[name] = (GAMMA_FACTORS / (spread if spread > 0 else 1)).tolist()
    return grid
