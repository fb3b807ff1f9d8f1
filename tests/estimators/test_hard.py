"""Hard margins and hard tubes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oracles import all_coefficients, minimise_qp
from samples import clusters, every_path, wave
from widemargin import SVC, SVR

LINE = [[0], [1], [2]]


def test_the_worked_hard_margin():
    model = SVC(C=np.inf, kernel="linear").fit([[0], [2], [3]], [-1, 1, 1])
    assert_allclose(all_coefficients(model), [[-0.5, 0.5, 0]], atol=1e-9)
    assert_allclose([model.coef_[0], model.intercept_, model.margin_], [[1], [-1], [2]])


def test_the_worked_hard_tube():
    model = SVR(C=np.inf, kernel="linear", epsilon=0.5).fit(LINE, [0, 1, 2])
    assert_allclose(all_coefficients(model), [[-0.25, 0, 0.25]], atol=1e-9)
    assert_allclose([model.coef_[0], model.intercept_], 0.5)


def least_norm(X, signs, limits):
    """The least |w|²/2 with signs · (Xw + b) <= limits."""
    width = X.shape[1]
    A = signs[:, None] * np.column_stack([X, np.ones(len(X))])
    return minimise_qp(np.diag([1.0] * width + [0]), np.zeros(width + 1), A, limits)


@every_path
@pytest.mark.parametrize("gap", [0.5, 1e-3])
def test_the_margin_is_the_widest_even_when_thin(rows, cache_size, gap):
    X = np.random.default_rng(0).normal(size=(rows, 5))
    y = np.sign(X[:, 0])
    X[:, 0] += gap * y
    model = SVC(C=np.inf, kernel="linear", cache_size=cache_size).fit(X, y)
    assert (y * model.decision_function(X)).min() >= 1 - 2 * model.tol
    assert np.sum(model.coef_**2) / 2 == pytest.approx(least_norm(X, -y, -np.ones(rows)), rel=4e-3)
    assert not model.bounded_support_.any()


@every_path
def test_the_tube_is_the_flattest_that_holds_every_row(rows, cache_size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    y = X @ [1, -2, 0.5] + rng.uniform(-0.2, 0.2, rows)
    model = SVR(C=np.inf, kernel="linear", epsilon=0.2, cache_size=cache_size).fit(X, y)
    best = least_norm(np.vstack([X, X]), np.repeat([1, -1], rows), 0.2 + np.r_[y, -y])
    assert np.abs(model.predict(X) - y).max() <= 0.2 + 2 * model.tol
    assert np.sum(model.coef_**2) / 2 == pytest.approx(best, rel=4e-3)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr", "dag", "crammer_singer", "weston_watkins"])
def test_a_positive_definite_kernel_separates_any_labels(multiclass):
    X, y = clusters(classes=3, distance=0.1)
    assert_array_equal(SVC(C=np.inf, gamma=1, multiclass=multiclass).fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (SVC(kernel="linear"), LINE, [1, -1, 1]),
        (SVC(kernel="linear", loss="squared_hinge"), LINE, [1, -1, 1]),
        (SVC(kernel="linear", probability=True), LINE, [1, -1, 1]),
        (SVC(kernel="linear", multiclass="ovr"), LINE, [0, 1, 2]),
        (SVC(kernel="linear", multiclass="crammer_singer"), LINE, [0, 1, 2]),
        (SVC(kernel="linear", multiclass="weston_watkins"), [*LINE, [3]], [0, 1, 2, 0]),
        (SVC(), [[0], [0], [1]], [0, 1, 1]),
        (SVC(kernel="linear"), [[0], [0]], [0, 1]),
        (SVC(kernel="linear"), [[0], [0], [1]], [0, 1, 1]),
        (SVR(kernel="linear"), [[0], [0], [1]], [0, 1, 1]),
        (SVR(kernel="linear", epsilon=0.49), LINE, [0, 1, 0]),
        (SVR(), [[0], [0], [1]], [0, 1, 1]),
    ],
    ids=str,
)
def test_an_impossible_problem_suggests_a_finite_C_and_leaves_no_model(model, X, y):
    with pytest.raises(ValueError, match="finite C"):
        model.set_params(C=np.inf, max_iter=10**6).fit(X, y)  # so that a loop fails, not hangs
    assert not hasattr(model, "support_")


@every_path
@pytest.mark.parametrize(("estimator", "sample"), [(SVC, clusters), (SVR, wave)])
def test_noisy_data_are_refused_in_few_steps(estimator, sample, rows, cache_size):
    model = estimator(C=np.inf, kernel="linear", cache_size=cache_size, max_iter=10**6)
    with pytest.raises(ValueError, match="finite C"):
        model.fit(*sample(rows))


def test_a_weightless_row_is_no_constraint():
    model = SVC(C=np.inf, kernel="linear").fit([[0], [2], [3]], [0, 1, 0], [5, 0.1, 0])
    assert_allclose([model.coef_[0], model.intercept_], [[1], [-1]])


@pytest.mark.parametrize("multiclass", ["crammer_singer", "weston_watkins"])
def test_a_large_joint_problem_is_refused_without_stray_warnings(multiclass):
    with pytest.raises(ValueError, match="finite C"):
        SVC(C=np.inf, kernel="linear", multiclass=multiclass).fit(*clusters(3000, classes=3))
