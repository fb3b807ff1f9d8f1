"""SVDD: the smallest enclosing ball."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm

from oracles import all_coefficients, gram, minimise_in_box
from samples import clusters, every_path
from widemargin import SVDD

X, UNSEEN = np.split(clusters(100)[0], [60])


def test_the_worked_radius():
    model = SVDD(C=np.inf, gamma=0.5).fit([[0], [2], [3]])
    assert model.radius_**2 == pytest.approx(0.522266, abs=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("C", [1 / 60, 0.07, np.inf])
def test_the_primal_meets_the_qp_solvers_dual(kernel, C):
    model = SVDD(C=C, kernel=kernel, gamma=0.3, coef0=1).fit(X)
    K, (u,) = gram(X, X, kernel, 0.3, coef0=1), all_coefficients(model)
    outside = np.maximum(K.diagonal() - 2 * K @ u + u @ K @ u - model.radius_**2, 0)
    best = -minimise_in_box(2 * K, -K.diagonal(), 0, C, np.ones(60), 1)
    assert model.radius_**2 + min(C, 1) * outside.sum() == pytest.approx(best, rel=1e-5)
    assert_allclose(model.slack_, outside, atol=1e-6)


def test_outputs_are_distances_from_the_centre():
    model = SVDD(kernel="linear").fit(X)
    distances = np.linalg.norm(UNSEEN - model.dual_coef_ @ model.support_vectors_, axis=1)
    assert_allclose(model.decision_function(UNSEEN), model.radius_**2 - distances**2)
    assert_allclose(model.score_samples(UNSEEN), -(distances**2))
    assert_allclose(model.distance_to_boundary(UNSEEN), np.abs(distances - model.radius_))


@every_path
@pytest.mark.parametrize("offset", [0, 1000])
def test_a_hard_ball_around_a_sphere_is_that_sphere_wherever_it_lies(offset, rows, cache_size):
    points = np.random.default_rng(0).normal(size=(rows, 3))
    points *= 2 / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 2)
    points = np.vstack([points, [[2, 0, 0], [-2, 0, 0]]]) + offset
    model = SVDD(C=np.inf, kernel="linear", cache_size=cache_size).fit(points)
    assert model.radius_ == pytest.approx(2, rel=2e-3)
    assert (model.predict(points) == 1).all()


@every_path
def test_with_a_gaussian_it_is_scikit_learns_one_class_machine(rows, cache_size):
    points, _ = clusters(rows)
    model = SVDD(nu=0.23, gamma=0.2, cache_size=cache_size).fit(points)
    peer = svm.OneClassSVM(nu=0.23, gamma=0.2, tol=1e-6).fit(points)
    expected = 2 * peer.decision_function(UNSEEN) / (0.23 * rows)
    assert_allclose(model.decision_function(UNSEEN), expected, atol=5e-3)
    assert np.mean(model.predict(points) == -1) + 10 / rows >= 0.2
    assert np.mean(model.predict(points) == -1) <= 0.23


def test_a_precomputed_kernel_needs_a_constant_diagonal():
    model, named = SVDD(kernel="precomputed").fit(gram(X, X)), SVDD(gamma=1).fit(X)
    assert_allclose(model.decision_function(gram(UNSEEN, X)), named.decision_function(UNSEEN))
    with pytest.raises(ValueError, match="constant diagonal"):
        model.fit(X @ X.T)


def test_too_small_a_C_names_the_least():
    with pytest.raises(ValueError, match=r"0\.02\b"):
        SVDD(C=0.01).fit(X[:50])


def test_one_row_has_a_ball_of_no_radius():
    model = SVDD(kernel="linear").fit([[1.0, 2.0]])
    assert model.radius_ == pytest.approx(0, abs=1e-6)
    assert model.predict([[1, 2], [1, 3]]).tolist() == [1, -1]
