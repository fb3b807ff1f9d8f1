"""Problems big enough for working sets, shrinking, threads and float32 tiles."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from oracles import assert_identical, assert_optimal, assert_same_function, gram, outputs
from samples import clusters, sample_for, thinned
from widemargin import SVC, SVR

ROWS = 3000
LAYOUTS = {"narrow": (6, 1.0), "wide": (300, 1.0), "mostly zeros": (400, 0.03)}  # width, density
TASKS = {
    "binary": (SVC(C=3), 2),
    "pairs": (SVC(C=3, decision_function_shape="ovo"), 4),
    "regression": (SVR(epsilon=0.2), None),
    "rest": (SVC(C=3, multiclass="ovr"), 3),
    "cubic": (SVC(kernel="poly", coef0=1), 2),
    "linear": (SVC(kernel="linear"), 2),
}
CASES = [(task, layout) for task in ("binary", "pairs", "regression") for layout in LAYOUTS]
CASES += [("rest", "narrow"), ("cubic", "wide"), ("linear", "narrow")]
FEW_CASES = [("binary", "wide"), ("pairs", "mostly zeros"), ("regression", "narrow")]

every_case = pytest.mark.parametrize(("task", "layout"), CASES)
few_cases = pytest.mark.parametrize(("task", "layout"), FEW_CASES)


@cache
def fitted(task, layout):
    """A fit at the default tolerance, with its data and some unseen rows."""
    (model, classes), (features, density) = TASKS[task], LAYOUTS[layout]
    X, y = sample_for(model, ROWS + 200, features, classes)
    X = thinned(X, density)
    model = clone(model).set_params(gamma=1 / X.var(axis=0).sum(), n_jobs=2)
    return model.fit(X[:ROWS], y[:ROWS]), X[:ROWS], y[:ROWS], X[ROWS:]


@every_case
def test_optimality_holds_when_recomputed_in_float64(task, layout):
    model, X, y, _ = fitted(task, layout)
    assert_optimal(model, X, y, rounding=model.tol / 4)


@every_case
def test_float32_tiles_agree_with_float64(task, layout):
    model, X, y, unseen = fitted(task, layout)
    exact = clone(model).set_params(tol=1e-8).fit(X, y)  # too tight for float32
    assert_optimal(exact, X, y)
    assert_same_function(model, exact, unseen, atol=20 * model.tol)


@every_case
def test_thread_count_changes_no_bit(task, layout):
    model, X, y, unseen = fitted(task, layout)
    for n_jobs in (1, 3):
        other = clone(model).set_params(n_jobs=n_jobs).fit(X, y)
        assert_identical(other, model)
        assert_array_equal(outputs(other, unseen), outputs(model, unseen))


@every_case
def test_sparse_storage_changes_no_bit(task, layout):
    model, X, y, unseen = fitted(task, layout)
    other = clone(model).fit(sp.csr_array(X), y)
    assert_identical(other, model)
    assert_array_equal(outputs(other, sp.csr_array(unseen)), outputs(model, unseen))


@few_cases
@pytest.mark.parametrize(
    "setting", [{"cache_size": 1}, {"cache_size": 12}, {"shrinking": False}], ids=str
)
def test_speed_settings_keep_the_optimum(task, layout, setting):
    model, X, y, unseen = fitted(task, layout)
    other = clone(model).set_params(**setting).fit(X, y)
    assert_optimal(other, X, y, rounding=model.tol / 4)
    assert_same_function(other, model, unseen, atol=20 * model.tol)


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_outputs_follow_from_the_attributes_in_any_batch(task, layout):
    model, _, _, unseen = fitted(task, layout)
    K = gram(unseen, model.support_vectors_, gamma=model.gamma)
    expected = K @ model.dual_coef_[0] + model.intercept_
    for batch in (slice(None), slice(1), slice(7, 40)):
        assert_allclose(outputs(model, unseen[batch]), expected[batch], atol=model.tol / 4)


def test_a_callable_is_asked_for_blocks_and_not_the_whole_matrix():
    X, y = clusters(ROWS, distance=4)
    sizes = []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return gram(A, B, gamma=0.25)

    model = SVC(kernel=kernel, cache_size=8).fit(X, y)
    assert max(sizes) < ROWS**2 / 2
    assert np.mean(sizes) > 100
    assert_same_function(model, SVC(gamma=0.25).fit(X, y), X[:200], atol=20 * model.tol)
