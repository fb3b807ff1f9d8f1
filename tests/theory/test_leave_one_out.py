"""Leave-one-out gives what refitting without each row gives."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

import widemargin
from oracles import gram
from samples import clusters, uneven_clusters, wave
from widemargin import LSSVC, LSSVR, SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR
from widemargin.theory import leave_one_out_error, leave_one_out_predictions

G = {"gamma": 0.3}
CLASSIFIERS = [
    SVC(**G),
    SVC(C=0.01, **G),  # no support vector is free
    SVC(C=np.inf, **G),
    SVC(kernel="linear"),
    SVC(kernel="poly", coef0=1, **G),
    SVC(loss="squared_hinge", **G),
    SVC(class_weight={0: 3, 1: 1}, **G),
    *(SVC(multiclass=name, **G) for name in ("ovr", "dag", "crammer_singer", "weston_watkins")),
    NuSVC(**G),
    LSSVC(**G),
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
]
REGRESSORS = [
    SVR(**G),
    SVR(C=0.01, **G),
    SVR(C=np.inf, **G),
    SVR(kernel="linear"),
    SVR(loss="squared_epsilon_insensitive", **G),
    NuSVR(**G),
    LSSVR(**G),
    LinearSVR(epsilon=0.2),
    LinearSVR(loss="squared_epsilon_insensitive"),
]


def brute_force(model, X, y, **params):
    return cross_val_predict(clone(model).set_params(tol=1e-7), X, y, cv=LeaveOneOut(), **params)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_every_classifier_matches_brute_force(model, classes):
    X, y = clusters(36, classes=classes)
    assert_array_equal(leave_one_out_predictions(model, X, y), brute_force(model, X, y))


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_every_regressor_matches_brute_force(model):
    X, y = wave(36)
    assert_allclose(leave_one_out_predictions(model, X, y), brute_force(model, X, y), atol=5e-3)


@pytest.mark.parametrize("model", [SVC(**G), NuSVC(**G), SVR(**G), NuSVR(**G)], ids=repr)
def test_the_error_is_scikit_learns(model):
    X, y = clusters(100, classes=3) if is_classifier(model) else wave(100)
    expected = brute_force(getattr(svm, type(model).__name__)(**G), X, y)
    if is_classifier(model):
        model = clone(model).set_params(break_ties=False)
        assert leave_one_out_error(model, X, y) == np.mean(expected != y)
    else:
        expected = np.mean((expected - y) ** 2)
        assert leave_one_out_error(model, X, y) == pytest.approx(expected, rel=1e-3)


def test_a_sample_large_enough_for_float32_matches_scikit_learn():
    X, y = clusters(1100, distance=3)
    model = SVC(**G).fit(X, y)
    found = leave_one_out_predictions(model, X, y)
    changed = np.flatnonzero(found != model.predict(X))
    assert len(changed)
    for row in [*changed, *np.abs(model.decision_function(X)).argsort()[:10]]:
        peer = svm.SVC(tol=1e-6, **G).fit(np.delete(X, row, 0), np.delete(y, row))
        assert found[row] == peer.predict(X[[row]])[0]


@pytest.mark.parametrize(
    "model",
    [
        SVC(**G),
        SVC(C=0.01, **G),
        SVC(kernel="linear"),
        SVC(loss="squared_hinge", C=10, **G),
        SVR(epsilon=0.4, **G),
        SVR(epsilon=0.6, kernel="linear"),
        SVR(loss="squared_epsilon_insensitive", epsilon=0.4, **G),
    ],
    ids=repr,
)
def test_more_rows_than_one_block_holds_give_the_same_answer(model):
    X, y = clusters(100, distance=3) if is_classifier(model) else wave(100)
    X, y = X + 5, y + 5
    cramped = clone(model).set_params(cache_size=0.1)
    assert_allclose(leave_one_out_predictions(cramped, X, y), brute_force(model, X, y), atol=5e-3)


def test_the_worked_least_squares_residuals():
    y = np.array([-1.0, 1, 1])
    found = leave_one_out_predictions(LSSVR(kernel="linear"), [[0], [2], [3]], y)
    assert_allclose(y - found, [-2, 8 / 11, -1 / 3])


def test_the_fitted_gamma_stays_fixed():
    X, y = wave(30)
    model = SVR().fit(X, y)
    expected = brute_force(svm.SVR(gamma=model.kernel_.gamma), X, y)
    assert_allclose(leave_one_out_predictions(model, X, y), expected, atol=5e-3)


@pytest.mark.parametrize("model", [SVC(**G), LinearSVC(), LSSVC(**G)], ids=repr)
def test_a_row_leaves_with_all_its_weight(model):
    (X, y), weights = clusters(36), np.arange(36) % 4 * 0.7
    expected = brute_force(model, X, y, params={"sample_weight": weights})
    assert_array_equal(leave_one_out_predictions(model, X, y, sample_weight=weights), expected)


def test_storage_and_labels_make_no_difference():
    X, y = clusters(40)
    names = np.array(["no", "yes"])[y]
    expected = brute_force(svm.SVC(**G), X, names)
    for model, rows in (SVC(**G), sp.csr_array(X)), (SVC(kernel="precomputed"), gram(X, X, **G)):
        assert_array_equal(leave_one_out_predictions(model, rows, names), expected)


@pytest.mark.parametrize("sizes", [(12, 1), (12, 12, 1)])
@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_the_only_row_of_a_class_is_an_error(multiclass, sizes):
    X, y = uneven_clusters(sizes, distance=8)
    found = leave_one_out_predictions(SVC(C=100, multiclass=multiclass, **G), X, y)
    assert y.max() not in found[y == y.max()]


def test_the_model_is_left_as_it_was():
    X, y = clusters(30)
    model = LinearSVC().fit(X, y)
    before = model.coef_.copy(), model.get_params()
    leave_one_out_error(model, X, y)
    assert_array_equal(model.coef_, before[0])
    assert model.get_params() == before[1]


def test_other_data_and_other_models_are_refused():
    X, y = clusters(30)
    with pytest.raises(ValueError, match="training data"):
        leave_one_out_error(SVC().fit(X, y), X + 1, y)
    with pytest.raises(TypeError, match="widemargin"):
        leave_one_out_error(make_pipeline(SVC()), X, y)


def test_a_nu_regression_is_scored_against_the_tube_that_it_found():
    rng = np.random.default_rng(0)
    rows, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    model = widemargin.NuSVR(nu=0.3, gamma=0.5).fit(rows, y)
    misses = np.abs(y - leave_one_out_predictions(model, rows, y))
    found = leave_one_out_error(model, rows, y, loss="epsilon_insensitive")
    assert model.epsilon_ > 0.1
    assert found == pytest.approx(np.maximum(misses - model.epsilon_, 0).mean())


def test_a_wrong_loss_or_a_search_is_refused_before_any_fit():
    with pytest.raises(ValueError, match="'hinge'"):
        leave_one_out_error(widemargin.SVR(), None, None, loss="hinge")
    with pytest.raises(TypeError, match=r"SVCCV makes several fits.*best_estimator_"):
        leave_one_out_error(widemargin.SVCCV(), None, None)
