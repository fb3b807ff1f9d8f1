"""Least-squares machines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from oracles import all_coefficients, gram, outputs
from samples import clusters, sample_for, uneven_clusters, wave
from widemargin import LSSVC, LSSVR

every_layout = pytest.mark.parametrize(
    ("estimator", "classes"), [(LSSVC, 2), (LSSVC, 4), (LSSVR, 0)]
)


def targets_of(y, classes):
    if not classes:
        return y
    return 2.0 * y - 1 if classes == 2 else np.where(y[:, None] == np.arange(classes), 1.0, -1.0)


def solved(K, targets, costs):
    """β and b from the bordered linear system."""
    ones = np.ones((len(K), 1))
    M = np.block([[K + np.diag(1 / costs), ones], [ones.T, 0]])
    solution = np.linalg.solve(M, np.concatenate([targets, 0 * targets[:1]]))
    return solution[:-1], solution[-1]


@pytest.mark.parametrize("estimator", [LSSVC, LSSVR])
def test_the_worked_numbers(estimator):
    model = estimator(kernel="linear").fit([[0], [2], [3]], [-1, 1, 1])
    assert_allclose(17 * all_coefficients(model), [[-6, 8, -2]])
    assert_allclose(17 * model.intercept_, [-11])
    assert_allclose(model.loo_residuals_, [-2, 8 / 11, -1 / 3])


@every_layout
@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid"])
@pytest.mark.parametrize("cache_size", [None, 0.5], ids=["direct", "iterative"])
def test_the_function_solves_the_linear_system(estimator, classes, kernel, cache_size):
    X, y = sample_for(estimator, 400, classes=classes)
    weights, K = np.linspace(0.2, 3, 400), gram(X, X, kernel, 0.2)
    model = estimator(C=5, kernel=kernel, gamma=0.2, tol=1e-7, cache_size=cache_size)
    beta, b = solved(K, targets_of(y, classes), 5 * weights)
    assert_allclose(outputs(model.fit(X, y, weights), X), K @ beta + b, atol=1e-5)
    assert hasattr(model, "loo_residuals_") == (cache_size is None or kernel == "linear")


@every_layout
@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
def test_leave_one_out_residuals_are_those_of_real_refits(estimator, classes, kernel):
    X, y = sample_for(estimator, 30, classes=classes)
    weights, K, targets = np.arange(30) % 5.0, gram(X, X, kernel, 0.4), targets_of(y, classes)
    expected = np.full(targets.shape, np.nan)
    for row in np.flatnonzero(weights):
        rest = (weights > 0) & (np.arange(30) != row)
        beta, b = solved(K[rest][:, rest], targets[rest], 3 * weights[rest])
        expected[row] = targets[row] - K[row, rest] @ beta - b
    model = estimator(C=3, kernel=kernel, gamma=0.4).fit(X, y, weights)
    assert_allclose(model.loo_residuals_, expected, atol=1e-7)


def test_the_cache_size_that_is_advised_gives_the_residuals():
    X, y = wave(700)
    with pytest.raises(AttributeError, match=r"cache_size=\d+") as caught:
        _ = LSSVR(cache_size=1).fit(X, y).loo_residuals_
    advised = float(str(caught.value).split("=")[1].rstrip("."))
    assert LSSVR(cache_size=advised).fit(X, y).loo_residuals_.shape == (700,)


def test_conjugate_gradients_warn_when_cut_short():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LSSVR(C=1e3, cache_size=0.2, max_iter=2).fit(*wave(400))


def test_a_weightless_class_is_never_predicted():
    X, y = uneven_clusters([30, 9, 50, 20])
    expected = LSSVC().fit(X[y != 1], y[y != 1]).predict(X)
    assert_array_equal(LSSVC().fit(X, y, y != 1).predict(X), expected)


@pytest.mark.parametrize("cache_size", [None, 0.2])
def test_a_constant_target_is_predicted(cache_size):
    X, _ = clusters(300)
    assert_allclose(LSSVR(cache_size=cache_size).fit(X, np.full(300, 7.0)).predict(X), 7)
