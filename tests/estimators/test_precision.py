"""Inputs that strain float64 end at the optimum, or say that they did not."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from oracles import assert_optimal, assert_same_function, machines, outputs
from samples import clusters, sample_for, uneven_clusters
from widemargin import LSSVC, LSSVR, SVC, SVDD, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

KERNEL_MODELS = [SVC(), SVR(), NuSVC(), NuSVR(), OneClassSVM(), SVDD(), LSSVC(), LSSVR()]
every_kernel_model = pytest.mark.parametrize("model", KERNEL_MODELS, ids=repr)


def complaints(model, X, y):
    """Fit, and return the convergence warnings. Any other warning is still an error."""
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", ConvergenceWarning)
        model.fit(X, y)
    return seen


@every_kernel_model
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_an_offset_or_a_constant_column_does_not_change_the_default_model(model, storage):
    X, y = sample_for(model, 150)
    X = np.round(X * 256) / 256  # on this grid, adding the offset rounds nothing
    moved = storage(np.c_[X + np.array([0, 100, 2**31, 0]), np.full(150, 1e12)])
    model = clone(model).set_params(tol=1e-7)
    expected = outputs(clone(model).fit(X, y), X)
    assert_allclose(outputs(model.fit(moved, y), moved), expected, atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [*KERNEL_MODELS, SVC(kernel="linear"), LinearSVC(), LinearSVC("l1"), LinearSVR()],
    ids=repr,
)
def test_float32_coordinates_give_the_model_of_their_exact_values(model):
    X, y = sample_for(model, 300)
    X = (X + 5e3).astype(np.float32)
    single, double = (clone(model).fit(rows, y) for rows in (X, X.astype(float)))
    assert_same_function(single, double, X, atol=1e-6)


@pytest.mark.parametrize("estimator", [SVC, SVR])
@pytest.mark.parametrize("gamma", [1e-4, 1e-8])
def test_C_of_1e8_with_tiny_gamma_reaches_the_optimum(estimator, gamma):
    X, y = sample_for(estimator, 300, classes=2)
    assert_optimal(estimator(C=1e8, gamma=gamma).fit(X, y), X, y, rounding=1e-4)


@pytest.mark.parametrize("estimator", [SVC, SVR])
@pytest.mark.parametrize(("scale", "offset", "degree"), [(30, 0, 3), (1, 100, 3), (1e3, 0, 7)])
def test_enormous_polynomial_values_give_the_optimum_or_a_warning(estimator, scale, offset, degree):
    X, y = sample_for(estimator, 150, classes=2)
    X = scale * X + offset
    model = estimator(kernel="poly", gamma=1, degree=degree)
    if not complaints(model, X, y):
        assert machines(model, X, y)[0].gap <= 10 * model.tol
    assert np.isfinite(outputs(model, X)).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rows", [80, 1500])
class TestExtremeNu:
    def test_the_largest_puts_the_smaller_class_inside_the_margin(self, kernel, rows):
        X, y = uneven_clusters([rows // 4, 3 * rows // 4])
        model = NuSVC(nu=0.5, kernel=kernel).fit(X, y)
        assert model.n_support_[0] == rows // 4
        assert np.all(model.decision_function(X[y == 0]) >= -1.01)

    def test_a_tiny_one_gives_the_hard_margin(self, kernel, rows):
        X, y = clusters(rows, distance=12)
        hard = SVC(C=np.inf, kernel=kernel, tol=1e-6).fit(X, y)
        assert_same_function(NuSVC(nu=1e-7, kernel=kernel).fit(X, y), hard, X, atol=0.03)

    @pytest.mark.parametrize("nu", [1e-7, 1])
    def test_it_sets_the_regressors_total(self, kernel, rows, nu):
        X, y = sample_for(NuSVR, rows)
        model = NuSVR(nu=nu, kernel=kernel).fit(X, y)
        assert np.mean(np.abs(y - model.predict(X)) > model.epsilon_ + 0.01) <= nu
        assert np.abs(model.dual_coef_).sum() <= nu * rows * (1 + 1e-9)

    def test_one_makes_every_row_a_bounded_support_vector(self, kernel, rows):
        model = OneClassSVM(nu=1, kernel=kernel).fit(clusters(rows)[0] + 1)
        assert_allclose(model.dual_coef_, np.ones((1, rows)))
        assert np.isfinite(model.intercept_).all()


@pytest.mark.parametrize("model", KERNEL_MODELS, ids=repr)
def test_an_indefinite_kernel_ends_with_finite_outputs(model):
    X, y = sample_for(model, 300)
    model = clone(model).set_params(kernel="sigmoid", gamma=0.5, coef0=-0.5)
    complaints(model, X, y)
    assert np.isfinite(outputs(model, X)).all()


@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        LinearSVC("l1"),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(),
        SVC(kernel="linear"),
    ],
    ids=repr,
)
def test_features_whose_squares_overflow_are_refused(model):
    X, y = sample_for(model, 1500)
    with pytest.raises(ValueError, match=r"(?i)scale"):
        clone(model).fit(X * 1e160, y)
