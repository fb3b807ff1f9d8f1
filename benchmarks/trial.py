"""One library on one workload: times, memory and quality. Meant to run in its own process."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import accuracy_score, log_loss, r2_score

from .duality import linear_objective, machines, relative_gaps
from .libraries import Library
from .meters import MemoryGauge, best_time
from .workloads import Workload

WARM_UP_ROWS = 2000  # enough to load compiled code and start threads, at little cost


@dataclass(frozen=True)
class Trial:
    """What was measured. Useful work is 2 x features x rows x support vectors."""

    rows: int
    features: int
    support_vectors: int
    fit_seconds: float
    predict_seconds: float
    one_row_seconds: float
    fit_flops: float  # useful work, summed over machines
    predict_flops: float  # useful work, for the distinct support vectors
    data_mb: float  # one copy of the training features
    peak_mb: float  # over fit and predict, beyond the imports, compiled code and data
    gap: float  # the worst machine's relative duality gap
    score: float  # accuracy or R² on the test rows, or their share of inliers
    log_loss: float = math.nan
    objective: float = math.nan  # of a linear machine, which shows no dual coefficients


def run_trial(library: Library, workload: Workload) -> Trial:
    """Time the public `fit` and `predict`, then audit the model that was timed."""
    warnings.simplefilter("ignore", FutureWarning)  # scikit-learn is withdrawing probability=True
    warnings.filterwarnings("ignore", "Liblinear failed to converge")  # its objective shows that
    exact = workload.load()
    data = exact.mapped(lambda X: X if X.dtype == object else X.astype(library.dtype, copy=False))
    few = data.sample(WARM_UP_ROWS)
    library.estimator(workload).fit(few.X_train, few.y_train).predict(few.X_train)

    gauge = MemoryGauge()
    fit_seconds, model = best_time(
        lambda: library.estimator(workload).fit(data.X_train, data.y_train)
    )
    predict_seconds, predictions = best_time(lambda: model.predict(data.X_test))
    peak_mb = gauge.peak_megabytes()
    one_row = data.X_test[:1]
    one_row_seconds, _ = best_time(lambda: model.predict(one_row))

    rows, features = len(exact.y_train), math.prod(exact.X_train.shape[1:])
    times = fit_seconds, predict_seconds, one_row_seconds
    if workload.estimator == "LinearSVC":
        score, objective = (
            model.score(data.X_test, data.y_test),
            linear_objective(model, exact.X_train, exact.y_train),
        )
        return Trial(
            rows,
            features,
            0,
            *times,
            0,
            0,
            exact.megabytes,
            peak_mb,
            math.nan,
            score,
            objective=objective,
        )
    loss = math.nan
    if getattr(model, "probability", False) is True:
        loss = log_loss(exact.y_test, model.predict_proba(data.X_test))
    if is_classifier(model):  # score everyone by votes, under LIBSVM's rule for ties
        predictions = model.set_params(break_ties=False, probability=False).predict(data.X_test)
    metric = accuracy_score if is_classifier(model) else r2_score
    supervised = is_classifier(model) or is_regressor(model)
    parts = list(
        machines(model, workload.params.get("kernel", "rbf"), exact.X_train, exact.y_train)
    )
    return Trial(
        rows=rows,
        features=features,
        support_vectors=len(model.support_),
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        one_row_seconds=one_row_seconds,
        fit_flops=2.0 * features * sum(len(m.y) * int(np.count_nonzero(m.beta)) for m in parts),
        predict_flops=2.0 * features * len(exact.y_test) * len(model.support_),
        data_mb=exact.megabytes,
        peak_mb=peak_mb,
        gap=float(np.max(relative_gaps(model, workload.estimator, parts))),
        score=float(metric(exact.y_test, predictions) if supervised else np.mean(predictions > 0)),
        log_loss=loss,
    )
