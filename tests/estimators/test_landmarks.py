"""The Nyström approximation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem

from oracles import gram, outputs
from samples import clusters, sample_for
from widemargin import LSSVR, SVC, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.theory import risk_report


@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(kernel="linear"), SVR(), NuSVC(), NuSVR(), LSSVR(), OneClassSVM()],
    ids=repr,
)
def test_with_every_row_a_landmark_it_is_exact(model):
    X, y = sample_for(model, 60, classes=2)
    exact, approximate = clone(model).fit(X, y), clone(model).set_params(n_landmarks=100).fit(X, y)
    read = outputs if hasattr(model, "score") else OneClassSVM.decision_function
    assert_allclose(read(approximate, X + 0.1), read(exact, X + 0.1), atol=1e-4)


def test_it_is_the_linear_machine_on_nystroms_features():
    X, y = clusters(1500, classes=3)
    model = SVC(gamma=0.2, n_landmarks=30, tol=1e-6, decision_function_shape="ovo").fit(X, y)
    assert_array_equal(model.support_vectors_, X[model.support_])
    features = Nystroem(gamma=0.2, n_components=30).fit(model.support_vectors_).transform(X)
    peer = svm.SVC(kernel="linear", tol=1e-6, decision_function_shape="ovo").fit(features, y)
    assert_allclose(model.decision_function(X), peer.decision_function(features), atol=2e-3)
    expansion = gram(X, model.support_vectors_, gamma=0.2) @ model.dual_coef_.T + model.intercept_
    assert_allclose(model.decision_function(X), expansion, atol=1e-8)


def test_weights_equal_copies():
    X, y = clusters(80)
    weights = np.arange(80) % 3
    weighted = SVC(n_landmarks=10).fit(X, y, weights)
    copied = SVC(n_landmarks=10).fit(X.repeat(weights, 0), y.repeat(weights))
    assert_allclose(weighted.decision_function(X), copied.decision_function(X), atol=1e-6)


def test_an_indefinite_kernel_is_refused():
    with pytest.raises(ValueError, match="positive definite"):
        SVC(kernel="sigmoid", n_landmarks=5).fit(*clusters())


def test_landmarks_are_not_counted_as_a_compression():
    X, y = clusters(300, distance=9)
    report = risk_report(SVC(gamma=0.1, n_landmarks=5).fit(X, y), X, y)
    assert {"compression", "support_vectors", "leave_one_out"}.isdisjoint(report.bounds)
    assert "pac_bayes" in report.bounds
