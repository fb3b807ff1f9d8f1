"""A warm start saves steps, and never changes the optimum."""

import numpy as np
import pytest
from sklearn.base import clone

from oracles import assert_same_function
from samples import sample_for
from widemargin import LSSVR, SVC, SVDD, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

every_model = pytest.mark.parametrize(
    "model",
    [
        SVC(),
        SVC(kernel="linear"),
        SVC(multiclass="ovr", loss="squared_hinge"),
        SVC(multiclass="crammer_singer"),
        SVR(),
        SVR(kernel="linear"),
        NuSVC(nu=0.7),
        NuSVC(nu=0.75, kernel="linear"),
        NuSVR(),
        OneClassSVM(),
        SVDD(),
        LSSVR(cache_size=0.5),
        LinearSVC(loss="hinge"),
        LinearSVC(penalty="l1"),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(),
    ],
    ids=repr,
)


def retuned(model, factor):
    name = "C" if model.get_params().get("C") else "nu"
    return model.set_params(**{name: getattr(model, name) * factor})


def assert_as_if_cold(model, X, y, weights=None):
    cold = clone(model).fit(X, y, sample_weight=weights)
    assert_same_function(model.fit(X, y, sample_weight=weights), cold, X, atol=2e-3)


@every_model
@pytest.mark.parametrize("rows", [90, 700])
def test_after_any_change_the_optimum_is_that_of_a_cold_fit(model, rows):
    X, y = sample_for(model, rows)
    model = clone(model).set_params(warm_start=True, tol=1e-7).fit(X[: rows // 2], y[: rows // 2])
    assert_as_if_cold(model, X, y)
    assert_as_if_cold(retuned(model, 1.05), X, y)
    assert_as_if_cold(retuned(model, 0.95), X, y, np.arange(rows) % 3)
    assert_as_if_cold(model, X[:40:-1], y[:40:-1])
    for features, classes in [(4, 2), (4, 4), (6, 4)]:
        assert_as_if_cold(model, *sample_for(model, rows, features, classes, seed=1))


@every_model
def test_a_small_change_takes_fewer_steps_than_a_cold_fit(model):
    X, y = sample_for(model, 1200)
    model = clone(model).set_params(warm_start=True).fit(X[:-3], y[:-3])
    for factor in (1, 1.001):  # added rows, and then a new C
        cold = clone(retuned(model, factor)).fit(X, y)
        assert np.sum(model.fit(X, y).n_iter_) < np.sum(cold.n_iter_)
