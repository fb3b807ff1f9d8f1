"""A weight counts copies of a row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from oracles import assert_same_function, gram, outputs
from samples import clusters, sample_for
from widemargin import LSSVC, LSSVR, SVC, SVDD, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

every_model = pytest.mark.parametrize(
    "model",
    [
        SVC(tol=1e-8),
        SVC(tol=1e-8, kernel="poly"),
        SVC(tol=1e-8, class_weight="balanced"),
        SVC(tol=1e-8, multiclass="ovr"),
        SVC(tol=1e-8, multiclass="crammer_singer"),
        SVC(tol=1e-8, multiclass="weston_watkins"),
        SVC(tol=1e-8, loss="squared_hinge"),
        SVC(tol=1e-8, C=np.inf),
        SVR(tol=1e-8),
        SVR(tol=1e-8, loss="squared_epsilon_insensitive"),
        NuSVC(tol=1e-8, nu=0.37),
        NuSVR(tol=1e-8),
        OneClassSVM(tol=1e-8),
        SVDD(tol=1e-8, kernel="linear"),
        LSSVC(class_weight="balanced"),
        LSSVR(),
    ],
    ids=repr,
)


@every_model
def test_weight_k_equals_k_copies(model):
    X, y = sample_for(model)
    copies = np.where(X[:, 0] > 0.5, 4, 1)  # uneven enough to move the variance and the balance
    weighted = clone(model).fit(X, y, sample_weight=copies)
    assert_same_function(weighted, clone(model).fit(X.repeat(copies, axis=0), y.repeat(copies)), X)


@every_model
def test_weight_zero_equals_an_absent_row(model):
    X, y = sample_for(model)
    kept = np.arange(len(y)) % 4 != 0
    X[~kept] *= 1e6
    weighted = clone(model).fit(X, y, sample_weight=kept.astype(float))
    absent = clone(model).fit(X[kept], y[kept])
    assert_same_function(weighted, absent, X[kept])
    assert_array_equal(weighted.support_, np.flatnonzero(kept)[absent.support_])
    assert_array_equal(weighted.support_vectors_, X[weighted.support_])


@pytest.mark.parametrize("estimator", [SVC, SVR])
def test_weight_zero_keeps_the_columns_of_a_precomputed_matrix(estimator):
    X, y = sample_for(estimator)
    K, weights = gram(X, X), np.arange(len(y)) % 3
    model = estimator(kernel="precomputed", tol=1e-8).fit(K, y, sample_weight=weights)
    named = estimator(gamma=1, tol=1e-8).fit(X, y, sample_weight=weights)
    assert_allclose(outputs(model, K[:20]), outputs(named, X[:20]), atol=1e-5)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr", "dag"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(("classes", "dropped"), [(3, 0), (4, 1), (4, 3)])
def test_a_weightless_class_is_listed_but_never_wins(multiclass, class_weight, classes, dropped):
    X, y = clusters(classes=classes)
    kept = y != dropped
    model = SVC(multiclass=multiclass, class_weight=class_weight, tol=1e-8)
    expected = clone(model).fit(X[kept], y[kept]).predict(X)
    model.fit(X, y, sample_weight=kept.astype(float))
    assert_array_equal(model.classes_, range(classes))
    assert_array_equal(model.n_support_, np.bincount(y[model.support_], minlength=classes))
    assert kept[model.support_].all()
    assert_array_equal(model.predict(X), expected)
    assert model.decision_function(X).shape == (len(y), classes)
    assert_array_equal(model.decision_function(X).argmax(axis=1), expected)


def test_class_and_sample_weights_multiply():
    X, y = clusters(classes=3)
    weights, factors = np.linspace(0.5, 2, len(y)), np.array([3, 1, 0.25])
    model = SVC(gamma=0.3, tol=1e-8, class_weight={0: 3, 2: 0.25}).fit(X, y, sample_weight=weights)
    product = SVC(gamma=0.3, tol=1e-8).fit(X, y, sample_weight=weights * factors[y])
    assert_same_function(model, product, X)


@pytest.mark.parametrize("estimator", [SVC, SVR])
def test_a_uniform_weight_scales_C(estimator):
    X, y = sample_for(estimator)
    weighted = estimator(C=2, tol=1e-8).fit(X, y, sample_weight=np.full(len(y), 2.5))
    assert_same_function(weighted, estimator(C=5, tol=1e-8).fit(X, y), X)


LINEAR_CLASSIFIERS = [
    LinearSVC(tol=1e-8, class_weight="balanced"),
    LinearSVC(tol=1e-8, loss="hinge"),
    LinearSVC(tol=1e-8, penalty="l1"),
    LinearSVC(tol=1e-8, multi_class="crammer_singer", class_weight="balanced"),
]


@pytest.mark.parametrize("model", [*LINEAR_CLASSIFIERS, LinearSVR(tol=1e-8)], ids=repr)
def test_a_linear_machines_weights_count_copies_from_zero_up(model):
    X, y = sample_for(model, 200)
    copies = np.where(X[:, 0] > 0.5, 4, np.arange(200) % 2)
    rows = np.where(copies[:, None] > 0, X, 1e15 + X)
    weighted = clone(model).fit(rows, y, sample_weight=copies)
    repeated = clone(model).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_same_function(weighted, repeated, X, atol=1e-4)


@pytest.mark.parametrize("model", [*LINEAR_CLASSIFIERS, NuSVC(tol=1e-8)], ids=repr)
@pytest.mark.parametrize(("classes", "dropped"), [(3, 0), (4, 1), (4, 3)])
def test_a_weightless_class_is_as_if_absent(model, classes, dropped):
    X, y = clusters(classes=classes)
    kept = y != dropped
    weighted = clone(model).fit(X, y, sample_weight=kept.astype(float))
    assert_array_equal(weighted.classes_, range(classes))
    assert weighted.decision_function(X).shape == (len(y), classes)
    assert_array_equal(weighted.predict(X), clone(model).fit(X[kept], y[kept]).predict(X))
