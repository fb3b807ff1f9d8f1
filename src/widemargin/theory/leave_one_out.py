"""Exact leave-one-out, at the price of one short refit for each support vector."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators import LSSVC, LSSVR
from widemargin.gram import GramView
from widemargin.machines.training import Batch, Trainer
from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.blas import single_threaded
from widemargin.runtime.parameters import NONE, check_values, one_of
from widemargin.runtime.team import Team
from widemargin.solvers import Settings
from widemargin.theory.bounds import empirical_risk
from widemargin.theory.nearby import refit_nearby
from widemargin.theory.sample import Machine, Sample, check_supported

CHUNK_VALUES, MOST_REFITS = 2**19, 256
"""Coefficients and refits in one stack. More share a kernel block; fewer spread over threads."""

LOST = 1e6
"""An output that outweighs any real one."""

DOUBTFUL, SURE = 20, 1e-4
"""An output within this many tolerances of zero is found again, at this share of the tolerance."""


def leave_one_out_predictions(model: Any, X: Any, y: Any, *, sample_weight: Any = None) -> Any:
    """What the model predicts for each row once it is fitted without that row.

    The fitted kernel and class weights stay fixed. A classifier decides by its machines, not by
    probabilities. A row leaves with all its weight, and one that has none gets the full model's
    prediction.
    """
    return _left_out(model, X, y, sample_weight)[1]


def leave_one_out_error(
    model: Any, X: Any, y: Any, *, loss: str | None = None, sample_weight: Any = None
) -> float:
    """The mean loss of `leave_one_out_predictions`: the error rate, or the mean squared error.

    A regression may ask for the "epsilon_insensitive" `loss` instead.

    >>> from widemargin import SVC
    >>> leave_one_out_error(SVC(kernel="linear", C=100), [[0], [1], [2], [9]], [0, 0, 1, 1])
    0.25
    """
    check_supported(model)
    losses = ["zero_one"] if is_classifier(model) else ["squared", "epsilon_insensitive"]
    check_values("leave_one_out_error", loss=(loss, one_of(*losses) | NONE))
    (sample, predictions), y = _left_out(model, X, y, sample_weight), np.asarray(y).ravel()
    if sample.classifies:
        return float(np.average(predictions != y, weights=sample_weight))
    return empirical_risk(
        y, predictions, loss or "squared", epsilon=sample.epsilon, sample_weight=sample_weight
    )


def _left_out(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, Any]:
    with Team(getattr(model, "n_jobs", None)) as team:
        sample = Sample(_fitted_to(model, X, y, sample_weight), X, y, sample_weight, team)
        found = sample.predictions(left_out_outputs(sample))
    predictions = sample.model.predict(X)
    predictions[sample.kept] = sample.model.classes_[found] if sample.classifies else found
    return sample, predictions


def _fitted_to(model: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    check_supported(model)
    try:
        check_is_fitted(model)
    except NotFittedError:
        return clone(model).fit(X, y, sample_weight)
    return model


def left_out_outputs(sample: Sample) -> Matrix:
    """Each machine's output on each row, when that row is left out.

    With two classes, only its sign is sure to be right.
    """
    model, values = sample.model, sample.values.copy()
    if sample.approximate:
        raise ValueError("Leave-one-out needs an exact model. Fit without n_landmarks.")
    if isinstance(model, LSSVC | LSSVR) and hasattr(model, "loo_residuals_"):
        residuals = np.atleast_2d(model.loo_residuals_.T)[:, sample.kept]
        for machine in sample.machines:
            values[machine.number] = machine.targets - residuals[machine.number]
    elif sample.explicit or sample.joint or isinstance(model, LSSVC | LSSVR):
        _refit_whole(sample, values)
    else:
        _refit_machines(sample, values)
    for machine in sample.machines if sample.classifies else ():
        for sign in (-1, 1):  # the only row on its side leaves nothing that could predict it
            if len(side := machine.rows[machine.targets == sign]) == 1:
                values[machine.number, side] = -LOST * sign
    return values


def _matter(sample: Sample, machine: Machine) -> Indices:
    """The places of the machine's rows whose absence could change it."""
    model = sample.model
    if machine.beta is None:
        slack = (
            1 - machine.margins
            if sample.classifies
            else np.abs(machine.targets - machine.outputs) - model.epsilon
        )
        return np.flatnonzero((slack > -0.01) | (getattr(model, "multi_class", "ovr") != "ovr"))
    # With no free vector any row may end the intercept's interval, and ν counts every row.
    everyone = hasattr(model, "nu") or not sample.pinned(machine)
    return np.flatnonzero((machine.beta != 0) | everyone)


def _refit_machines(sample: Sample, values: Matrix) -> None:
    model = sample.model
    settings = replace(model._settings(len(sample.kept)), tol=min(model.tol, 1e-3), deadline=np.inf)
    chunks: list[tuple[Machine, Indices]] = []
    for machine in sample.machines:
        places, sides = _matter(sample, machine), np.unique(machine.targets, return_counts=True)
        if sample.classifies:
            places = places[np.isin(machine.targets[places], sides[0][sides[1] > 1])]
        if sample.classifies and len(model.classes_) == 2 and not hasattr(model, "nu"):
            # Leaving a row out never lowers its loss, so an error stays an error.
            places = places[machine.margins[places] > -0.01]
        step = max(min(CHUNK_VALUES // len(machine.rows), MOST_REFITS), 1)
        chunks += [(machine, places[start : start + step]) for start in range(0, len(places), step)]

    def run(k: int, view: GramView) -> None:
        machine, places = chunks[k]
        outputs = _refit(sample, machine, view, places, settings)
        if sample.classifies and (doubtful := np.abs(outputs) < DOUBTFUL * settings.tol).any():
            exact = replace(settings, tol=SURE * settings.tol)
            outputs[doubtful] = _refit(sample, machine, view, places[doubtful], exact)
        values[machine.number, machine.rows[places]] = outputs

    with single_threaded():
        sample.gram.map(run, [machine.rows for machine, _ in chunks], apart=True)


def _refit(
    sample: Sample, machine: Machine, view: GramView, places: Indices, settings: Settings
) -> Vector:
    """The machine's output on the row at each of the `places`, once it is fitted without it."""
    model, formulation = sample.model, sample.model._formulation()
    offset = 0.0 if sample.classifies else float(np.median(machine.targets))
    beta = np.asarray(machine.beta) * (max(model._fit.widths[machine.number], 0) or 1)

    def without(places: Indices) -> Batch:
        targets = np.tile(machine.targets - offset, (len(places), 1))
        batch = Batch.on_all_rows(targets, sample.shares[machine.rows])
        batch.weights[np.arange(len(places)), places] = 0
        return batch

    outputs, left = np.empty(len(places)), np.arange(len(places))
    large = len(places) < view.block_limit < len(beta)
    if large and view.table is None and not hasattr(model, "nu"):  # a table has its own solver
        batch = without(places)
        duals, intercept = formulation(batch.targets, batch.weights), machine.intercept - offset
        found, outputs, optimal = refit_nearby(view, duals, beta, intercept, places, settings)
        left = left[~(optimal & sample.pinned(machine, found))]
    # With no free vector, a warm start can put the intercept at one end of its interval.
    for start in beta, None:
        if len(left):
            again = Trainer(formulation, settings).functions(view, without(places[left]), start)
            outputs[left] = again.outputs[np.arange(len(left)), places[left]]
            left = left[~sample.pinned(machine, again.coefficients)]
    return outputs + offset


def _refit_whole(sample: Sample, values: Matrix) -> None:
    """For models whose machines are not separate duals: a warm fit without each row in turn."""
    (X, y), model = sample.given, copy.deepcopy(sample.model)
    model.set_params(warm_start=True, verbose=False, max_time=None)
    if not sample.explicit and not model._precomputed:
        model.set_params(kernel=sample.kernel)
    if getattr(model, "class_weight", None) is not None:
        model.set_params(
            class_weight=dict(
                zip(model.classes_.tolist(), model.class_weight_.tolist(), strict=True)
            )
        )
    if getattr(model, "probability", False):
        model.set_params(probability=False)
    rows = np.unique(
        np.concatenate([machine.rows[_matter(sample, machine)] for machine in sample.machines])
    )
    if sample.classifies:
        rows = rows[np.bincount(sample.targets)[sample.targets[rows]] > 1]
    for row in rows:
        weights = sample.given_weights.copy()
        weights[sample.kept[row]] = 0
        model.fit(X, y, weights)
        values[:, row] = model._machine_outputs(_safe_indexing(X, sample.kept[[row]]))[:, 0]
