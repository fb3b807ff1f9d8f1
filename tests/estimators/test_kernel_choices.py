"""A name, an object, a callable and a matrix are four ways to give one kernel."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.model_selection import GridSearchCV

from oracles import assert_same_function, gram, outputs
from samples import sample_for
from widemargin import SVC, SVR, kernels

pytestmark = pytest.mark.parametrize("estimator", [SVC, SVR])

SPELLINGS = [
    (kernels.Linear(), {"kernel": "linear"}),
    (kernels.Polynomial(2, gamma=0.3), {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1}),
    (kernels.Gaussian(gamma=0.3), {"kernel": "rbf", "gamma": 0.3}),
    (kernels.Gaussian(sigma=2), {"kernel": "rbf", "gamma": 0.25}),
    # Nearly linear, so that there is only one stationary point to find.
    (kernels.Sigmoid(gamma=0.01, coef0=-0.5), {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5}),
]


@pytest.mark.parametrize(("kernel", "named"), SPELLINGS, ids=[repr(k) for k, _ in SPELLINGS])
def test_every_spelling_gives_scikit_learns_function(estimator, kernel, named):
    X, y = sample_for(estimator, rows=120)
    X, y, unseen = X[:90], y[:90], X[90:]
    expected = outputs(getattr(svm, estimator.__name__)(tol=1e-8, **named).fit(X, y), unseen)
    function = partial(gram, **named)
    for parameters, train, test in [
        (named, X, unseen),
        ({"kernel": kernel}, X, unseen),
        ({"kernel": function}, X, unseen),
        ({"kernel": function}, sp.csr_array(X), sp.csr_array(unseen)),
        ({"kernel": "precomputed"}, function(X, X), function(unseen, X)),
    ]:
        model = estimator(tol=1e-8, **parameters).fit(train, y)
        assert_allclose(outputs(model, test), expected, atol=1e-4, err_msg=str(parameters))


def test_a_callable_predicts_from_each_support_vector_once(estimator):
    X, y = sample_for(estimator, rows=200)
    sizes = []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return gram(A, B, gamma=0.2)

    model = estimator(kernel=kernel).fit(X, y)
    sizes.clear()
    model.predict(X[:30])
    assert sum(sizes) == 30 * len(model.support_) < 30 * len(X)


def test_an_error_in_a_callable_reaches_the_caller(estimator):
    def kernel(A, B):
        raise LookupError("from the kernel")

    with pytest.raises(LookupError, match="from the kernel"):
        estimator(kernel=kernel, n_jobs=2).fit(*sample_for(estimator, rows=400))


def test_a_grid_search_tunes_a_kernel_object(estimator):
    X, y = sample_for(estimator)
    kernel, gammas = kernels.Gaussian(gamma=1.0), [0.01, 0.2, 5.0]
    nested = GridSearchCV(estimator(kernel=kernel), {"kernel__gamma": gammas}, cv=3).fit(X, y)
    flat = GridSearchCV(estimator(), {"gamma": gammas}, cv=3).fit(X, y)
    assert_allclose(nested.cv_results_["mean_test_score"], flat.cv_results_["mean_test_score"])
    assert nested.best_estimator_.kernel == kernels.Gaussian(gamma=flat.best_params_["gamma"])
    assert kernel == kernels.Gaussian(gamma=1.0)


def test_retuning_the_kernel_takes_effect_only_at_the_next_fit(estimator):
    X, y = sample_for(estimator)
    model = estimator(kernel=kernels.Gaussian(gamma=0.1)).fit(X, y).set_params(kernel__gamma=2.0)
    assert_same_function(model, estimator(gamma=0.1).fit(X, y), X)
    assert_same_function(model.fit(X, y), estimator(gamma=2.0).fit(X, y), X)


def test_a_precomputed_matrix_may_hold_integers(estimator):
    X, y = sample_for(estimator)
    X = np.round(2 * X).astype(int)
    model = estimator(kernel="precomputed", tol=1e-8).fit(X @ X.T + np.eye(len(y), dtype=int), y)
    exact = estimator(kernel="precomputed", tol=1e-8).fit(X @ X.T + np.eye(len(y)), y)
    assert_same_function(model, exact, X @ X.T)
