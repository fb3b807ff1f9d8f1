"""Machines in which ν takes the place of C or of ε."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from oracles import assert_same_function, expansion, gram, minimise_in_box, outputs
from samples import clusters, every_path, sample_for, uneven_clusters, wave
from widemargin import SVR, NuSVC, NuSVR, OneClassSVM

every_nu = pytest.mark.parametrize("nu", [0.01, 0.4, 1])


@pytest.mark.parametrize(
    ("estimator", "classes"), [(NuSVC, 2), (NuSVC, 4), (NuSVR, 2), (OneClassSVM, 2)]
)
def test_attributes_are_scikit_learns(estimator, classes):
    X, y = sample_for(estimator, classes=classes)
    kinds = estimator, getattr(svm, estimator.__name__)
    ours, peer = (kind(nu=0.47, gamma=0.3, tol=1e-9).fit(X, y) for kind in kinds)
    names = ["support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_"]
    for name in names + ["offset_"] * (estimator is OneClassSVM):
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-3, err_msg=name)
    assert_same_function(ours, peer, X, atol=1e-4)


@every_path
@pytest.mark.parametrize("estimator", [NuSVC, NuSVR, OneClassSVM])
def test_the_function_is_scikit_learns_and_nu_bounds_the_shares(estimator, rows, cache_size):
    X, y = sample_for(estimator, rows, classes=2)
    model = estimator(nu=0.47, gamma=0.5, cache_size=cache_size).fit(X, y)
    peer = getattr(svm, estimator.__name__)(nu=0.47, gamma=0.5, tol=1e-5).fit(X, y)
    assert_same_function(model, peer, X[:200], atol=0.02)
    assert model.bounded_support_.sum() <= 0.47 * rows <= len(model.support_)
    assert model.duality_gap_[0] <= model.tol


@every_nu
def test_the_classifier_meets_the_qp_solver(nu):
    X, y = clusters(60)
    signs = 2.0 * y - 1
    beta, norm, _ = expansion(NuSVC(nu=nu, gamma=1).fit(X, y), X, 1)
    Q = np.outer(signs, signs) * gram(X, X)
    best = minimise_in_box(Q, np.zeros(60), 0, 1, [y, 1 - y], nu * 30)
    assert norm / 2 * (nu * 60 / np.abs(beta).sum()) ** 2 == pytest.approx(best, rel=1e-4)


@every_nu
def test_the_regressors_primal_meets_the_qp_solvers_dual(nu):
    X, y = wave(60)
    costs, sides = np.linspace(0.5, 2, 60), np.repeat(np.eye(2), 60, axis=1)
    model = NuSVR(nu=nu, gamma=1).fit(X, y, costs)
    _, norm, f = expansion(model, X, 1)
    Q, half = np.kron([[1, -1], [-1, 1]], gram(X, X)), nu * costs.sum() / 2
    best = -minimise_in_box(Q, np.r_[-y, y], 0, np.tile(costs, 2), sides, half)
    price = nu * model.epsilon_ + np.maximum(np.abs(y - f) - model.epsilon_, 0)
    assert norm / 2 + costs @ price == pytest.approx(best, rel=1e-5)


@every_nu
def test_one_class_meets_the_qp_solver(nu):
    X, _ = clusters(60)
    _, norm, _ = expansion(OneClassSVM(nu=nu, gamma=1).fit(X), X, 1)
    best = minimise_in_box(gram(X, X), np.zeros(60), 0, 1, np.ones(60), nu * 60)
    assert norm / 2 == pytest.approx(best, rel=1e-5)


def test_the_chosen_epsilon_gives_svr_the_same_function():
    X, y = wave()
    model = NuSVR(nu=0.3).fit(X, y)
    assert_same_function(model, SVR(epsilon=model.epsilon_).fit(X, y), X)


def test_many_uneven_classes_match_scikit_learn():
    X, y = uneven_clusters([150, 40, 333, 61, 90, 45], distance=3)
    settings = {"nu": 0.2, "gamma": 1, "tol": 1e-7, "decision_function_shape": "ovo"}
    assert_same_function(NuSVC(**settings).fit(X, y), svm.NuSVC(**settings).fit(X, y), X, 1e-3)


@pytest.mark.parametrize(
    ("multiclass", "weights", "largest"),
    [("ovo", [1, 1, 1], 2 * 7 / 47), ("ovr", [1, 1, 1], 2 * 7 / 67), ("dag", [1, 2, 1], 28 / 54)],
)
def test_an_infeasible_nu_names_the_largest_that_works(multiclass, weights, largest):
    X, y = uneven_clusters([20, 7, 40])
    model, weights = NuSVC(nu=0.9, multiclass=multiclass), np.take(weights, y)
    with pytest.raises(ValueError, match="infeasible") as caught:
        model.fit(X, y, weights)
    named = float(re.search(r"nu=([\d.]+\d)", str(caught.value))[1])
    assert named == pytest.approx(largest, rel=1e-5)
    for nu in (named, largest):
        assert np.isfinite(outputs(model.set_params(nu=nu).fit(X, y, weights), X)).all()


@every_path
def test_a_nu_that_leaves_no_margin_warns(rows, cache_size):
    X, y = clusters(rows, distance=0.5)
    with pytest.warns(ConvergenceWarning, match="no margin"):
        model = NuSVC(nu=0.1, kernel="linear", cache_size=cache_size).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()


@every_path
@pytest.mark.parametrize("nu", [1e-6, 0.1, 1])
def test_at_most_nu_of_the_rows_are_outliers(nu, rows, cache_size):
    X, _ = clusters(rows)
    model = OneClassSVM(nu=nu, cache_size=cache_size).fit(X)
    assert np.mean(model.predict(X) == -1) <= nu <= len(model.support_) / rows


@pytest.mark.parametrize("rows", [120, 600])
def test_a_tiny_nu_gives_one_class_the_hard_boundary(rows):
    X, _ = clusters(rows)
    nus = 0.5 / rows, 1e-7
    hard, tiny = (OneClassSVM(nu=nu).fit(X).decision_function(X) / (nu * rows) for nu in nus)
    assert_allclose(tiny, hard, atol=2e-3)


def test_a_gaussian_without_a_margin_is_found_out_in_few_steps():
    with pytest.warns(ConvergenceWarning, match="no margin"):
        NuSVC(nu=0.1, max_iter=2 * 10**6).fit(*clusters(3000, features=2))
