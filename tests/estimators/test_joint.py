"""Crammer and Singer's, and Weston and Watkins's, joint machines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from oracles import all_coefficients, gram, minimise_in_box
from samples import clusters, every_path, uneven_clusters
from widemargin import SVC

MARGINS = {"crammer_singer": 1, "weston_watkins": 2}
both = pytest.mark.parametrize("multiclass", MARGINS)


def objectives(model, K, y, costs):
    """The primal and the dual, once the coefficients are known to be feasible."""
    t, own = all_coefficients(model).T, y[:, None] == model.classes_
    f, margin = K @ t + model.intercept_, MARGINS[model.multiclass]
    slack = np.maximum(margin + f - f[own][:, None], 0) * ~own
    assert_allclose(t.sum(axis=1), 0, atol=1e-9 * costs.max())
    assert (t[~own] <= 0).all()
    if model.multiclass == "crammer_singer":
        assert (t[own] <= costs).all()
        assert not model.intercept_.any()
        loss = slack.max(axis=1)
    else:
        assert (t >= -costs[:, None]).all()
        assert_allclose(t.sum(axis=0), 0, atol=model.tol * np.abs(t).sum())
        loss = slack.sum(axis=1)
    half_norm = np.sum(t * (f - model.intercept_)) / 2
    return half_norm + costs @ loss, margin * t[own].sum() - half_norm


@pytest.mark.parametrize(("multiclass", "expected"), [("crammer_singer", 1), ("weston_watkins", 4)])
def test_the_worked_objectives(multiclass, expected):
    model = SVC(kernel="precomputed", multiclass=multiclass).fit(np.eye(3), range(3))
    assert_allclose(objectives(model, np.eye(3), np.arange(3), np.ones(3)), expected)


@both
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("C", [1e-3, 1, 1e3])
def test_both_objectives_meet_the_qp_solver(multiclass, kernel, C):
    X, y = uneven_clusters([20, 4, 12, 9])
    K, own, costs = gram(X, X, kernel, 0.3), y[:, None] == range(4), C * np.linspace(0.5, 2, 45)
    sums = np.kron(np.eye(45), np.ones(4))
    if multiclass == "crammer_singer":
        box = -np.inf, (own * costs[:, None]).ravel()
    else:
        box = np.where(own, -np.inf, -costs[:, None]).ravel(), np.where(own, np.inf, 0).ravel()
        sums = np.vstack([sums, np.tile(np.eye(4)[1:], 45)])
    linear = -1.0 * MARGINS[multiclass] * own.ravel()
    best = -minimise_in_box(np.kron(K, np.eye(4)), linear, *box, sums, 0)
    model = SVC(kernel=kernel, gamma=0.3, multiclass=multiclass, tol=1e-6).fit(X, y, costs)
    assert_allclose(objectives(model, K, y, costs), best, rtol=1e-5)


@both
@every_path
def test_the_gap_closes_and_scores_follow_from_the_attributes(multiclass, rows, cache_size):
    X, y = clusters(rows, classes=4, distance=4)
    model = SVC(gamma=0.3, multiclass=multiclass, cache_size=cache_size).fit(X, y)
    K, t = gram(X, X, gamma=0.3), all_coefficients(model)
    primal, dual = objectives(model, K, y, np.ones(rows))
    assert abs(1 - dual / primal) <= model.tol
    assert_allclose(model.duality_gap_, 1 - dual / primal, atol=model.tol / 4)
    assert_allclose(model.decision_function(X), K @ t.T + model.intercept_, atol=model.tol)
    assert_array_equal(model.predict(X), model.decision_function(X).argmax(axis=1))
    assert_allclose(model.margin_, 2 / np.sqrt(np.sum(t * (t @ K), axis=1)), rtol=1e-3)


@both
def test_raw_features_of_very_different_scales_converge(multiclass):
    X, y = load_wine(return_X_y=True)
    model = SVC(kernel="linear", multiclass=multiclass, max_iter=10**7).fit(X, y)
    primal, dual = objectives(model, X @ X.T, y, np.ones(len(y)))
    assert abs(1 - dual / primal) <= model.tol


@pytest.mark.parametrize("classes", [3, 5])
def test_linear_crammer_singer_is_liblinears(classes):
    X, y = clusters(classes=classes)
    peer = LinearSVC(
        multi_class="crammer_singer", fit_intercept=False, tol=1e-7, max_iter=10**6, random_state=0
    )
    model = SVC(kernel="linear", multiclass="crammer_singer").fit(X, y)
    assert_allclose(model.coef_, peer.fit(X, y).coef_, atol=1e-4)


@both
def test_a_weightless_class_is_absent(multiclass):
    X, y = clusters(classes=4)
    model = SVC(multiclass=multiclass)
    expected = model.fit(X[y != 1], y[y != 1]).decision_function(X)
    assert_allclose(model.fit(X, y, y != 1).decision_function(X)[:, [0, 2, 3]], expected, atol=1e-5)
    assert 1 not in model.predict(X)


@both
def test_a_fit_that_is_cut_short_warns(multiclass):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SVC(multiclass=multiclass, max_iter=5).fit(*clusters(classes=3))


@both
def test_squared_slack_is_refused(multiclass):
    with pytest.raises(ValueError, match="hinge"):
        SVC(multiclass=multiclass, loss="squared_hinge").fit(*clusters(classes=3))
