"""Dimensions, radii and shattering."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

from oracles import gram, minimise_in_box
from widemargin import theory
from widemargin.kernels import Fourier, Gaussian, Linear, Polynomial, Sigmoid


def separable(features, signs):
    A = -np.asarray(signs)[:, None] * np.column_stack([features, np.ones(len(signs))])
    return linprog(np.zeros(A.shape[1]), A, -np.ones(len(A)), bounds=(None, None)).status == 0


def test_the_worked_margin_bound():
    assert [theory.margin_vc_dimension(1.5, 1, N) for N in (10, 1)] == [4, 2]


@pytest.mark.parametrize(("n", "N"), [(3, 2), (4, 2), (9, 3), (14, 6)])
def test_labellings_in_general_position_follow_covers_count(n, N):
    points = np.random.default_rng(0).normal(size=(n, N))
    expected = 2 * sum(math.comb(n - 1, j) for j in range(N + 1))
    assert theory.count_labellings(Linear(), points) == expected
    assert (n, N) != (4, 2) or expected == 14


@pytest.mark.parametrize("degree", [1, 2])
def test_labellings_of_a_degenerate_grid_match_linear_programming(degree):
    points = np.array([*product(range(3), range(2)), (3, 0)], float)
    features = PolynomialFeatures(degree).fit_transform(points)
    found = theory.shatters(Polynomial(degree=degree), points)
    assert found.realisable == sum(separable(features, y) for y in product([-1, 1], repeat=7))
    assert not found
    assert not separable(features, found.counterexample)


@pytest.mark.parametrize(
    ("kernel", "N", "h"),
    [
        (Linear(), 3, 4),
        (Polynomial(degree=2), 2, 6),
        (Polynomial(degree=3), 2, 10),
        (Polynomial(degree=2, coef0=0), 2, 4),
        (Fourier(order=2), 1, 5),
    ],
)
def test_the_vc_dimension_is_the_most_that_is_shattered(kernel, N, h):
    points = np.random.default_rng(0).uniform(-3, 3, (h + 1, N))
    assert theory.vc_dimension(kernel, N) == h
    assert theory.shatters(kernel, points[:h])
    assert not theory.shatters(kernel, points)


def test_a_gaussian_shatters_any_distinct_points():
    assert theory.vc_dimension(Gaussian(1), 1) == math.inf
    assert theory.shatters(Gaussian(0.01), np.linspace(0, 1, 14)[:, None])
    assert theory.count_labellings(Gaussian(1), [[0], [1], [0]]) == 4


def test_fifteen_points_are_refused():
    with pytest.raises(ValueError, match="14 points"):
        theory.shatters(Linear(), np.eye(15))


def test_the_radius_matches_a_qp_solver():
    X = np.random.default_rng(0).normal(size=(40, 3))
    K = gram(X, X, gamma=0.1)
    square = -minimise_in_box(2 * K, -K.diagonal(), 0, np.inf, np.ones(40), 1)
    assert theory.enclosing_radius(Gaussian(0.1), X) ** 2 == pytest.approx(square, rel=1e-4)


def test_the_ball_is_not_centred_on_the_mean_or_the_origin():
    X = 1e6 + np.array([[0], [0.1], [0.2], [4]])
    assert theory.enclosing_radius(Linear(), X) == pytest.approx(2)


def test_an_indefinite_kernel_has_no_radius():
    with pytest.raises(ValueError, match="not positive definite"):
        theory.enclosing_radius(Sigmoid(), [[1], [2]])
