"""The estimators stand in for scikit-learn's."""

import pickle
import warnings
from copy import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from oracles import assert_same_function, dense, gram, machines, outputs
from samples import clusters, sample_for
from widemargin import (
    LSSVC,
    LSSVR,
    SVC,
    SVDD,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    VirtualSVC,
)

both = pytest.mark.parametrize("estimator", [SVC, SVR])
every_layout = pytest.mark.parametrize(("estimator", "classes"), [(SVC, 2), (SVC, 4), (SVR, None)])


def with_peer(estimator, X, y, **parameters):
    """Our fit and scikit-learn's, both close to the optimum."""
    peer = getattr(svm, estimator.__name__)
    return [kind(tol=1e-8, **parameters).fit(X, y) for kind in (estimator, peer)]


def infeasible_checks(estimator):
    if getattr(estimator, "probability", False):
        return {"check_classifiers_train": "predict follows predict_proba, not decision_function"}
    reason = "its class weights make nu infeasible"
    return {"check_class_weight_classifiers": reason} if isinstance(estimator, NuSVC) else {}


@parametrize_with_checks(
    [
        SVC(),
        SVC(multiclass="ovr"),
        SVC(multiclass="dag", loss="squared_hinge"),
        SVC(multiclass="crammer_singer"),
        SVC(multiclass="weston_watkins"),
        SVC(probability=True),
        SVR(),
        NuSVC(nu=0.35),  # the weight checks allow no more
        NuSVR(),
        OneClassSVM(),
        SVDD(),
        LSSVC(),
        LSSVR(),
        VirtualSVC(SVC(), [copy]),
        SVC(kernel="linear"),
        SVR(kernel="linear"),
        LinearSVC(),
        LinearSVC(loss="hinge"),
        LinearSVC(penalty="l1"),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(),
    ],
    expected_failed_checks=infeasible_checks,
)
def test_estimator_checks_pass(estimator, check):
    with warnings.catch_warnings():
        if getattr(estimator, "multiclass", None) == "weston_watkins":
            # One check sets max_iter=1000, which really is too few steps for this machine.
            warnings.filterwarnings("ignore", ".*reached max_iter")
        check(estimator)


@every_layout
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("storage", [np.array, sp.csr_matrix])
def test_attributes_have_the_same_layouts_and_signs(estimator, classes, kernel, storage):
    X, y = sample_for(estimator, classes=classes)
    ours, peer = with_peer(estimator, storage(X), y, kernel=kernel, gamma=0.2, coef0=1, degree=2)
    for name in ("support_", "n_support_", "shape_fit_", "fit_status_", "n_features_in_"):
        assert_array_equal(getattr(ours, name), getattr(peer, name), err_msg=name)
    for name in ["support_vectors_", "dual_coef_", "intercept_"] + ["coef_"] * (kernel == "linear"):
        actual, expected = getattr(ours, name), getattr(peer, name)
        assert (actual.shape, sp.issparse(actual)) == (expected.shape, sp.issparse(expected)), name
        assert_allclose(dense(actual), dense(expected), atol=1e-3, err_msg=name)
    assert np.shape(ours.n_iter_) == np.shape(peer.n_iter_)
    assert ours.duality_gap_.shape == peer.intercept_.shape
    assert_same_function(ours, peer, storage(X), atol=1e-4)


@both
def test_only_a_linear_kernel_has_coef(estimator):
    assert not hasattr(estimator().fit(*sample_for(estimator)), "coef_")


@every_layout
def test_objectives_match_with_working_sets(estimator, classes):
    X, y = sample_for(estimator, rows=700, classes=classes)
    ours, peer = (machines(fit, X, y) for fit in with_peer(estimator, X, y, C=5, gamma=0.3))
    assert_allclose([machine.dual for machine in ours], [machine.dual for machine in peer])


@both
@pytest.mark.parametrize("kernel", ["poly", "rbf"])
@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_named_gammas_match_on_centred_data(estimator, kernel, gamma):
    X, y = sample_for(estimator)
    X = 0.7 * scale(X)
    assert_same_function(*with_peer(estimator, X, y, kernel=kernel, gamma=gamma), X, atol=1e-4)


@both
def test_gaussian_scale_uses_each_columns_own_variance(estimator):
    X, y = sample_for(estimator)
    X = X * [1, 2, 3, 4] + [0, 100, -50, 7]
    explicit = estimator(gamma=1 / X.var(axis=0).sum(), tol=1e-8)
    assert_same_function(estimator(tol=1e-8).fit(X, y), explicit.fit(X, y), X)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 4.0, 2: 0.3}], ids=str)
def test_class_weights_match(class_weight):
    X, y = clusters(classes=4)
    ours, peer = with_peer(SVC, X, y % 3, gamma=0.3, class_weight=class_weight)
    assert_allclose(ours.class_weight_, peer.class_weight_)
    assert_same_function(ours, peer, X, atol=1e-4)


def test_digits_get_the_same_labels():
    X, y = load_digits(return_X_y=True)
    ours, peer = with_peer(SVC, X[::2], y[::2], C=10, gamma=1e-3, break_ties=True)
    assert_array_equal(ours.predict(X[1::2]), peer.predict(X[1::2]))


@both
def test_cross_validation_slices_a_precomputed_matrix(estimator):
    X, y = sample_for(estimator)
    actual = cross_val_predict(estimator(kernel="precomputed", tol=1e-8), gram(X, X), y)
    assert_allclose(actual, cross_val_predict(estimator(gamma=1, tol=1e-8), X, y), atol=1e-5)


@both
def test_data_frames_keep_their_column_names(estimator):
    X, y = sample_for(estimator)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = estimator().fit(frame, pd.Series(y))
    assert list(model.feature_names_in_) == list("abcd")
    assert_array_equal(outputs(model, frame), outputs(estimator().fit(X, y), X))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])


@both
def test_a_pickle_holds_the_model_and_not_the_training_set(estimator):
    X, y = clusters(1500, features=20, distance=30)
    model = estimator(kernel="poly", coef0=1).fit(X, y)
    saved = pickle.dumps(model)
    assert len(saved) < X.nbytes / 2
    assert_array_equal(outputs(pickle.loads(saved), X), outputs(model, X))


@both
@pytest.mark.parametrize("verbose", [False, True])
def test_only_a_verbose_fit_prints(estimator, verbose, capfd):
    estimator(verbose=verbose).fit(*sample_for(estimator))
    assert any(capfd.readouterr()) == verbose
