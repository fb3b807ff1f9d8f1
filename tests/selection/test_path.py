"""Following C, and choosing it by leave-one-out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from oracles import outputs
from samples import sample_for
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
    regularization_path,
)


@pytest.mark.parametrize(
    "model",
    [
        *[
            SVC(),
            SVC(loss="squared_hinge"),
            SVC(multiclass="weston_watkins"),
            SVR(),
            NuSVR(),
            SVDD(),
        ],
        *[
            LSSVC(),
            LinearSVC(),
            LinearSVC("l1"),
            LinearSVC(multi_class="crammer_singer"),
            LinearSVR(),
        ],
    ],
    ids=repr,
)
def test_each_model_of_a_path_is_the_cold_fit(model):
    X, y = sample_for(model, 80)
    Cs = [3, 0.1, 20]
    path = regularization_path(model, X, y, Cs)
    for C, found in zip(Cs, path.estimators, strict=True):
        cold = clone(model).set_params(C=C).fit(X, y)
        assert found.get_params() == cold.get_params()
        assert_allclose(
            outputs(found, X) if hasattr(found, "score") else found.score_samples(X),
            outputs(cold, X) if hasattr(cold, "score") else cold.score_samples(X),
            atol=1e-4,
        )


def test_a_machine_without_C_has_no_path():
    with pytest.raises(ValueError, match="no C"):
        regularization_path(NuSVC(), [[0], [1]], [0, 1])


@pytest.mark.parametrize("estimator", [LSSVC, LSSVR])
def test_least_squares_takes_the_C_whose_own_fit_has_the_least_left_out_error(estimator):
    X, y = sample_for(estimator, 70)
    weights, Cs = 1.0 + np.arange(70) % 3, [0.01, 1, 10, 1e4]
    residuals = [estimator(C=C).fit(X, y, weights).loo_residuals_.reshape(70, -1) for C in Cs]
    errors = [np.average((each**2).mean(axis=1), weights=weights) for each in residuals]
    model = estimator(C=Cs).fit(X, y, weights)
    assert_allclose(model.loo_errors_, errors)
    assert Cs[np.argmin(errors)] == model.C_
    assert estimator(C="auto").fit(X, y, weights).loo_errors_.min() <= min(errors) * 1.001
