"""Products over coordinates, where they are hard to compute."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from samples import clusters
from widemargin import SVC
from widemargin.kernels import BSpline, Fourier, Gaussian, Laplacian


@pytest.mark.parametrize("order", [0, 2, 50])
def test_fourier_is_right_at_and_near_whole_periods(order):
    t = np.add.outer(2 * np.pi * np.array([0, 1, -1, 7, 0.5]), [0, 1e-300, 1e-12, -1e-6]).ravel()
    expected = 1 + 2 * np.cos(np.outer(t, np.arange(1, order + 1))).sum(axis=1)
    assert_allclose(Fourier(order)([[0]], t[:, None])[0], expected, rtol=1e-10)


@pytest.mark.parametrize("kernel", [Fourier(), BSpline()], ids=repr)
def test_a_product_beyond_float64_points_to_normalisation(kernel):
    with pytest.raises(ValueError, match="normalized"):
        SVC(kernel=kernel).fit(*clusters(20, features=2000))


@pytest.mark.parametrize("kernel", [BSpline(), 2 * BSpline(), BSpline() * Gaussian()], ids=repr)
def test_a_faint_product_warns(kernel):
    with pytest.warns(UserWarning, match="normalized"):
        SVC(kernel=kernel).fit(*clusters(20, features=200))


@pytest.mark.parametrize("kernel", [Fourier(), BSpline()], ids=repr)
def test_a_normalised_product_takes_any_number_of_features(kernel):
    X = np.random.default_rng(0).normal(scale=0.005, size=(2, 2000))
    factors = kernel([[0]], (X[0] - X[1])[:, None]) / kernel([[0]])
    assert_allclose(kernel.normalized()(X), np.where(np.eye(2), 1, factors.prod()), rtol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "features"),
    [(Fourier(), 60), (BSpline().normalized(), 60), (Laplacian() + 2 * Gaussian(), 8)],
    ids=repr,
)
def test_a_large_fit_is_optimal_even_if_values_exceed_float32(kernel, features):
    X, y = clusters(2600, features, distance=5)
    X, signs, C = X / 20, 2 * y - 1, 1 / kernel(X[:1])[0, 0]
    model = SVC(kernel=kernel, C=C).fit(X, y)
    f = model.dual_coef_[0] @ kernel(model.support_vectors_, X) + model.intercept_
    assert_allclose(model.decision_function(X[:200]), f[:200], atol=model.tol)
    assert_allclose((signs * f)[model.support_[model.free_support_]], 1, atol=2 * model.tol)
    assert np.delete(signs * f, model.support_).min() >= 1 - 2 * model.tol
