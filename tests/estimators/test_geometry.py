"""Margins, distances, slack, and which support vectors are free."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oracles import all_coefficients, expansion
from samples import clusters, every_path, uneven_clusters, wave
from widemargin import LSSVR, SVC, SVR, NuSVC, NuSVR, OneClassSVM


@every_path
@pytest.mark.parametrize("estimator", [SVC, NuSVC])
def test_a_classifiers_geometry_follows_from_its_coefficients(estimator, rows, cache_size):
    X, y = clusters(rows)
    weights = np.arange(rows) % 4
    model = estimator(gamma=0.3, cache_size=cache_size).fit(X, y, weights)
    beta, norm, f = expansion(model, X, 0.3)
    assert_allclose(model.margin_, [2 / np.sqrt(norm)], rtol=1e-3)
    assert_allclose(model.distance_to_boundary(X), np.abs(f) / np.sqrt(norm), atol=1e-3)
    assert_allclose(model.slack_, np.maximum(1 - (2 * y - 1) * f, 0) * (weights > 0), atol=1e-3)
    shares = np.abs(beta[model.support_]) / weights[model.support_]
    assert_array_equal(model.bounded_support_, shares > shares.max() * (1 - 1e-12))
    assert_array_equal(model.free_support_, ~model.bounded_support_)


@every_path
@pytest.mark.parametrize("estimator", [SVR, NuSVR])
def test_a_tubes_geometry_follows_from_its_coefficients(estimator, rows, cache_size):
    X, y = wave(rows)
    model = estimator(gamma=0.3, cache_size=cache_size).fit(X, y)
    beta, norm, f = expansion(model, X, 0.3)
    epsilon, slant = model.epsilon if estimator is SVR else model.epsilon_, np.sqrt(1 + norm)
    assert model.tube_margin_ == pytest.approx(epsilon / slant, rel=1e-3)
    assert_allclose(model.distance_to_boundary(X, y), np.abs(y - f) / slant, atol=1e-3)
    assert_allclose(model.slack_, np.maximum(np.abs(y - f) - epsilon, 0), atol=1e-3)
    assert_array_equal(model.bounded_support_, np.abs(beta[model.support_]) > 1 - 1e-12)


@pytest.mark.parametrize("sizes", [[30, 9, 40], [300, 20, 170, 500, 3]], ids=str)
def test_each_pair_of_classes_has_a_column(sizes):
    X, y = uneven_clusters(sizes)
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    norms, f = np.linalg.norm(model.coef_, axis=1), X @ model.coef_.T + model.intercept_
    signs = np.transpose([1.0 * (y == i) - (y == j) for i, j in combinations(range(len(sizes)), 2)])
    assert_allclose(model.margin_, 2 / norms, rtol=1e-3)
    assert_allclose(model.slack_, np.maximum(1 - signs * f, 0) * (signs != 0), atol=1e-3)
    assert_allclose(model.distance_to_boundary(X), np.abs(f) / norms, rtol=1e-3, atol=1e-3)
    assert_allclose((signs * f)[model.support_][model.free_support_], 1, atol=2e-3)
    assert model.bounded_support_[model.slack_[model.support_] > 2e-3].all()


def test_one_class_distances_are_from_a_plane():
    X = clusters()[0] + 5
    model = OneClassSVM(kernel="linear", nu=0.25).fit(X)
    f = X @ model.coef_[0] + model.intercept_
    assert_allclose(
        model.distance_to_boundary(X), np.abs(f) / np.linalg.norm(model.coef_), atol=1e-9
    )
    assert_allclose(model.slack_, np.maximum(-f, 0), atol=1e-6)


def test_least_squares_slack_is_the_residual():
    X, y = wave()
    model = LSSVR(C=2).fit(X, y)
    assert_allclose(model.slack_, np.abs(all_coefficients(model)[0]) / 2, atol=1e-9)
    assert model.free_support_.all()


def test_with_no_free_vector_the_intercept_is_in_the_middle():
    classifier = SVC(kernel="linear", C=0.25).fit([[0], [2], [3]], [-1, 1, 1])
    regressor = SVR(kernel="linear", C=0.1, epsilon=0.5).fit([[0], [1], [2]], [0, 1, 2])
    assert_allclose([classifier.intercept_, regressor.intercept_], [[-0.25], [0.8]])
    assert not classifier.free_support_.any()
    assert not regressor.free_support_.any()


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("C", [1, np.inf])
def test_a_regression_without_support_vectors_predicts_its_intercept(C, loss):
    model = SVR(C=C, loss=loss, epsilon=5).fit([[0], [1], [2]], [0, 1, 4])
    assert model.support_.shape == model.free_support_.shape == (0,)
    assert_allclose(model.predict([[0], [9]]), 2)
    assert model.tube_margin_ == 5


def test_geometry_describes_the_fit_and_not_later_parameters():
    model = SVR().fit(*wave())
    before = model.tube_margin_
    assert model.set_params(epsilon=1).tube_margin_ == before
