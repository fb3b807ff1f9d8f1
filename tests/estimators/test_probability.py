"""probability=True."""

from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from oracles import assert_identical, gram
from samples import clusters, every_path, thinned, uneven_clusters
from widemargin import SVC, NuSVC

SCHEMES = ["ovo", "dag", "ovr", "crammer_singer", "weston_watkins"]
MODELS = [SVC(multiclass=scheme, probability=True) for scheme in SCHEMES]
MODELS += [SVC(loss="squared_hinge", probability=True), NuSVC(nu=0.3, probability=True)]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@every_model
@pytest.mark.parametrize("sizes", [[50, 30], [40, 12, 60, 25]], ids=str)
def test_probabilities_sum_to_one_name_the_prediction_and_leave_the_fit_alone(model, sizes):
    X, y = uneven_clusters(sizes)
    model = clone(model).fit(X, y)
    p = model.predict_proba(X)
    assert p.min() > 0
    assert_allclose(p.sum(axis=1), 1)
    assert_allclose(model.predict_log_proba(X), np.log(p))
    assert_array_equal(model.predict(X), p.argmax(axis=1))
    assert_identical(model, clone(model).set_params(probability=False).fit(X, y))


@every_path
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("estimator", "settings"), [(SVC, {"C": 10}), (NuSVC, {"nu": 0.4})])
def test_log_loss_is_as_low_as_scikit_learns(estimator, settings, classes, rows, cache_size):
    X, y = clusters(rows + 800, 6, classes, distance=3)
    model = estimator(gamma=0.2, probability=True, cache_size=cache_size, **settings)
    peer = getattr(svm, estimator.__name__)(gamma=0.2, **settings)
    ours, theirs = (
        log_loss(y[rows:], fit.fit(X[:rows], y[:rows]).predict_proba(X[rows:]))
        for fit in (model, CalibratedClassifierCV(peer, ensemble=False))
    )
    assert ours <= 1.05 * theirs


@pytest.mark.parametrize("multiclass", SCHEMES)
@pytest.mark.parametrize("copies", [1, 3])
def test_memorised_noise_earns_no_confidence(multiclass, copies):
    X, y = clusters(150, 10, 3, distance=1e-6)
    model = SVC(C=100, multiclass=multiclass, probability=True)
    model.fit(np.tile(X, (copies, 1)), np.tile(y, copies))
    assert model.predict_proba(X).max(axis=1).mean() < 0.5


def test_pairs_are_coupled_as_by_wu_lin_and_weng():
    X, y = clusters(classes=4)
    model = SVC(probability=True, decision_function_shape="ovo").fit(X, y)
    wins = expit(-(model.probA_ * model.decision_function(X) + model.probB_))
    for p, row in zip(model.predict_proba(X), wins, strict=True):
        A = np.zeros((6, 4))
        for k, (i, j) in enumerate(combinations(range(4), 2)):
            A[k, [i, j]] = 1 - row[k], -row[k]
        expected = np.linalg.solve(A.T @ A, np.ones(4))
        assert_allclose(p, expected / expected.sum(), atol=1e-7)


@every_model
@pytest.mark.parametrize("classes", [2, 3, 6])
def test_with_one_row_a_class_that_class_ranks_first(model, classes):
    X = np.random.default_rng(0).normal(size=(classes, 3))
    assert_array_equal(clone(model).fit(X, range(classes)).predict(X), range(classes))


@pytest.mark.parametrize("multiclass", SCHEMES)
@pytest.mark.parametrize("sizes", [[1, 20], [1, 20, 20], [2, 2, 2], [2, 30, 1, 8]], ids=str)
def test_a_distant_tiny_class_ranks_first_on_its_own_rows(multiclass, sizes):
    X, y = uneven_clusters(sizes, distance=30)
    model = SVC(C=100, multiclass=multiclass, probability=True).fit(X, y)
    assert_array_equal(model.predict(X), y)


@every_model
@pytest.mark.parametrize("classes", [2, 3])
def test_weights_count_copies_in_any_order_and_storage(model, classes):
    X, y = clusters(classes=classes)
    X, copies = thinned(X, 0.8), np.arange(len(y)) % 4
    rows = np.random.default_rng(0).permutation(np.arange(len(y)).repeat(copies))
    model = clone(model).set_params(tol=1e-8)
    expected = model.fit(X, y, copies).predict_proba(X)
    assert_allclose(model.fit(sp.csr_array(X[rows]), y[rows]).predict_proba(X), expected, atol=1e-4)


@pytest.mark.parametrize("multiclass", SCHEMES)
def test_a_weightless_class_has_no_probability(multiclass):
    X, y = clusters(classes=4)
    model = SVC(multiclass=multiclass, probability=True, tol=1e-8)
    expected = np.insert(model.fit(X[y != 1], y[y != 1]).predict_proba(X), 1, 0, axis=1)
    assert_allclose(model.fit(X, y, y != 1).predict_proba(X), expected, atol=1e-4)


def test_a_precomputed_kernel_and_a_hard_margin_give_probabilities():
    X, y = clusters(classes=3, distance=8)
    model = SVC(C=np.inf, kernel="precomputed", probability=True).fit(gram(X, X, gamma=0.1), y)
    assert log_loss(y, model.predict_proba(gram(X, X, gamma=0.1))) < 0.2


def test_probabilities_must_be_asked_for_before_the_fit():
    X, y = clusters()
    model = SVC().fit(X, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)
