"""On a given grid, a search scores what GridSearchCV scores."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from oracles import gram
from samples import clusters, thinned, wave
from widemargin import SVC, SVCCV, SVRCV
from widemargin.kernels import Fourier, Gaussian, Linear
from widemargin.theory import risk_report

Cs, GAMMAS = [10.0, 0.3, 2.0], [0.3, 0.02]


def assert_same_search(ours, peer, X, y, atol=1e-9, **fit):
    ours, peer = ours.fit(X, y, **fit).cv_results_, peer.fit(X, y, **fit).cv_results_
    assert ours.keys() == peer.keys()
    assert ours["params"] == peer["params"]
    for key in (key for key in peer if key.endswith("test_score") and "rank" not in key):
        assert_allclose(ours[key], peer[key], atol=atol, err_msg=key)


def classifiers(peer=svm.SVC, cv=None, scoring=None, **shared):
    model = peer(tol=1e-7, break_ties=True, **shared)
    grid = GridSearchCV(model, {"C": Cs, "gamma": GAMMAS}, cv=cv, scoring=scoring)
    return SVCCV(Cs=Cs, gammas=GAMMAS, cv=cv, scoring=scoring, tol=1e-7, **shared), grid


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("cv", [3, ShuffleSplit(3, random_state=0), TimeSeriesSplit(3)], ids=repr)
def test_any_splitter(classes, cv):
    assert_same_search(*classifiers(cv=cv), *clusters(200, classes=classes))


def test_groups_reach_the_splitter():
    assert_same_search(*classifiers(cv=GroupKFold(3)), *clusters(150), groups=np.arange(150) // 9)


@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        "balanced_accuracy",
        make_scorer(fbeta_score, beta=2),
        lambda m, X, y: -len(m.support_),
    ],
    ids=["auc", "balanced", "made", "of-the-model"],
)
def test_any_scorer(scoring):
    assert_same_search(*classifiers(scoring=scoring), *clusters(150), atol=1e-6)


@pytest.mark.parametrize("class_weight", [{0: 3}, "balanced"], ids=repr)
def test_weights_and_sparse_rows(class_weight):
    X, y = clusters(180, features=8, classes=3)
    searches = classifiers(SVC, class_weight=class_weight)
    assert_same_search(
        *searches, sp.csr_array(thinned(X, 0.4)), y, sample_weight=np.arange(180) % 4.0
    )


@pytest.mark.parametrize(
    "shared",
    [
        *({"multiclass": name} for name in ("ovr", "dag", "crammer_singer")),
        {"loss": "squared_hinge"},
        {"kernel": "poly", "coef0": 1.0},
        {"probability": True, "scoring": "neg_log_loss"},
    ],
    ids=str,
)
def test_every_kind_of_classifier(shared):
    assert_same_search(*classifiers(SVC, 3, **shared), *clusters(120, classes=3), atol=1e-4)


def test_a_class_may_be_missing_from_a_fold():
    X, y = clusters(90, classes=3)
    order = np.argsort(y == 2, kind="stable")
    assert_same_search(*classifiers(cv=KFold(3)), X[order], y[order])


@pytest.mark.parametrize("cache_size", [None, 30, 1], ids=["two-matrices", "one", "none"])
@pytest.mark.parametrize("classes", [2, 3])
def test_costly_kernels_score_alike_however_much_memory_there_is(classes, cache_size):
    X, y = clusters(2200, features=120, classes=classes, distance=4)
    ours = SVCCV(Cs=[0.5, 4], gammas=[0.002, 0.01], cv=2, cache_size=cache_size)
    peer = GridSearchCV(SVC(), {"C": [0.5, 4.0], "gamma": [0.002, 0.01]}, cv=2)
    assert_same_search(ours, peer, X, y, atol=2 / 1100)


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", "neg_mean_absolute_error"])
def test_regression(scoring):
    grid = {"C": Cs, "gamma": GAMMAS, "epsilon": [0.05, 0.3]}
    ours = SVRCV(Cs=Cs, gammas=GAMMAS, epsilons=grid["epsilon"], scoring=scoring, tol=1e-7)
    X, y = wave(150)
    assert_same_search(
        ours, GridSearchCV(svm.SVR(tol=1e-7), grid, scoring=scoring), X, y + 50, 1e-4
    )


@pytest.mark.parametrize(
    ("kernel", "grid"),
    [
        (Fourier(), {"kernel__order": [1, 2]}),
        (Gaussian() + Linear(), {"kernel__left__gamma": [0.1, 3]}),
        ("precomputed", {}),
        ("linear", {}),
    ],
    ids=str,
)
def test_a_grid_over_a_kernels_own_parameters(kernel, grid):
    X, y = clusters(120, features=2, classes=3)
    ours = SVCCV(Cs=Cs, kernel=kernel, param_grid=grid, tol=1e-7)
    peer = GridSearchCV(SVC(kernel=kernel, tol=1e-7), {"C": Cs} | grid)
    assert_same_search(ours, peer, gram(X, X) if kernel == "precomputed" else X, y)


def test_held_out_labels_do_not_leak_through_warm_starts():
    X = np.random.default_rng(0).normal(size=(600, 30))
    search = SVCCV(Cs=[1, 100], gammas=[0.01, 0.1], scoring="roc_auc").fit(X, np.arange(600) % 2)
    assert search.cv_results_["mean_test_score"].max() < 0.58


def test_ties_go_to_the_simpler_model_which_is_then_refitted():
    X, y = clusters(60, distance=30)
    search = SVCCV(Cs=[100, 10], gammas=[0.01, 0.001]).fit(X, y)
    assert search.best_params_ == {"C": 10, "gamma": 0.001}
    assert search.best_score_ == 1
    assert_array_equal(
        search.decision_function(X), SVC(C=10, gamma=0.001).fit(X, y).decision_function(X)
    )


def test_threads_change_no_score():
    X, y = clusters(1500, classes=3)
    one, three = (SVCCV(Cs=Cs, gammas=GAMMAS, n_jobs=n).fit(X, y).cv_results_ for n in (1, 3))
    assert_array_equal(one["mean_test_score"], three["mean_test_score"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"Cs": [0, 1]}, "Cs must be"),
        ({"gammas": []}, "gammas must be"),
        ({"gammas": [1], "kernel": "linear"}, "has no gamma"),
        ({"param_grid": {"C": [1]}}, "its own list"),
        ({"scoring": ["accuracy", "f1"]}, "one name"),
        ({"scoring": "neg_log_loss"}, "probability=True"),
        ({"cv": [(np.arange(1), np.arange(1, 9))]}, "Fold 0"),
    ],
    ids=str,
)
def test_a_senseless_search_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        SVCCV(**settings).fit(*clusters())


@parametrize_with_checks(
    [SVCCV(Cs=[1, 10], gammas=[0.1, 1], cv=2), SVRCV(Cs=[1, 10], gammas=[0.1], cv=2)]
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_estimator_checks_pass(estimator, check):
    check(estimator)


def test_a_report_pays_for_a_given_grid_and_distrusts_an_automatic_search():
    X, y = clusters(200, distance=6)
    assert risk_report(SVCCV(Cs=Cs, gammas=GAMMAS).fit(X, y), X, y).n_candidates == 6
    assert risk_report(SVCCV().fit(X, y), X, y).best_guarantee.value == 1


def test_a_path_with_no_free_vector_keeps_the_middle_intercept():
    X, y = wave(120)
    ours = SVRCV(Cs=[0.003, 0.01], gammas=[0.1], tol=1e-7)
    peer = GridSearchCV(svm.SVR(tol=1e-7), {"C": [0.003, 0.01], "gamma": [0.1]})
    assert_same_search(ours, peer, X, y, 1e-6)
