"""On thousands of rows the linear kernel solves for w, and still gives the dual attributes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.base import clone

from oracles import Plane, all_coefficients, assert_same_function, dense, outputs
from samples import clusters, documents, plane, targets_for
from widemargin import SVC, SVDD, SVR, NuSVC, NuSVR, OneClassSVM

TABLES = {
    "narrow": lambda: plane(3000, 6),
    "raw units": lambda: ((plane(3000, 4)[0] + 3) * [0.05, 15, 400, 3e4], plane(3000, 4)[1]),
    "sparse": lambda: documents(2000, 500),
    "wide sparse": lambda: documents(2000, 6000),
}


@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(loss="squared_hinge"), SVR(), SVR(loss="squared_epsilon_insensitive")],
    ids=repr,
)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("C", [0.1, 100])
def test_the_dual_coefficients_prove_that_coef_is_optimal(model, table, C):
    X, score = TABLES[table]()
    y, weights = targets_for(model, score), 1.0 + np.arange(len(score)) % 2
    model = clone(model).set_params(kernel="linear", C=C).fit(X, y, sample_weight=weights)
    problem, (beta,) = Plane.of(model, X, y, weights), all_coefficients(model)
    assert abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    w, costs = X.T @ beta, np.where(beta < 0, problem.below, problem.above)[beta != 0]
    dual = problem.targets @ beta - problem.epsilon * np.abs(beta).sum() - w @ w / 2
    if problem.power == 1:
        assert np.all(np.abs(beta[beta != 0]) <= costs * (1 + 1e-12))
    else:
        dual -= np.sum(beta[beta != 0] ** 2 / (4 * costs))
    assert 1 - dual / problem.objective(model) == pytest.approx(model.duality_gap_[0], abs=1e-6)
    assert model.duality_gap_[0] <= model.tol
    assert_allclose(outputs(model, X), X @ dense(model.coef_)[0] + model.intercept_, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "classes"), [(SVC, 3), (NuSVC, 2), (NuSVC, 3), (NuSVR, 2), (OneClassSVM, 2)]
)
def test_the_attributes_are_libsvms(estimator, classes):
    X, y = clusters(2400, classes=classes, distance=3)
    X, y = X + 1, y + 0.3 * np.sin(np.arange(2400)) if estimator is NuSVR else y
    ours, peer = (
        kind(kernel="linear", tol=1e-6).fit(X, y)
        for kind in (estimator, getattr(svm, estimator.__name__))
    )
    size = np.abs(peer.coef_).max()
    assert_allclose(ours.coef_, peer.coef_, atol=2e-3 * size)
    assert_allclose(ours.intercept_, peer.intercept_, rtol=2e-3, atol=2e-3 * size)
    assert_allclose(ours.n_support_, peer.n_support_, atol=3)
    if classes == 2:
        assert_allclose(ours.dual_coef_ @ ours.support_vectors_, ours.coef_, atol=1e-5 * size)


@pytest.mark.parametrize("model", [SVC(), SVR(), NuSVC(), NuSVR(), SVDD()], ids=repr)
@pytest.mark.parametrize("rows", [80, 2500])
def test_a_huge_offset_moves_only_the_intercept(model, rows):
    X, score = plane(rows, 4)
    X, y = np.round(X * 256) / 256, targets_for(model, score)
    model = clone(model).set_params(kernel="linear", tol=1e-6)
    near, far = clone(model).fit(X, y), model.fit(X + 2.0**30, y)
    assert_allclose(outputs(far, X + 2.0**30), outputs(near, X), atol=1e-3)


@pytest.mark.parametrize("model", [SVC(), SVR(), NuSVC(nu=0.7), NuSVR(), OneClassSVM()], ids=repr)
def test_weights_count_copies(model):
    X, score = plane(2500, 4)
    X, y, copies = X + 1, targets_for(model, score), np.arange(2500) % 3
    model = clone(model).set_params(kernel="linear", tol=1e-8)
    weighted = clone(model).fit(X, y, sample_weight=copies)
    assert_same_function(weighted, model.fit(X.repeat(copies, 0), y.repeat(copies)), X, atol=1e-3)
    assert copies[weighted.support_].all()
    assert_allclose(weighted.support_vectors_, X[weighted.support_], rtol=0)
