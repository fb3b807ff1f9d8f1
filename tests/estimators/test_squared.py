"""Squared slack."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oracles import all_coefficients, expansion, gram, minimise_in_box
from samples import clusters, every_path, wave
from widemargin import SVC, SVR

HINGE, TUBE = {"loss": "squared_hinge"}, {"loss": "squared_epsilon_insensitive"}


def test_the_worked_squared_hinge():
    model = SVC(kernel="linear", **HINGE).fit([[0], [2], [3]], [-1, 1, 1])
    assert_allclose(all_coefficients(model), [[-0.4, 0.4, 0]], atol=1e-9)
    assert_allclose([model.coef_[0], model.intercept_], [[0.8], [-0.8]])


def test_the_worked_squared_tube():
    model = SVR(kernel="linear", epsilon=0.5, **TUBE).fit([[0], [1], [2]], [0, 1, 2])
    assert_allclose(all_coefficients(model), [[-0.2, 0, 0.2]], atol=1e-9)
    assert_allclose([model.coef_[0], model.intercept_], [[0.4], [0.6]])


@pytest.mark.parametrize("C", [0.01, 1, 300])
def test_the_primal_meets_the_qp_solvers_dual(C):
    X, y = clusters(60)
    signs, weights = 2.0 * y - 1, np.linspace(0.2, 3, 60)
    model = SVC(C=C, gamma=0.3, tol=1e-8, **HINGE).fit(X, y, weights)
    _, norm, f = expansion(model, X, 0.3)
    Q = np.outer(signs, signs) * gram(X, X, gamma=0.3) + np.diag(0.5 / (C * weights))
    best = -minimise_in_box(Q, -np.ones(60), 0, np.inf, signs, 0)
    assert norm / 2 + C * weights @ np.maximum(1 - signs * f, 0) ** 2 == pytest.approx(best)


@every_path
@pytest.mark.parametrize("classify", [True, False])
def test_the_reported_gap_is_true_and_within_tol(classify, rows, cache_size):
    X, y = clusters(rows) if classify else wave(rows)
    y, epsilon = (2.0 * y - 1, 0) if classify else (y, 0.1)
    costs, model = np.linspace(0.2, 3, rows), SVC(**HINGE) if classify else SVR(**TUBE)
    model.set_params(gamma=0.3, cache_size=cache_size).fit(X, y, costs)
    beta, norm, f = expansion(model, X, 0.3)
    slack = np.maximum(1 - y * f if classify else np.abs(y - f) - epsilon, 0)
    primal = norm / 2 + costs @ slack**2
    dual = y @ beta - epsilon * np.abs(beta).sum() - norm / 2 - np.sum(beta**2 / (4 * costs))
    assert beta.sum() == pytest.approx(0, abs=1e-8)
    assert 0 <= 1 - dual / primal <= model.tol
    assert model.duality_gap_[0] == pytest.approx(1 - dual / primal, abs=1e-5)
    assert_allclose(model.slack_, slack, atol=model.tol)
    assert model.margin_[0] == pytest.approx(2 / np.sqrt(norm), rel=1e-4)


def test_each_pair_of_classes_is_its_own_binary_problem():
    X, y = clusters(classes=3)
    model = SVC(gamma=0.3, decision_function_shape="ovo", **HINGE)
    values = model.fit(X, y).decision_function(X)
    for pair, absent in enumerate([2, 1, 0]):
        model.fit(X[y != absent], y[y != absent])
        assert_allclose(values[:, pair], -model.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("model", [SVC(**HINGE), SVR(**TUBE)], ids=repr)
def test_a_kernel_too_indefinite_for_any_minimum_is_refused(model):
    with pytest.raises(ValueError, match=r"indefinite|definite|Mercer"):
        model.set_params(kernel="sigmoid").fit(*clusters(300))
