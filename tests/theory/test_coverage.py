"""Each guarantee holds at its stated rate, on distributions whose risk is known."""

from collections import defaultdict

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score

from widemargin import SVC, SVR, LinearSVC
from widemargin.theory import Grade, risk_report

DELTA, TRIALS = 0.1, 100
LINE = np.linspace(-8, 8, 3201)
"""In one dimension, any model's risk is a sum along this line."""


def draw(rng, n, centre, noise):
    """Unit Gaussians at ±centre, with a share `noise` of the labels flipped."""
    signs = rng.choice([-1, 1], n)
    X = (centre * signs + rng.normal(size=n))[:, None]
    return X, np.where(rng.random(n) < noise, -signs, signs)


def true_risk(model, centre, noise):
    wrong_density = stats.norm.pdf(LINE, -centre * model.predict(LINE[:, None]))
    return noise + (1 - 2 * noise) * np.sum(wrong_density) / 2 * (LINE[1] - LINE[0])


def assert_covered(trials, expected):
    """`trials` yields reports with true risks. Failures must be no more than DELTA explains."""
    failures = defaultdict(list)
    for report, risk in trials:
        for name, bound in (report.bounds | {"best": report.best_guarantee}).items():
            if bound.grade is Grade.GUARANTEE:
                failures[name].append(risk > bound.value)
    assert set(failures) >= {"best", *expected}
    for name, failed in failures.items():
        assert sum(failed) <= stats.binom.ppf(0.99, len(failed), DELTA), name
        assert name in ("test_set", "best") or not any(failed), f"{name} should be far from tight"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "n", "centre", "noise"),
    [
        (SVC(kernel="linear"), 400, 2.5, 0),
        (SVC(kernel="linear"), 400, 2.5, 0.15),
        (LinearSVC(), 400, 1.5, 0.15),
        (SVC(gamma=0.5, loss="squared_hinge"), 200, 2.5, 0.05),
        (SVC(gamma=3000, C=100), 100, 2.5, 0.2),
        (SVC(gamma=3000, C=100), 100, 2.5, 0.5),
        (GridSearchCV(SVC(), {"gamma": [0.1, 3000], "C": [1, 100]}, cv=2), 100, 2.5, 0.1),
    ],
    ids=["clean", "noisy", "explicit", "squared", "overfitted", "pure noise", "search"],
)
def test_guarantees_on_the_error_rate_hold(model, n, centre, noise):
    def trial(seed):
        rng = np.random.default_rng(seed)
        (X, y), (X_test, y_test) = draw(rng, n, centre, noise), draw(rng, 200, centre, noise)
        fitted = clone(model).fit(X, y)
        report = risk_report(fitted, X, y, delta=DELTA, X_test=X_test, y_test=y_test)
        return report, true_risk(fitted, centre, noise)

    expected = {"rademacher", "pac_bayes", "compression", "test_set"}
    assert_covered(map(trial, range(TRIALS)), expected)


@pytest.mark.slow
def test_guarantees_on_a_tube_hold():
    grid = np.linspace(-3, 3, 601)

    def trial(seed):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-3, 3, (400, 1))
        y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=400)
        model = SVR(gamma=1, epsilon=0.25).fit(X[:200], y[:200])
        report = risk_report(model, X[:200], y[:200], delta=DELTA, X_test=X[200:], y_test=y[200:])
        miss = stats.norm(np.sin(grid) - model.predict(grid[:, None]), 0.1)
        return report, np.mean(miss.cdf(-0.25) + miss.sf(0.25))

    assert_covered(map(trial, range(TRIALS)), {"compression", "test_set"})


@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="linear", C=0.1),
        SVC(gamma=1),
        SVC(gamma=1, loss="squared_hinge"),
        SVC(gamma=0.5, C=np.inf),
    ],
    ids=repr,
)
def test_leave_one_out_bounds_hold_on_tiny_samples(model):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        y = np.arange(11) % 2
        X = rng.normal(size=(11, 2)) + rng.uniform(0, 6) * y[:, None]
        exact = 1 - cross_val_score(model, X, y, cv=LeaveOneOut()).mean()
        for bound in risk_report(clone(model).fit(X, y), X, y).bounds.values():
            assert bound.grade is not Grade.LEAVE_ONE_OUT or bound.value >= exact - 1e-9


@pytest.mark.parametrize("model", [SVC(kernel="linear"), SVC(gamma=0.1)], ids=repr)
def test_well_separated_gaussians_earn_a_useful_guarantee(model):
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 5000)
    X = rng.normal(size=(5000, 2)) + np.outer(y, [2.5, 0])
    best = risk_report(clone(model).fit(X, y), X, y).best_guarantee
    assert stats.norm.cdf(-2.5) < best.value < 0.15
