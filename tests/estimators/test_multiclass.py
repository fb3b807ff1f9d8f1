"""Class pairs, elimination, one against the rest, and tied votes."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier

from oracles import assert_optimal, assert_same_function, gram
from samples import clusters
from widemargin import SVC

CLASSES = 5
PAIRS = list(combinations(range(CLASSES), 2))
SETTINGS = {"gamma": 0.3, "tol": 1e-8}
X, y = clusters(120, classes=CLASSES, distance=1)
UNSEEN = np.random.default_rng(1).normal(size=(600, X.shape[1]))

either_shape = pytest.mark.parametrize("shape", ["ovo", "ovr"])
either_scheme = pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
every_scheme = pytest.mark.parametrize(
    "multiclass", ["ovo", "ovr", "dag", "crammer_singer", "weston_watkins"]
)


@pytest.fixture(scope="module")
def election():
    """Each class's votes and summed margins, from scikit-learn's pairwise machines."""
    peer = svm.SVC(decision_function_shape="ovo", **SETTINGS).fit(X, y)
    votes, margins = np.zeros((2, CLASSES, len(UNSEEN)))
    for (i, j), margin in zip(PAIRS, peer.decision_function(UNSEEN).T, strict=True):
        votes[[i, j]] += [margin > 0, margin <= 0]
        margins[[i, j]] += [margin, -margin]
    leaders = votes == votes.max(axis=0)
    by_index, by_margin = leaders.argmax(axis=0), np.where(leaders, margins, -np.inf).argmax(axis=0)
    assert np.sum(by_index != by_margin) >= 10, "the sample must tell the two rules apart"
    return {"index": by_index, "margin": by_margin}


@either_shape
def test_ties_go_to_the_larger_summed_margin_by_default(election, shape):
    model = SVC(decision_function_shape=shape, **SETTINGS).fit(X, y)
    assert_array_equal(model.predict(UNSEEN), election["margin"])


@either_shape
def test_unbroken_ties_go_to_the_first_class(election, shape):
    model = SVC(break_ties=False, decision_function_shape=shape, **SETTINGS).fit(X, y)
    assert_array_equal(model.predict(UNSEEN), election["index"])


@either_shape
def test_decision_values_match_scikit_learn(shape):
    ours, peer = (kind(decision_function_shape=shape, **SETTINGS) for kind in (SVC, svm.SVC))
    assert_same_function(ours.fit(X, y), peer.fit(X, y), UNSEEN, atol=1e-4)


@every_scheme
def test_predict_is_the_largest_decision_value(multiclass):
    model = SVC(multiclass=multiclass).fit(X, y)
    assert_array_equal(model.predict(UNSEEN), model.decision_function(UNSEEN).argmax(axis=1))


@pytest.mark.parametrize("multiclass", ["ovo", "ovr", "crammer_singer", "weston_watkins"])
def test_class_names_do_not_matter(multiclass):
    names = np.array(["oak", "elm", "yew", "ash", "fir"])
    numbered, named = (SVC(multiclass=multiclass, **SETTINGS).fit(X, t) for t in (y, names[y]))
    assert_array_equal(named.classes_, np.sort(names))
    assert_array_equal(named.predict(UNSEEN), names[numbered.predict(UNSEEN)])


@every_scheme
def test_one_row_a_class_is_enough(multiclass):
    assert_array_equal(
        SVC(multiclass=multiclass).fit(np.eye(6), range(6)).predict(np.eye(6)), range(6)
    )


def test_one_vs_rest_matches_separate_binary_machines():
    model = SVC(multiclass="ovr", **SETTINGS).fit(X, y)
    peer = OneVsRestClassifier(svm.SVC(**SETTINGS)).fit(X, y)
    assert_same_function(model, peer, UNSEEN, atol=1e-4)
    assert_optimal(model, X, y)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_one_vs_rest_has_a_row_of_coefficients_for_each_class(kernel):
    model = SVC(multiclass="ovr", kernel=kernel, **SETTINGS).fit(X, y)
    assert model.dual_coef_.shape == (CLASSES, len(model.support_))
    assert model.intercept_.shape == model.duality_gap_.shape == model.n_iter_.shape == (CLASSES,)
    assert_array_equal(model.n_support_, np.bincount(y[model.support_]))
    expected = gram(UNSEEN, model.support_vectors_, kernel, model.gamma) @ model.dual_coef_.T
    assert_allclose(model.decision_function(UNSEEN), expected + model.intercept_, atol=1e-9)
    if kernel == "linear":
        assert_allclose(UNSEEN @ model.coef_.T, expected, atol=1e-9)


@pytest.mark.parametrize("break_ties", [True, False])
def test_one_vs_rest_gives_pairwise_values_as_differences(break_ties):
    scores = SVC(multiclass="ovr").fit(X, y).decision_function(UNSEEN)
    model = SVC(multiclass="ovr", decision_function_shape="ovo", break_ties=break_ties).fit(X, y)
    first, second = np.transpose(PAIRS)
    assert_allclose(model.decision_function(UNSEEN), scores[:, first] - scores[:, second])
    assert_array_equal(model.predict(UNSEEN), scores.argmax(axis=1))


@either_scheme
@either_shape
def test_two_classes_share_one_machine_that_is_positive_for_the_second(multiclass, shape):
    model = SVC(multiclass=multiclass, decision_function_shape=shape, **SETTINGS).fit(X, y > 1)
    assert model.intercept_.shape == (1,)
    assert_same_function(model, svm.SVC(**SETTINGS).fit(X, y > 1), UNSEEN, atol=1e-4)
    assert_array_equal(model.predict(UNSEEN), model.decision_function(UNSEEN) > 0)


def test_the_dag_drops_the_loser_of_the_first_and_the_last_class(election):
    peer = svm.SVC(decision_function_shape="ovo", **SETTINGS).fit(X, y)
    expected = []
    for duels in peer.decision_function(UNSEEN):
        left = list(range(CLASSES))
        while len(left) > 1:
            left.pop(-1 if duels[PAIRS.index((left[0], left[-1]))] > 0 else 0)
        expected += left
    assert np.any(expected != election["margin"]), "the sample must tell the DAG from voting"
    assert_array_equal(SVC(multiclass="dag", **SETTINGS).fit(X, y).predict(UNSEEN), expected)
