"""Empirical and true risk, as the sample grows."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

from samples import clusters, wave
from widemargin import SVC, SVR
from widemargin.theory import consistency_curve, risk_report, vc_confidence

X = np.random.default_rng(0).random((20_000, 1))
y = X[:, 0] >= 0.5


class Threshold(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.edge_ = X[y, 0].min(initial=1)
        return self

    def predict(self, X):
        return X[:, 0] >= self.edge_


class Memoriser(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.positives_ = X[y, 0]
        return self

    def predict(self, X):
        return np.isin(X[:, 0], self.positives_)


def test_the_worked_threshold_is_consistent():
    options = {"true_risk": lambda model: model.edge_ - 0.5, "vc_dimension": 1, "n_repeats": 1000}
    curve = consistency_curve(Threshold(), X, y, sizes=[9, 99], **options)
    assert not curve.empirical_risk.any()
    assert curve.risk == pytest.approx([0.099902, 0.01], rel=0.08)  # three standard errors
    assert curve.bound == pytest.approx([vc_confidence(1, 9), vc_confidence(1, 99)])


def test_the_worked_memoriser_is_not():
    curve = consistency_curve(Memoriser(), X, y, sizes=[10, 1000])
    assert not curve.empirical_risk.any()
    assert curve.risk == pytest.approx(0.5, abs=0.02)
    assert np.isnan(curve.bound).all()


def test_a_machines_guarantee_falls_towards_its_risk():
    curve = consistency_curve(SVC(gamma=0.1), *clusters(600, distance=5), n_repeats=2)
    assert (curve.bound > curve.risk).all()
    assert curve.bound[-1] < 0.5 < curve.bound[0]


def test_a_regression_has_risks_and_no_bound():
    curve = consistency_curve(SVR(), *wave(300), n_repeats=2)
    assert curve.risk[-1] < curve.risk[0] / 2
    assert np.isnan(curve.bound).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vc_dimension": 5}, "two classes"),
        ({"sizes": [90]}, "sizes must be"),
        ({"X_test": np.eye(4)}, "together"),
    ],
)
def test_nonsense_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        consistency_curve(KNeighborsClassifier(), *clusters(classes=3), **options)


@pytest.mark.parametrize("gamma", [0.5, "scale"])
def test_the_bound_is_the_best_guarantee_of_the_full_report(gamma):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) / 2 + 4 * y[:, None]
    model = SVC(gamma=gamma, C=10)
    curve = consistency_curve(model, X, y, sizes=[200], X_test=X, y_test=y, n_repeats=1)
    expected = risk_report(model.fit(X, y), X, y).best_guarantee.value
    assert curve.bound[0] == pytest.approx(expected, rel=1e-3)
    assert (expected < 1) == (gamma == 0.5)
