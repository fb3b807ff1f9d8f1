"""The estimators work inside scikit-learn's own, and are sent their weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, svm
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin
from oracles import outputs
from samples import clusters, sample_for

CLASSIFIERS, REGRESSORS = ["SVC", "NuSVC", "LinearSVC"], ["SVR", "NuSVR", "LinearSVR"]
WEIGHTS = 1.0 + np.arange(90) % 3


@pytest.fixture(autouse=True)
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def with_peer(name):
    """Ours and scikit-learn's, linear, close to the optimum and asking for weights."""
    settings = {"max_iter": 10**6, "random_state": 0} if "Linear" in name else {"kernel": "linear"}
    kinds = getattr(widemargin, name), getattr(svm, name)
    return [kind(tol=1e-7, **settings).set_fit_request(sample_weight=True) for kind in kinds]


@pytest.mark.parametrize(
    "name", [*CLASSIFIERS, *REGRESSORS, "OneClassSVM", "SVDD", "LSSVC", "LSSVR"]
)
def test_a_search_over_a_pipeline_routes_the_weights(name):
    model = getattr(widemargin, name)().set_fit_request(sample_weight=True)
    X, y = sample_for(model)
    scaler = StandardScaler().set_fit_request(sample_weight=False)
    grid = {f"{name.lower()}__tol": [1e-6, 1e-7]}
    search = GridSearchCV(make_pipeline(scaler, model), grid, cv=2, scoring=lambda *_: 0.0)
    search.fit(X, y, sample_weight=WEIGHTS)
    Z = scaler.fit_transform(X)
    direct = clone(model).set_params(tol=1e-6).fit(Z, y, sample_weight=WEIGHTS)
    assert_array_equal(outputs(search.best_estimator_, X), outputs(direct, Z))


@pytest.mark.parametrize("name", CLASSIFIERS + REGRESSORS)
def test_features_are_eliminated_in_scikit_learns_order(name):
    models = with_peer(name)
    X, y = clusters(features=6, distance=3)
    ours, peer = (RFE(m, n_features_to_select=2).fit(X, y, sample_weight=WEIGHTS) for m in models)
    assert_array_equal(ours.ranking_, peer.ranking_)


@pytest.mark.parametrize("name", ["SVC", "LinearSVC", *REGRESSORS])
def test_a_bag_is_the_mean_of_fits_on_its_samples(name):
    model, _ = with_peer(name)
    X, y = sample_for(model, classes=2)
    kind = BaggingClassifier if is_classifier(model) else BaggingRegressor
    bag = kind(model, n_estimators=3, random_state=0).fit(X, y)
    fits = [clone(model).fit(X[rows], y[rows]) for rows in bag.estimators_samples_]
    assert_allclose(outputs(bag, X), np.mean([outputs(fit, X) for fit in fits], axis=0), atol=1e-4)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_calibrated_probabilities_are_scikit_learns(name):
    models = with_peer(name)
    X, y = sample_for(models[0], classes=2)
    weights = None if name == "NuSVC" else WEIGHTS  # LIBSVM's ν does not count a weight as copies
    ours, peer = (CalibratedClassifierCV(m, cv=3).fit(X, y, sample_weight=weights) for m in models)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-3)
