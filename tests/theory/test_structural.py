"""Structural risk minimisation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_circles
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from samples import clusters
from widemargin import SVC, SVR
from widemargin.theory import StructuralRiskSearch

POLY = SVC(kernel="poly", gamma=1, coef0=1, C=10)


class Errs(ClassifierMixin, BaseEstimator):
    """Reads the label from the only feature, but errs on the first rows."""

    def __init__(self, errors=0):
        self.errors = errors

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0] ^ (np.arange(len(X)) < self.errors)


def worked(**options):
    y, structure = np.arange(1000) % 2, {"errors": [300, 100, 50]}
    search = StructuralRiskSearch(Errs(), structure, vc_dimensions=[2, 10, 50], **options)
    return search.fit(y[:, None], y)


def test_the_worked_structure():
    search = worked()
    assert_allclose(search.results_["bound"], [0.445932, 0.361656, 0.539821], atol=1e-6)
    assert (search.best_index_, search.best_params_) == (1, {"errors": 100})
    assert search.guaranteed_


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({"strategy": "limit_confidence", "max_confidence": 0.2}, 0),
        ({"strategy": "limit_confidence", "max_confidence": 0.5}, 2),
        ({"strategy": "limit_risk", "max_empirical_risk": 0.3}, 0),
        ({"strategy": "limit_risk", "max_empirical_risk": 0.07}, 2),
    ],
)
def test_both_practical_forms(options, chosen):
    assert worked(**options).best_index_ == chosen


def test_a_limit_that_no_class_meets_is_an_error():
    with pytest.raises(ValueError, match=r"the least is 0\.05"):
        worked(strategy="limit_risk")


@pytest.mark.parametrize("capacity", ["margin", "dimension"])
def test_circles_need_the_second_degree(capacity):
    X, y = make_circles(400, noise=0.1, factor=0.5, random_state=0)
    search = StructuralRiskSearch(POLY, {"degree": [1, 2, 3, 4]}, capacity=capacity).fit(X, y)
    assert search.best_params_ == {"degree": 2}
    assert search.guaranteed_ == (capacity == "dimension")
    assert capacity == "margin" or search.results_["vc_dimension"].tolist() == [3, 6, 10, 15]


def test_a_norm_limit_is_met_closely():
    search = StructuralRiskSearch(SVC(gamma=0.3), {"max_norm": [4]}).fit(*clusters())
    assert 2 / search.best_estimator_.margin_[0] == pytest.approx(4, rel=0.01)


def test_a_list_of_other_libraries_estimators_is_a_structure():
    trees = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 8)]
    search = StructuralRiskSearch(trees, vc_dimensions=[5, 2000]).fit(*clusters())
    assert search.best_estimator_.max_depth == 1


@pytest.mark.parametrize(
    ("estimator", "options", "classes"),
    [
        (make_pipeline(SelectKBest(k=1), SVC(kernel="linear")), {"vc_dimensions": [2]}, 2),
        (make_pipeline(SelectKBest(k=1), SVC(kernel="linear")), {"capacity": "dimension"}, 2),
        (GridSearchCV(POLY, {"degree": [1, 2]}), {"capacity": "dimension"}, 2),
        (SVC(kernel="linear"), {"capacity": "dimension"}, 3),
    ],
    ids=["stated", "selected", "searched", "many classes"],
)
def test_a_class_that_the_bound_does_not_cover_is_not_guaranteed(estimator, options, classes):
    search = StructuralRiskSearch(estimator, **options).fit(*clusters(classes=classes))
    assert not search.guaranteed_


@pytest.mark.parametrize(
    ("search", "words"),
    [
        (StructuralRiskSearch(SVR()), "classifiers"),
        (StructuralRiskSearch(DecisionTreeClassifier()), "Give vc_dimensions"),
        (StructuralRiskSearch(SVC(), {"C": [1, 2]}, vc_dimensions=[3]), "2 classes"),
        (StructuralRiskSearch(SVC(), capacity="dimension"), "no finite dimension"),
        (StructuralRiskSearch(SVC(kernel="sigmoid")), "not positive definite"),
        (StructuralRiskSearch(SVC(), strategy="limit_confidence"), "needs max_confidence"),
        (StructuralRiskSearch(SVC(), {"max_norm": [0]}), "max_norm"),
    ],
)
def test_nonsense_is_refused(search, words):
    with pytest.raises(ValueError, match=words):
        search.fit(*clusters())


@parametrize_with_checks([StructuralRiskSearch(SVC(), {"C": [1, 2]})])
def test_estimator_checks_pass(estimator, check):
    check(estimator)
