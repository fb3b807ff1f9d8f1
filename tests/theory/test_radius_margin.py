"""Tuning by gradient descent on a bound."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn import svm
from sklearn.utils.estimator_checks import parametrize_with_checks

from oracles import gram
from samples import clusters
from widemargin.runtime.team import Team
from widemargin.theory import RadiusMarginSVC
from widemargin.theory.criteria import STEEPNESS, Criterion
from widemargin.theory.estimates import bordered

T, SIGNS = np.array([[0.0], [2], [3]]), np.array([-1.0, 1, 1])
HARD = np.log([1e12, 0.5])


def criterion(name, X, signs, weights=None):
    weights = np.ones(len(signs)) if weights is None else weights
    return Criterion(name, X, weights, [(np.arange(len(signs)), signs)], Team(1))


def test_the_worked_radius_margin_and_its_slope():
    value, gradient = criterion("radius_margin", T, SIGNS)(HARD)
    assert 3 * value == pytest.approx(2.443180 * 0.522266, abs=1e-5)
    assert 3 * gradient[1] / 0.5 == pytest.approx(0.136602, abs=1e-5)


def test_the_worked_spans_and_their_slopes():
    def spans(gamma):
        return 1 / np.linalg.inv(bordered(gram(T, T, gamma=gamma))).diagonal()[:-1]

    assert_allclose(spans(0.5), [1.637211, 0.651429, 0.745020], atol=1e-6)
    slopes = (spans(0.50001) - spans(0.49999)) / 2e-5
    assert_allclose(slopes, [0.507632, 1.140293, 0.913009], atol=1e-6)


def test_the_worked_smoothed_spans():
    alpha = np.abs(svm.SVC(C=1e6, gamma=0.5, tol=1e-9).fit(T, SIGNS).dual_coef_[0])
    expected = expit(STEEPNESS * (alpha * [1.719071, 0.776957, 0.831305] - 1)).mean()
    assert criterion("span", T, SIGNS)(HARD)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("gammas", [[0.3], [0.1, 0.4, 0.2, 0.05]], ids=["one", "each"])
@pytest.mark.parametrize("name", ["radius_margin", "span"])
def test_gradients_match_finite_differences(name, gammas, store):
    X, y = clusters(40)
    at, logs = criterion(name, store(X), 2.0 * y - 1, np.linspace(0.5, 2, 40)), np.log([2, *gammas])
    steps = 1e-3 * np.eye(len(logs))
    expected = [(at(logs + step)[0] - at(logs - step)[0]) / 2e-3 for step in steps]
    assert_allclose(at(logs)[1], expected, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize("name", ["radius_margin", "span"])
def test_two_relevant_features_are_found_among_fifty(name):
    X = np.random.default_rng(0).normal(size=(1200, 50))
    y = X[:, 7] * X[:, 31] > 0
    train, test = (X[:200], y[:200]), (X[200:], y[200:])
    model = RadiusMarginSVC(criterion=name, per_feature=True).fit(*train)
    assert set(model.gamma_.argsort()[-2:]) == {7, 31}
    single = [svm.SVC(C=C, gamma=g) for C in (1, 100) for g in (0.001, 0.01, 0.03, 0.1)]
    assert model.score(*test) > 0.2 + max(peer.fit(*train).score(*test) for peer in single)


def test_the_choice_follows_the_scale_of_the_features():
    X, y = clusters(classes=3)
    model, scaled = RadiusMarginSVC().fit(X, y), RadiusMarginSVC().fit(1000 * X, y)
    assert (scaled.C_, 1e6 * scaled.gamma_) == pytest.approx((model.C_, model.gamma_), rel=1e-2)


@parametrize_with_checks([RadiusMarginSVC(max_iter=10)])
def test_estimator_checks_pass(estimator, check):
    check(estimator)
