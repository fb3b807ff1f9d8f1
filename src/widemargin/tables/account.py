"""The account of a training: what was used, what was chosen, and how well it did."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.estimators.delegation import innermost
from widemargin.kernels import Kernel
from widemargin.tables import machines
from widemargin.tables.model import TableModel
from widemargin.tables.names import listed
from widemargin.tables.scores import score, trivial_guess
from widemargin.tables.splits import Splitter
from widemargin.tables.table import Table

RARE = 10
"""Rows in a class, below which the user is warned."""


@dataclass(frozen=True)
class Trial:
    """The model that never saw the held-out rows, with the features and targets of both parts."""

    model: TableModel
    search: Any
    X: Any
    y: Any
    learnt: Any
    """The targets of `X`, in the user's terms."""
    X_test: Any
    truth: Any
    predictions: Any


def summarise(
    model: TableModel,
    trial: Trial,
    table: Table,
    truth: Any,
    splitter: Splitter,
    left_out: dict[str, str],
) -> dict[str, Any]:
    """The summary, in JSON's types. `truth` has the targets of the rows that the model learnt."""
    target, task, source = model.target, model.target.task, table.source
    counts = Counter(truth) if target.labels else Counter()
    if rare := [label for label, count in counts.items() if count < RARE]:
        source.note(f"Classes with under {RARE} rows are hard to learn or test: {listed(rare)}.")
    if copies := _copies(trial.X, trial.X_test):
        source.note(
            f"{copies:,} of the held-out rows have the features of a training row. If they are "
            "copies of one record, the error is too hopeful: remove them, or give --group."
        )
    guess = trivial_guess(task, trial.learnt)
    return {
        "file": source.path.name,
        "rows": len(truth),
        "rows_without_target": len(table) - len(truth),
        "task": task,
        "target": target.column or None,
        "classes": [{"label": label, "rows": counts[label]} for label in target.labels],
        "columns": [{"name": s.column, "use": s.describe()} for s in model.steps]
        + [{"name": name, "use": f"left out: {why}"} for name, why in left_out.items()],
        "split": {
            "by": splitter.by,
            "training_rows": len(trial.learnt),
            "seed": splitter.seed,
        },
        "tuning": _tuning(trial.search),
        "model": describe_model(model),
        "held_out": score(task, trial.truth, trial.predictions, guess),
        "notes": list(source.notes),
    }


def describe_model(model: TableModel) -> dict[str, Any]:
    """The machine and its main parameters, in JSON's types."""
    estimator = model.estimator
    inner = innermost(estimator)
    used = machines.tunable_parameters(inner)
    names = "kernel", "C", "nu", "gamma", "degree", "coef0", "epsilon", "loss", "n_landmarks"
    parameters = {n: v for n in names if n in used and (v := getattr(inner, n)) is not None}
    if "epsilon" in parameters:
        parameters["epsilon"] *= model.target.scale
    for name, value in parameters.items():
        plain = isinstance(value, str) or (not isinstance(value, Kernel) and math.isfinite(value))
        parameters[name] = np.asarray(value).item() if plain else repr(value)
    return {
        "machine": type(estimator).__name__,
        "parameters": parameters,
        "features": getattr(estimator, "n_features_in_", None),
        "support_vectors": len(inner.support_) if hasattr(inner, "support_") else None,
        "probabilities": hasattr(estimator, "predict_proba"),
    }


def _tuning(search: Any) -> dict[str, Any] | None:
    if search is None:
        return None
    if not hasattr(search, "cv_results_"):
        return {"method": "structural risk", "candidates": len(search.results_["params"])}
    return {
        "method": f"{search.n_splits_}-fold cross-validation",
        "candidates": len(search.cv_results_["params"]),
        "metric": search.scoring,
    }


def _copies(X: Any, X_test: Any) -> int:
    """The test rows that equal a training row, told by a random projection."""
    if X.ndim == 1:
        return sum(map(set(X).__contains__, X_test))
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    return int(np.isin(*((part @ direction).round(11) for part in (X_test, X))).sum())
